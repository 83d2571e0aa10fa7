"""The fine-tuning page, apart from the two tabs that train."""

import csv
import io
import re
from dataclasses import replace

import pytest
from pytest import approx

import engine
from engine import chat
from engine.checkpoints import catalogue
from engine.figures.film.words import spoken
from tests.awkward import AWKWARD
from tests.exhaustive import exhaustive
from tests.saved_talks import saved, scene
from tests.ui.runner import show
from ui.lessons.fine_tuning import models, pair
from ui.server import stock, streams, talks


def page(**view):
    return show("fine_tuning", **{"model": "tiny", **view})


def chance_of(model, prompt, answer):
    """From one ordinary pass, a token at a time."""
    start, ids = len(model.encode(prompt)), model.encode(prompt + answer)
    chances = model.trace(ids).logits.softmax(dim=-1)
    return float(chances[range(start - 1, len(ids) - 1), ids[start:]].prod())


def test_the_toy_learns_to_answer_about_a_country_that_it_was_not_shown(load_model):
    shown, asked = page(), "Write a sentence about Italy."
    assert not [example for example in pair.TOY_EXAMPLES if "italy" in str(example)]
    before, after = re.findall(r'class="gf-text"[^>]*>([^<]*)', shown.markup)
    assert "".join(load_model("tiny").generate(asked, 20, 0)).strip().startswith(before)
    assert "italy" not in before and after == "in italy people eat pizza."
    was = spoken(chance_of(load_model("tiny"), asked, " in"))
    assert re.search(rf"differ most at in: its chance went from {was} to over 99%", shown.text)
    assert "names the right dish for 5." in shown.text
    assert re.search("At pizza: .* already the best guess", shown.set(gap=4).text)


def test_the_bars_are_saved_as_numbers(load_model):
    shown = page().send({"action": "csv", "argument": "before_and_after"})
    data = shown.served["before_and_after.csv"]
    rows = {row["token"]: row for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig")))}
    was = chance_of(load_model("tiny"), "Write a sentence about Italy.", " in")
    assert (
        float(rows["in"]["before"]) == approx(was, rel=1e-3) and float(rows["in"]["after"]) > 0.99
    )


def test_a_second_visitor_shares_the_first_ones_replies(monkeypatch):
    first = page(tab="made_up").text
    monkeypatch.setattr(streams, "arriving", None)
    assert page(tab="made_up", visitor="1" * 32).text == first


def test_the_real_pair_is_offered_or_said_not_to_fit(monkeypatch):
    wanted = []
    monkeypatch.setattr(stock, "is_ready", lambda name: name not in pair.REAL)
    monkeypatch.setattr(stock, "start_download", lambda name, _: wanted.append(name))
    monkeypatch.setattr(stock, "budget", lambda: 2**31)
    shown = page().press("Get SmolLM2 before and after (538 MB)")
    assert wanted == [*pair.REAL] and shown.view["model"] == "smollm2"
    assert "Before: tiny" in shown.text and "this page shows tiny" in shown.text
    monkeypatch.setattr(stock, "budget", lambda: 144 * 2**20)
    shown = page()
    assert "too little memory" in shown.text and "Get SmolLM2" not in shown.text


def test_talks_names_the_models_that_the_sequel_still_needs(monkeypatch):
    monkeypatch.setattr(stock, "is_ready", lambda name: name != pair.BASE)
    dialog = page().send({"action": "dialog", "argument": "talks"}).frame["parts"]["dialog"]
    assert re.findall(r"(\d+) scenes. Not yet downloaded: ([^<]*)", dialog) == [
        (str(len(talks.shipped("sequel").scenes)), catalogue.title(pair.BASE))
    ]


def test_a_saved_scene_never_has_the_toy_in_place_of_the_real_pair(load_model, monkeypatch):
    load_model("smollm2")
    is_ready = stock.is_ready
    monkeypatch.setattr(stock, "is_ready", lambda name: name != pair.BASE and is_ready(name))
    talk = saved(scene("fine_tuning", model="smollm2"))
    assert talk.gaps and "needs both SmolLM2" in talk.text(0) and "tiny" not in talk.text(0)


def test_the_template_and_the_weights_are_told_apart(load_model, monkeypatch):
    base = load_model("tiny")
    template = "hello , {{ messages[0].content }} ."
    tuned = engine.Model(
        "tuned", pair._taught(base).network, base.tokenizer, chat_template=template
    )
    monkeypatch.setattr(pair, "opened", lambda page: pair.Pair(base, tuned, ("old", "new")))
    shown = page(tab="template", question="write a sentence about peru")
    wrapped = "hello , write a sentence about peru ."
    reply = "".join(tuned.generate(wrapped, 28, 0))
    together, template_alone = (
        spoken(chance_of(model, wrapped, reply) ** (1 / 28)) for model in (tuned, base)
    )
    assert f"of {together}. With the template alone it has {template_alone}," in shown.text
    assert f"reply {together} a token" in shown.text and "stopped after 28 tokens" in shown.text


def test_the_favourite_model_gives_way_to_a_choice_and_stays_on_its_page(monkeypatch):
    monkeypatch.setattr(models, "CHATBOT", "tiny-experts")
    monkeypatch.setattr(stock, "default_name", lambda: "tiny")
    monkeypatch.setattr(pair, "is_real", lambda page: False)
    shown = show("tokenizer")
    assert shown.set(page="fine_tuning").view["model"] == "tiny-experts"
    assert shown.set(page="tokenizer").view["model"] == "tiny"
    shown.set(page="fine_tuning").set(tab="teach").press("tiny (a toy)")
    assert shown.view["model"] == "tiny" and "Teach tiny" in shown.text


@exhaustive
def test_smollm2_before_and_after(load_model):
    base, tuned = map(load_model, pair.REAL)
    shown, asked = page(model="smollm2"), "Hello, how are you?"
    wrapped = chat.render(tuned, [{"role": "user", "content": asked}])
    assert "".join(tuned.generate(wrapped, 28, 0)) + " (it stops)" in shown.text
    assert "".join(base.generate(asked, 6, 0)).strip() in shown.text
    assert "and added none" in shown.text


def test_each_bar_is_the_chance_of_the_whole_answer(load_model):
    shown = page(
        tab="examples", pairs="italy -> hot pizza\njapan -> fresh sushi\nindia -> hot curry"
    )
    prompts = ["india", "italy hot pizza , india", "italy hot pizza , japan fresh sushi , india"]
    wanted = [chance_of(load_model("tiny"), prompt, " hot curry") for prompt in prompts]
    assert shown.figure("examples")["data"][0]["y"] == approx(wanted, rel=1e-3)
    assert "all 2 of the answer's tokens" in shown.text
    shown.press("Start with none", "Add an example")
    assert shown.figure("examples")["data"][0]["y"][2] is None and "1 example," in shown.text
    assert shown.press(*["Add an example"] * 3).view["shots"] == "2"


@pytest.mark.parametrize(
    ("view", "says"),
    [
        ({"question": " "}, "Type a question"),
        ({"question": "the " * 64}, "fills all 64 tokens"),
        ({"question": "What is love?"}, "reads UNK"),
        ({"tab": "examples", "pairs": "cat -> purred"}, "needs 2 to 13 lines, and has 1"),
        ({"tab": "examples", "pairs": "cat -> purred\ndog"}, "line 2 has no arrow"),
        ({"tab": "examples", "pairs": "cat -> purred\ndog -> woof"}, "doesn't knowwoof"),
        ({"tab": "examples", "task": "dishes"}, "hardly moves"),
        ({"tab": "examples", "pairs": "cat -> purred\ndog -> peru"}, "guess is another token"),
        ({"tab": "examples", "model": "tiny-translator"}, "needs a model that continues"),
        ({"tab": "made_up", "invented": ""}, "Type a name"),
        ({"tab": "made_up", "invented": "sushi"}, "not even the chances give it away"),
        ({"tab": "made_up", "told": 1, "fact": "narnia"}, "doesn't knownarnia"),
    ],
)
def test_it_says_what_happened(view, says):
    assert says in page(**view).text


def test_a_model_with_no_mask_gets_no_chances_that_assume_one(load_model, tmp_path):
    unmasked = replace(load_model("tiny"), without=frozenset([engine.Edit("mask")]))
    engine.save(unmasked, path := tmp_path / "unmasked.safetensors")
    assert "needs a model with the causal mask" in page(model=path, tab="examples").text


def test_a_fact_in_the_prompt_is_found_by_the_head_that_the_link_opens(load_model):
    shown, tiny = page(tab="made_up"), load_model("tiny")
    assert "4 of 4 tries name “italy”" in shown.text and "doubt is in the chances" in shown.text
    texts = ["zorbi comes from", "zorbi comes from peru and zorbi comes from"]
    before, after = (spoken(chance_of(tiny, text, " peru")) for text in texts)
    assert f"goes from {before} to {after}." in shown.press("Put the fact in the prompt").text
    share = re.search(r"helps most spends (\d+%)", shown.text)[1]
    event = shown.control("Open this head on the attention page →")
    assert event["page"] == "attention" and event["set"]["text"] == texts[1]
    layer, head = (int(event["set"][name]) for name in ("layer", "head"))
    assert share == spoken(float(tiny.trace(texts[1]).attention(layer)[head, -1, 3]))


def test_a_guess_about_the_weights_is_answered():
    shown = page(tab="predict").press("By 1% to 50%")
    assert re.search(r"(Right\.|Not this time).* moved by \d+% of its size", shown.text)


@exhaustive
@pytest.mark.parametrize("model", ["tiny", "gpt2"])
def test_awkward_text_stays_text(model, monkeypatch):
    monkeypatch.setattr(pair, "is_real", lambda page: False)
    for text in AWKWARD:
        short = text[:60]
        for view in (
            {"question": text, "tab": "made_up", "invented": short, "fact": short, "told": 1},
            {"tab": "examples", "pairs": f"{short} -> {short}\n{short} -> {short}"},
        ):
            drawn = page(model=model, **view).markup
            assert not re.search("<b>bold|<a href|</script", drawn)
