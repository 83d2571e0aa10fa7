"""Mixtures of experts on the feed-forward and training pages."""

import re

import pytest

from engine.analysis import passages
from tests.ui.runner import show, tab_names
from ui import assets

ITALY = "We flew to Italy and ate"
VIEW = {"model": "tiny-experts", "text": ITALY, "layer": 1}


def ranked(load_model):
    scores = load_model("tiny-experts").trace(ITALY)["1.feed_forward.router_scores"][-1]
    return scores.argsort(descending=True).tolist()


def test_switching_an_expert_off_sends_the_token_to_the_next_best(load_model):
    first, second, third, *_ = ranked(load_model)
    shown = show("feed_forward", **VIEW, tab="experts")
    assert "sent to experts {} and {}.".format(*sorted([first, second])) in shown.text
    assert "stores 360,512 parameters, but a token needs only 163,904" in shown.text
    assert "which token it is says more than" in shown.text

    shown.press(f"Switch off block 1, expert {first}")
    assert shown.view["off"] == f"expert.1.{first}"
    assert "sent to experts {} and {}.".format(*sorted([second, third])) in shown.text
    assert f"Expert {first} is switched off" in shown.text
    assert "off" not in shown.set(expert=third).press(f"Switch off block 1, expert {first}").view


def test_a_neurons_sum_includes_its_experts_share(load_model):
    shown = show("feed_forward", **VIEW, detail=1)
    _, activated, output = map(float, re.findall(r"<b>([\d.]+)</b>", shown.markup)[-3:])
    share = float(re.search(r"× ([\d.]+), the share of its expert", shown.text)[1])
    assert share < 0.99 and activated * share == pytest.approx(output, rel=0.01)
    unused = ranked(load_model)[-1]
    assert f"to its expert, number {unused}" in shown.set(neuron=64 * unused).text


def test_every_tab_holds_with_all_of_a_blocks_experts_off():
    shown = show("feed_forward", **VIEW, off=",".join(f"expert.1.{n}" for n in range(8)))
    assert "sent to 0 of the 8 experts" in shown.text
    for tab in tab_names("feed_forward"):
        assert not re.search(r"\b(nan|inf|undefined)\b", shown.set(tab=tab).text), tab
    assert "picks 0 of the 8" in shown.set(step="route").text


def test_a_plain_model_offers_a_mixture():
    shown = show("feed_forward", model="tiny", tab="experts").press("Use tiny-experts")
    assert shown.view["model"] == "tiny-experts" and "figure-routes" in shown.specs


@pytest.mark.parametrize(("kind", "name"), [("world", "tiny"), ("translation", "tiny-translator")])
def test_the_subjects_use_only_words_that_the_toys_know(load_model, kind, name):
    model = load_model(name)
    cut = passages.cut(model, "\n".join(assets.table("subjects.toml")[kind].values()))
    assert not any(model.tokenizer.roles["unk"] in ids for ids in cut)


def test_the_training_page_designs_a_mixture():
    def weights(shown):
        return int(re.search(r"([\d,]+) weights to learn", shown.text)[1].replace(",", ""))

    shown = show("training", tab="design")
    plain, routers, more_neurons = weights(shown), 2 * 8 * 64, 2 * 2 * 64 * (512 - 256)
    assert weights(shown.set(experts=8, experts_used=8)) == plain + routers + more_neurons
    assert weights(shown.set(experts=4)) == plain + routers // 2  # it can't go on using 8
