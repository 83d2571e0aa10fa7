"""What people really type is taken, and nothing leaves them stuck."""

import json

import pytest

from tests.ui.runner import STAGE_PAGES, show, tab_names
from ui.server import stock
from ui.server.limits import MB, prompt_tokens, read_limits

MULLER = "Dr. Müller's café costs $3.50, and it isn't [MASK] 😀."


@pytest.mark.parametrize(
    "typed",
    ["king - man + woman", "king − man + woman", "king-man+woman = ?", "king + woman - man"],
)
def test_an_analogy_can_be_written_as_a_sum(load_model, typed):
    load_model("gpt2")
    shown = show("embeddings", model="gpt2", tab="analogies", analogy=typed)
    assert "king − man + woman lands nearest to ·queen" in shown.text


@pytest.mark.parametrize(
    "pair", [("dog bites man", "man bites dog"), ("Dog bites man", "Man bites dog")]
)
def test_reordered_words_are_matched_whatever_their_spaces(load_model, pair):
    load_model("gpt2")
    shown = show("positions", model="gpt2", tab="swap", first=pair[0], second=pair[1])
    assert "order is lost" in shown.text and "·dog·bites·man" in shown.text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("https://huggingface.co/distilbert/distilgpt2", "distilbert/distilgpt2"),
        (" huggingface.co/distilbert/distilgpt2/tree/main?x=1 ", "distilbert/distilgpt2"),
        ("https://hf.co/gpt2", "gpt2"),
        ('"C:\\My models\\one"', "C:\\My models\\one"),
        ("'/tmp/my model'", "/tmp/my model"),
    ],
)
def test_a_model_can_be_named_as_people_paste_it(typed, meant):
    assert stock.name_in(typed) == meant


def test_a_refused_model_leaves_the_dialog_open_and_the_model_as_it_was(tmp_path):
    shown = show("attention", model="tiny-encoder").press("Hub id or folder…")
    shown.send({"action": "open_model", "argument": json.dumps({"typed": f'"{tmp_path}"'})})
    assert "has no config.json" in shown.frame["parts"]["dialog"]
    assert (shown.frame["dialog"], shown.view["model"]) == ("model", "tiny-encoder")


def test_a_missing_or_misspelt_blank_gets_a_hint(load_model):
    load_model("bert")
    assert "your text has none" in show("next_token", model="bert", text="Paris is big.").text
    shown = show("next_token", model="bert", text="Paris is [mask].").press("Make it [MASK]")
    assert shown.view["text"] == "Paris is [MASK]." and "has none" not in shown.text


@pytest.mark.parametrize("model", ["bert", "tiny-encoder"])
def test_filling_a_blank_changes_nothing_else(load_model, model):
    tokenizer = load_model(model).tokenizer
    best = tokenizer.token(int(load_model(model).trace(MULLER).next_logits.argmax()))
    shown = show("next_token", model=model, text=MULLER)
    assert shown.press(best, best).view["text"] == MULLER.replace("[MASK]", best)  # a double click


@pytest.mark.parametrize("stage", STAGE_PAGES)
def test_an_overflow_is_located_and_every_control_stays(load_model, stage):
    model = load_model("gpt2")
    text = "The cat sat on the mat"
    for tab in tab_names(stage):
        shown = show(stage, model="gpt2", text=text, off="norm", layer=11, tab=tab)
        assert shown.markup.count("<h1>") == 1
        assert 'role="tablist"' in shown.markup and "Switch all back on" in shown.around
        assert not {"nan", "inf", "undefined"} & set(shown.text.split()), tab
    if stage == "layer_norm":
        shown.set(tab="no_norms")
        assert "figure-overflow" in shown.specs and "figure-growth" in shown.specs
        layer = shown.figure("overflow")["data"][0]["x"][-1]
        assert f"overflow in block {layer}." in shown.text
        on_from = [f"norm.{n}" for n in range(int(layer))]  # one block fewer survives
        assert model.trace(text, on_from).hidden(int(layer)).square().sum().isfinite()
        assert "film-levelling" in shown.set(layer=0).specs
        assert "off" not in shown.press("Switch off norms everywhere").view


@pytest.mark.parametrize(
    ("stage", "view", "change"),
    [
        ("positions", {"column": 40, "wave": 60}, {"length": 8, "width": 8}),
        ("attention", {"model": "distilgpt2", "layer": 5, "head": 11}, {"model": "tiny"}),
        ("block", {"off": "mask,embedding_scale"}, {"model": "tiny-encoder"}),
        ("block", {"model": "tiny-translator", "sublayer": "cross_attention"}, {"model": "tiny"}),
        ("tokenizer", {"tab": "train_bpe", "merges": 30}, {"corpus": "aa aa"}),
    ],
)
def test_an_ordinary_action_brings_no_warning(load_model, stage, view, change):
    load_model(view.get("model", "tiny"))
    shown = show(stage, **{"model": "tiny", **view}).set(**change)
    assert not shown.state.notices and not shown.run().state.notices
    assert not show(stage, **shown.view).state.notices  # nor does the link that it leaves


@pytest.mark.parametrize(("memory", "fewest", "most"), [(2700, 256, 256), (16000, 600, 1024)])
def test_prompts_may_be_longer_where_memory_allows(load_model, monkeypatch, memory, fewest, most):
    fitted = read_limits(None, {}, memory * MB)
    monkeypatch.setattr("ui.server.limits._limits", lambda forwarded: fitted)
    assert fewest <= prompt_tokens(load_model("smollm2")) <= most
