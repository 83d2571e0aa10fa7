"""What a page says holds for the model, the prompt and the switches on screen."""

import re

import pytest
import torch
from pytest import approx

from engine.analysis import embeddings
from tests.browser.oracle import number_after, reference, run
from tests.ui.runner import show

CAT = "The cat sat on the mat because it was tired"
ITALY = "We flew to Italy and ate pizza in Rome"


def takeaway(shown):
    found = re.findall(r'<p class="gf-takeaway">(.*?)</p>', shown.markup)[-1]
    return re.sub("<[^>]+>", "", found)


def result(shown):
    return re.findall(r"<b>([−\d.,]+)</b>", shown.markup)[-1]


def marked_column(shown):
    shapes = shown.beat("step").frames["wide"]
    (mark,) = (it for it in shapes if it["name"] == "chosen number")
    (head,) = (it for it in shapes if "across" in it and 0 <= mark["x"] - it["x"] < it["width"])
    return head["across"][round((mark["x"] - head["x"]) / mark["width"])]


def test_the_steps_carry_one_number_through(load_model):
    load_model("gpt2")
    truth = run(CAT).inputs["h.4.attn.c_proj"][7, 192].item()
    view = {"model": "gpt2", "text": CAT, "layer": 4, "head": 3, "token": 7, "tab": "steps"}
    shown = show("attention", **view, step="output")
    assert result(shown) == "−0.325" and truth == approx(-0.325, abs=1e-3)
    assert "Column 192 is head 3's number 0: −0.325" in shown.set(step="concatenate").text
    assert marked_column(shown) == 192
    assert re.search(r"dimension 0: \(−0\.325\)×", shown.set(step="project").text)

    shown.set(step="concatenate").send({"set": {"column": "325"}, "action": "column"})
    typed = result(shown)
    assert (shown.view["head"], marked_column(shown)) == ("5", 325)
    assert "in dimension 5" in shown.set(step="output").text and result(shown) == typed


@pytest.mark.parametrize("model", ["tiny", "tiny-encoder", "tiny-translator", "bert", "smollm2"])
def test_each_step_begins_with_the_last_ones_result(load_model, model):
    d_k = load_model(model).config.d_k
    shown = show("attention", model=model, layer=1, head=2, dimension=3, tab="steps")
    cards = shown.markup.split('<div class="gf-card">')[-3:]
    query, key, value = (re.findall(r"<b>([−\d.,]+)</b>", card)[-1] for card in cards)
    bare = str.maketrans("", "", "()")
    assert f"{query}×{key}" in shown.set(step="dot_products").text.translate(bare)
    assert re.search(rf"dimension 3: [^×]+×{value} ", shown.set(step="output").text.translate(bare))
    average = result(shown)
    assert result(shown.set(step="concatenate")) == average and marked_column(shown) == 2 * d_k + 3
    assert f": {average}×" in takeaway(shown.set(step="project")).translate(bare)


def test_a_long_sum_shows_its_largest_terms(load_model):
    load_model("gpt2")
    text = " ".join([CAT] * 20)
    view = {"model": "gpt2", "text": text, "layer": 4, "head": 3, "token": 197, "key": 0}
    heaviest = run(text).attention[4, 3, 197].max().item()
    said = takeaway(show("attention", **view, tab="steps", step="output"))
    assert heaviest > 0.2 and f"+ {heaviest:.3f}×" in said


@pytest.mark.parametrize("text", [CAT, ITALY], ids=["quiet", "firing"])
def test_a_neuron_promotes_the_same_tokens_whether_or_not_it_fires(load_model, text):
    load_model("gpt2")
    shown = show("feed_forward", model="gpt2", text=text, layer=10, neuron=182, tab="one_neuron")
    listed = list(shown.figure("promoted")["layout"]["yaxis"]["labelalias"].values())
    assert {"·Australia", "·Italy", "·Canada"} <= set(listed)
    fires = run(text).outputs["h.10.mlp.c_fc"][:, 182].max() > 0
    assert ("doesn't fire on this text" in shown.text) == (text == CAT) == (not fires)


def test_the_neuron_being_studied_stays():
    shown = show("feed_forward", model="tiny", tab="one_neuron")
    neuron = shown.specs["field-neuron"]["value"]
    shown.set(token=1).send({"action": "switch_off", "argument": "attention"})
    assert shown.view["neuron"] == neuron and f"Neuron {neuron} " in shown.text


@pytest.mark.parametrize(
    ("stage", "view", "never", "says"),
    [
        (
            "feed_forward",
            {"model": "smollm2", "off": "activation", "detail": 1},
            "After SiLU",
            "Unchanged",
        ),
        ("feed_forward", {"off": "activation"}, "fires if the total", "is switched off"),
        ("feed_forward", {"off": "feed_forward.0", "tab": "one_neuron"}, "pushes most", "nothing"),
        ("attention", {"off": "score_scale", "tab": "steps", "step": "scores"}, "Divide by", "off"),
        ("attention", {"off": "mask", "tab": "steps", "step": "masked"}, "has no", "see ahead"),
        (
            "attention",
            {"off": "head.0.0", "layer": 0},
            "Switched off: attention",
            "Switched off: block 0, head 0. These numbers",
        ),
        (
            "attention",
            {"off": "score_scale", "tab": "maths"},
            "Switched off: block",
            "ran without: scaling of scores",
        ),
        ("layer_norm", {"off": "norm", "tab": "no_norms"}, "With it (now)", "norms everywhere"),
        ("layer_norm", {"off": "norm.0"}, "are levelled to", "pass through unchanged"),
        ("attention", {"off": "attention", "tab": "switch_off"}, "(now)", "changes nothing"),
        ("block", {"off": "norm", "detail": 1}, "After the norm", "Sum"),
        ("block", {"off": "residual"}, "changes are added", "replaces the token's numbers"),
        ("positions", {"off": "positions"}, "are added, number", "no pattern is added"),
        ("positions", {"model": "bert", "off": "norm"}, "a norm turns into", "in dimension 0"),
        ("overview", {"model": "bert", "tab": "break_it"}, "token after", "the place of [MASK]"),
    ],
)
def test_a_part_that_is_off_is_not_described_as_working(load_model, stage, view, never, says):
    load_model(view.get("model", "tiny"))
    text = show(stage, **{"model": "tiny", **view}).text
    assert says in text and never not in text


def test_the_overview_draws_no_attention_that_is_off():
    def curves(**view):
        shapes = show("overview", model="tiny", **view).beat().frames["wide"]
        return "".join(it["route"] for it in shapes if it["name"].startswith("reads "))

    first_block = "M232 "  # where its curves begin
    assert first_block in curves() and first_block not in curves(off="attention.0")
    assert curves(off="attention.0") and not curves(off="attention")


@pytest.mark.parametrize("dimensions", [2, 3])
def test_tsne_keeps_each_of_a_few_words_by_its_own_kind(load_model, dimensions):
    model, kinds = load_model("gpt2"), [0, 0, 0, 1, 1, 1, 2, 2, 2]
    typed = "red green blue dog cat horse Monday Tuesday Friday apple"
    words = [embeddings.word(model, each) for each in typed.split()]
    points = embeddings.project(model, words, dimensions, "tsne").points[:9]
    nearest = torch.cdist(points, points).fill_diagonal_(torch.inf).argmin(dim=1)
    assert [kinds[at] for at in nearest] == kinds


def test_a_phrase_is_looked_up_whole(load_model):
    load_model("gpt2")
    said = takeaway(show("embeddings", model="gpt2", tab="neighbours", near="New York"))
    model, tokenizer = reference()
    table, ids = model.transformer.wte.weight, tokenizer.encode(" New York")
    cosines = torch.cosine_similarity(table, table[ids].mean(0)[None])
    best = cosines.index_fill(0, torch.tensor(ids), -1).argmax()
    assert f"nearest to ·New ·York is {tokenizer.decode(best).replace(' ', '·')}," in said
    said = takeaway(show("embeddings", model="gpt2", tab="neighbours", near="New"))
    assert "nearest to ·New is New" in said and "another spelling" in said


def test_each_box_of_a_block_opens_its_own_part():
    svg = show("block", model="tiny-translator").figure("wiring")["svg"].replace("&quot;", '"')
    opened = re.findall(r'"set": {"(?:sublayer|kind)": "(\w+)"}, "page": "(\w+)"', svg)[:5]
    assert opened == [
        ("self", "attention"),
        ("attention", "layer_norm"),
        ("cross", "attention"),
        ("cross_attention", "layer_norm"),
        ("feed_forward", "layer_norm"),
    ]


def test_clicking_a_token_moves_the_prediction_there(load_model):
    load_model("gpt2")
    chances = run(CAT).logits[4].softmax(-1)
    best = reference()[1].decode(chances.argmax())
    shown = show("next_token", model="gpt2", text=CAT, detail=1).set(token=4)
    assert number_after(shown.text, "the total of all") == approx(
        100 * chances.max().item(), abs=0.06
    )
    assert shown.press(best.replace(" ", "·")).view["text"] == f"The cat sat on the{best}"
    assert shown.press("↶ Undo").view["text"] == CAT


def test_only_a_vector_that_a_norm_has_copied_is_called_rescaled(load_model):
    load_model("gpt2")
    assert "the rescaled vector" in show("feed_forward", model="gpt2").text
    for view in ({"model": "tiny"}, {"model": "gpt2", "off": "norm.0"}):
        assert "multiplies the vector" in show("feed_forward", **view).text
