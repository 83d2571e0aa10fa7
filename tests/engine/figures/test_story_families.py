"""The story draws each model's own mechanisms, and its sums come to their numbers."""

import json
import re
from functools import cache

import pytest
import torch
from pytest import approx

from engine.analysis import parameters
from engine.analysis.story import Facts
from engine.figures.film.words import closely
from tests.engine.figures.test_story import Told
from tests.engine.small_models import TEXT, small_model

WORDS = TEXT[:7]


@cache
def told_by(design, **changes):
    return Told(small_model(design, **changes), WORDS, output="le")


def numbers_in(words):
    return [float(it.replace("−", "-")) for it in re.findall(r"−?\d+(?:\.\d+)?", words)]


@pytest.mark.parametrize("design", ["experts", "relative", "labels", "segments"])
def test_the_drawn_vector_times_the_drawn_row_is_the_score(design):
    told = told_by(design, d_model=8)  # so that all of each is drawn
    beat, network = told["scoring"], told.trace.model.network
    for at, guess in enumerate(told.facts.guesses):
        vector, row = (torch.tensor(beat.values(it)) for it in ("last vector", f"output row {at}"))
        more = network.output_bias[guess.id] if "one more" in beat.words("rows title") else 0
        score = float(told.trace.next_logits[guess.id])
        assert float(vector @ row + more) == approx(score, abs=0.02)
        (written,) = beat.shapes(f"score of {at}", "text")
        assert numbers_in(written["tip"])[-1] == approx(score, abs=0.006)


def test_a_models_own_factors_are_the_ones_written():
    told = told_by("experts", d_model=8)
    assert told["place"].words("own note") == "its row × 3"
    _, total, divisor, score = numbers_in(told["scores"].words("added up"))
    assert divisor == 5 and total / 5 == approx(score, abs=0.01)
    assert "× 0.4" in told["scoring"].words("last title")


def test_undivided_scores_and_bonuses_for_distance():
    told = told_by("relative", d_model=8)
    _, total = numbers_in(told["scores"].words("added up"))
    assert total == numbers_in(told["scores"].text)[-1]
    stack, example = told.trace.encoder.stack.distance_bias, told.facts.example
    for at in range(len(WORDS)):
        learned = stack.table[stack.groups(torch.tensor(at - example)), 0]
        assert numbers_in(told["place"].words(f"bonus {at}")) == approx([float(learned)], abs=0.006)
    assert not any("translat" in beat.text for beat in told.beats)


def test_scores_that_include_a_bonus_give_the_shares():
    told = told_by("rotary", positions="relative")
    written = [told["scores"].words(f"score {at}") for at in range(len(WORDS))]
    shares = torch.tensor([numbers_in(it)[0] for it in written]).softmax(dim=0)
    assert shares.tolist() == approx(told.facts.shares.tolist(), abs=0.006)
    _, total, _, divisor, bonus, score = numbers_in(told["scores"].words("added up"))
    assert total / divisor + bonus == approx(score, abs=0.03)


def test_parts_side_by_side_are_drawn_abreast():
    told = told_by("side by side")
    for screen, along, across in (("wide", "x", "y"), ("tall", "y", "x")):
        one, other = (
            told["inside"].shapes(it, "box", screen)[0] for it in ("attention", "feed_forward")
        )
        assert one[along] == other[along] and one[across] < other[across]
    layer, beat = told.facts.layer, told["add_and_norm"]
    normed = told.trace.block(layer).feed_forward_norm
    entering = torch.nn.functional.layer_norm(told.trace.hidden(layer)[-1], (32,))
    expected = (entering * normed.gamma + normed.beta)[:10].tolist()
    assert beat.values("normed") == approx(expected, rel=6e-3)
    assert "top row" in beat.words("normed title") and "doesn't wait" in beat.text
    assert "rescaled. Here places come in: 4 of the 8 numbers" in told["keys"].text
    assert (
        told["place"].words("angle note") == "first of 2" and "slowed further" in told["place"].text
    )


def test_a_mixture_shows_each_lanes_experts(load_model):
    told = Told(load_model("tiny-experts"), "We flew to Italy and ate")
    shares = told.trace[f"{told.facts.layer}.feed_forward.router_shares"]
    for lane, own in enumerate(shares.tolist()):
        assert told["inside"].values(f"network {lane}") == approx(own, rel=6e-3)
    assert "A router picks 2 of the 8 experts" in told["widen"].text
    assert told["best_neuron"].words("card").endswith(f"expert {told.facts.neuron // 64}")
    output, weight, points = (numbers_in(told["best_neuron"].words(f"is {n}"))[0] for n in range(3))
    assert output * weight == approx(points, rel=0.008)


def test_a_classifier_gives_its_best_label_and_stops():
    model = small_model("labels", labels=("<b>sad", "{calm}", "[[glad]]"))
    told = Told(model, WORDS)
    best = model.config.labels[int(told.trace.next_logits.argmax())]
    assert {told["chances"].words(f"guess {at}") for at in range(3)} == {*model.config.labels}
    assert not told["chances"].shapes("others", "box")
    assert all("<b>" not in it["caption"] + it["line"] for it in json.loads(told.reel)["beats"])
    assert told["draw"].words("verdict") == told["joins"].words("odds 0") == best
    assert f"is its answer: “{best}”" in told["draw"].text and "is done" in told["joins"].text
    assert not told["draw"].shapes("dart", "box")
    assert "right label" in told["training"].words("step 2").replace("\n", " ")


def test_without_a_clue_the_example_is_a_word_and_not_the_full_stop(load_model):
    trace = load_model("tiny").trace("The dog slept.", "attention")
    assert trace.tokens[Facts(trace, len(trace) - 1).example].strip() == "slept"


def test_large_scores_keep_the_digit_that_tells_them_apart():
    assert [*map(closely, (1074.66, -47619.31, 3.456))] == ["1074.7", "−47619.3", "3.46"]


@pytest.mark.parametrize(
    ("design", "part", "count"),
    [
        ("experts", "Routers", 3 * 6 * 32),
        ("experts", "Experts", 3 * 3 * 48 * 32),
        ("relative", "Positions", 2 * 8 * 4),
        ("side by side", "Norms", 7 * 2 * 32 + 3 * 2 * 8),
    ],
)
def test_each_mechanisms_weights_are_counted_as_its_own(design, part, count):
    assert dict(parameters.by_part(small_model(design).network))[part] == count
