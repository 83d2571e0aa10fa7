"""The Why page: its question, its examples, and its long sweeps."""

import base64
import html
import json
import re

import numpy as np
import pytest
from pytest import approx

from engine import Replace, explain
from engine.analysis.why import patching, sweeps
from tests.ui.runner import show
from ui.lessons.why import sweeping, travel
from ui.server import passes

ATE = "We flew to Italy and ate"
LONG = "the cat chased the mouse and the dog followed the hen until the"


def drawn(shown, key):
    cells = shown.figure(key)["data"][0]
    return np.frombuffer(base64.b64decode(cells["z"]["bdata"]), "f4").reshape(len(cells["y"]), -1)


def test_the_first_screen_gives_the_chance_with_a_token_erased(load_model):
    model = load_model("tiny")
    erased = Replace("embedding.rows", 0, token=3)
    chances = model.trace(ATE, erased).next_logits.softmax(dim=-1)
    pizza, sushi = (float(chances[model.encode(word)]) for word in ("pizza", "sushi"))
    shown = show("why", model="tiny", text=ATE, tab="predict")
    assert "Why would it say “pizza”?" in shown.text
    assert "After “ate” itself, “italy” helps most" in shown.text
    assert f"falls from over 99% to {pizza:.0%}." in shown.text
    shown.set(rival="Sushi")
    assert "“pizza” rather than “sushi”?" in shown.text
    assert f"Without italy: {pizza / (pizza + sushi):.0%}" in shown.figure("clues")["svg"]


@pytest.mark.parametrize(
    ("view", "explains", "says"),
    [
        ({"answer": "<b>quark"}, "“pizza”?", "doesn't know “<b>quark”, so it can never say it"),
        ({"answer": "sushi", "rival": "quark"}, "“sushi”?", "It is left out"),
        ({"answer": "hot sushi"}, "“hot”?", "is 2 tokens, “hot” “sushi”"),
        ({"rival": "pizza"}, "“pizza”?", "same token as the answer"),
        ({"answer": "id 99999"}, "“pizza”?", "ids must be from 0"),
        (
            {"other": "We flew to Japan"},
            "“pizza”?",
            "the first has 6 tokens and the changed one has 4",
        ),
        ({"other": "We flew to Mars and ate"}, "“pizza”?", "doesn't know “mars”"),
        ({"other": "I flew to Italy and ate", "rival": "sushi"}, "", "hardly matters"),
        ({"other": "We flew to Japan and ate", "answer": "sushi"}, "", "helps this answer"),
    ],
)
def test_what_was_typed_is_used_or_explained(view, explains, says):
    shown = show("why", model="tiny", text=ATE, tab="patch", **view)
    assert f"Why would it say {explains}" in shown.text and says in shown.text


def test_a_clicked_guess_is_that_very_token(load_model):
    """A word with and without its space are two tokens, and typing it means the likelier."""
    (bare,) = load_model("gpt2").encode("What")
    shown = show("why", model="gpt2", text="Q:", answer=f"id {bare}", rival="What", tab="predict")
    assert "Why would it say “What” rather than “·What”?" in shown.text
    chosen = re.findall(r'data-event="([^"]+)" aria-checked="true"', shown.markup)
    sent = [json.loads(html.unescape(it))["set"] for it in chosen]
    assert sent == [{"answer": f"id {bare}"}, {"rival": "What"}]


@pytest.mark.parametrize("example", travel.examples(), ids=lambda it: f"{it.model} {it.name}")
def test_each_example_shows_what_it_says(load_model, example):
    model = load_model(example.model)
    shown = show("why", model=example.model, text=example.answer, tab="patch").press(example.name)
    assert example.shows in shown.text and "gf-notice" not in shown.markup
    at = example.token
    for text, word, rank in ((example.text, example.answer, 1), (example.other, example.rival, 2)):
        trace = model.trace(text)
        best = trace.logits_at(trace.predicts_at if at is None else at).topk(rank).indices
        assert word in [model.answers.token(int(id_)).strip() for id_ in best]
    before, after = re.search(
        r"from (?:over )?([\d.]+)% to (?:under )?([\d.]+)%\. Each", shown.text
    ).groups()
    assert float(before) > 80 and float(after) < 20
    pairs = zip(example.text.split(), example.other.split(), strict=True)
    clue = next(old for old, new in pairs if old != new).strip(",.")
    assert re.search(f"(?i)Most of the clue is still at (the second )?“{clue}”", shown.text)
    assert example.model != "gpt2" or re.search(r"From block \d+ on, most of it is at", shown.text)


def test_the_grids_hold_the_engines_numbers(load_model):
    model = load_model("tiny")
    shown = show(
        "why",
        model="tiny",
        text=ATE,
        rival="sushi",
        tab="patch",
        site="feed_forward",
        off="head.0.1",
    )
    other = shown.specs["field-other"]["value"]
    assert re.fullmatch("We flew to (?!Italy)[A-Z][a-z]+ and ate", other)
    found = explain.patch(model, ATE, other, "pizza", "sushi", "feed_forward", edits="head.0.1")
    assert drawn(shown, "patches") == approx(found.values.T.numpy(), abs=1e-4)
    found = explain.direct(model.trace(ATE, "head.0.1"), "pizza", "sushi")
    assert drawn(shown.set(tab="parts"), "parts") == approx(found.table.numpy(), abs=1e-4)
    written = [html.unescape(it["text"]) for it in shown.figure("sum")["layout"]["annotations"]]
    *terms, total = (float(re.sub("<.*?>", "", it).replace("−", "-")) for it in written)
    assert sum(terms) == approx(total, abs=0.03) and total == approx(found.lead, abs=0.006)
    assert "It is switched off" in shown.set(part_layer=0, part=1).text
    assert shown.set(part=4).control("What is this neuron for?")["page"] == "feed_forward"


@pytest.mark.parametrize("tab", ["words", "parts", "patch"])
def test_an_embedded_experiment_brings_the_pickers_with_it(tab):
    shown = show("why", model="tiny", text=ATE, tab=tab, only=1, rival="quark")
    assert "field-rival" in shown.specs and "figure-clues" not in shown.specs
    assert "doesn't know “quark”" in shown.text


def test_prompts_that_do_not_line_up_get_a_suggestion():
    shown = show("why", model="tiny", text=ATE, tab="patch", other="We flew")
    assert "figure-patches" not in shown.specs
    assert "figure-patches" in shown.press("Suggest one").specs
    box = shown.set(text=ATE.replace(" and", "\nand")).specs["field-other"]
    assert box["control"] == "paragraph" and box["value"].endswith("\nand ate")


def test_a_translators_head_opens_on_the_word_that_it_read():
    text = "The mouse chased the cat"
    shown = show("why", model="tiny-translator", text=text, tab="parts", stack="encoder")
    assert re.search("cross-attention head . adds .*? is “mouse”", shown.text)
    share = int(re.search(r"which gets (?:over )?(\d+)%", shown.text)[1])
    view = shown.control("Open this head on the Attention page")["set"]
    there = show("attention", model="tiny-translator", text=text, **view)
    assert float(re.search(r"looks most at mouse, which gets >?([\d.]+)", there.text)[1]) == approx(
        share, abs=1
    )


def test_a_long_sweep_fills_in_stops_and_goes_on(load_model, monkeypatch):
    monkeypatch.setattr(sweeps, "PART", 1)
    monkeypatch.setattr(sweeping, "TURN_SECONDS", 0)
    real, calls = patching.leads_with, []
    monkeypatch.setattr(
        patching, "leads_with", lambda *given: calls.append(given[-1]) or real(*given)
    )
    other = LONG.replace("dog", "fox")
    shown = show(
        "why", model="tiny", text=LONG, answer="hen", tab="patch", other=other, site="heads"
    )
    missing = np.isnan(drawn(shown, "patches")).sum()
    assert 0 < missing < 16 and shown.mirrored["again"]
    shown.press("Stop")
    assert np.isnan(drawn(shown, "patches")).sum() == missing and not shown.mirrored["again"]
    assert "stopped" not in shown.view and "brings most back" not in shown.text
    monkeypatch.setattr(sweeping, "UNASKED", 14)
    shown.press("Go on")
    while shown.mirrored["again"]:
        shown.run()
    assert len(calls) == 14 and "Paused at" in shown.text
    shown.press("Go on")
    while shown.mirrored["again"]:
        passes.queue().forget()  # as when memory is short
        shown.run()
    assert len(calls) == len(set(calls)) and "brings most back" in shown.text
    found = explain.patch(load_model("tiny"), LONG, other, "hen", site="heads")
    assert drawn(shown, "patches") == approx(found.values.numpy(), abs=1e-4)
