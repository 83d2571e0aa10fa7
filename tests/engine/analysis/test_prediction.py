import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from engine import Edit
from engine.analysis import prediction
from engine.run.sampling import Sampling
from tests.engine.analysis.plain import Plain, assert_near, model_of, traced
from tests.engine.small_models import TEXT, with_weights


@pytest.fixture(scope="module")
def trace():
    return traced("pre-norm")


@pytest.fixture(scope="module")
def logits(trace):
    return Plain(trace).logits[9].detach().numpy()


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


def test_top_guesses(trace, logits):
    expected = [(id_, softmax(logits)[id_]) for id_ in np.argsort(-logits)[:4]]
    assert_near(prediction.top_guesses(trace, 9, 4), expected)


@pytest.mark.parametrize("design", ["rotary", "translator"])
@pytest.mark.parametrize("off", [[], ["head.1.0"], ["feed_forward.2", "mask"], ["residual.1"]])
def test_logits_under_other_edits(design, off):
    trace = traced(design, "head.1.0", "the cat")
    found = prediction.logits_under(trace, frozenset(map(Edit.parse, off)), 4)
    expected = Plain(trace, off).logits[4]
    assert_near(found, expected)
    assert_near(prediction.chance_in(found, 7), expected.softmax(dim=0)[7])


def test_an_overflow_has_no_logits_and_no_chance():
    model = with_weights(
        model_of("paper"), lambda w: w["stack.blocks.0.attention_norm.gamma"].fill_(1e30)
    )
    found = prediction.logits_under(model.trace(TEXT, "norm.0"), frozenset({Edit("norm", 1)}), 3)
    assert (found, prediction.chance_in(found, 7)) == (None, 0)


@pytest.mark.parametrize(("top_k", "top_p"), [(0, 1.0), (6, 1.0), (0, 0.7), (6, 0.7)])
def test_odds_at_each_temperature(trace, logits, top_k, top_p):
    ids, (cold, *frames) = prediction.odds_by_temperature(trace, 9, [0, 0.5, 2], top_k, top_p, 3)
    assert ids == np.argsort(-logits)[:3].tolist()
    assert (cold.chances.tolist(), cold.entropy, cold.kept) == ([1, 0, 0, 0], 0, 1)
    for temperature, odds in zip((0.5, 2), frames, strict=True):
        chances = sorted(softmax(logits / temperature), reverse=True)
        allowed, kept = chances[: top_k or None], []
        while len(kept) < len(allowed) and sum(kept) < top_p * sum(allowed):
            kept.append(allowed[len(kept)])
        shares = [chance / sum(kept) for chance in kept] + [0, 0]
        assert_near(odds.chances, [*chances[:3], sum(chances[3:])])
        assert_near(odds.after_filters, [*shares[:3], sum(shares[3:])])
        assert_near(odds.entropy, -sum(chance * math.log2(chance) for chance in chances))
        assert odds.kept == len(kept)


def test_odds_where_scores_lie_far_apart():
    logits = torch.tensor([0.0, -3e30, 400, 399, -torch.inf, 200])
    trace = SimpleNamespace(logits_at=lambda _: logits)
    heats = [0.1, 1, 5, 100]
    _, frames = prediction.odds_by_temperature(trace, 0, heats, 0, 1.0, 2)
    for heat, odds in zip(heats, frames, strict=True):
        chances = (logits.double() / heat).softmax(dim=0)
        assert_near(odds.chances, [chances[2], chances[3], chances[0] + chances[5]])
        assert_near(odds.entropy, float(prediction.entropy_bits(chances)))


def test_the_softmax_step_by_step(trace, logits):
    steps = prediction.softmax_steps(trace, 9, 7, 0.5)
    exponentials = np.exp((logits - logits.max()) / 0.5)
    assert_near([steps.score.total, steps.logit], [logits[7], logits[7]])
    assert_near([steps.below_top, steps.total], [logits[7] - logits.max(), exponentials.sum()])
    assert_near(steps.probability, exponentials[7] / exponentials.sum())
    assert_near(prediction.logit_columns(trace, 9, [7, 2], 0.5)[1], logits[[7, 2]] * 2)


def test_a_tally_follows_the_odds(trace, logits):
    ids = np.argsort(-logits)[:2].tolist()
    counts, _ = prediction.tally(trace, 9, ids, Sampling(0.5), seed=0, draws=20_000)
    chances = softmax(logits / 0.5)[ids]
    assert_near(np.array(counts) / 20_000, [*chances, 1 - chances.sum()], 0.01)


@pytest.mark.parametrize("design", ["pre-norm", "encoder"])
def test_surprises(design, monkeypatch):
    monkeypatch.setattr(prediction, "ROWS_AT_ONCE", 4)
    monkeypatch.setattr(prediction, "TOKENS_AT_ONCE", 20)
    trace = traced(design, "head.0.1", "a [MASK]cat" if design == "encoder" else "the cat")
    mask, found, expected = trace.model.tokenizer.roles.get("mask"), {}, {}
    for group in prediction.surprise_groups(trace):
        found |= prediction.surprises(trace, group)
    for at, id_ in enumerate(trace.ids):
        if design == "encoder" and id_ != mask:
            scores = Plain(trace, ids=[*trace.ids[:at], mask, *trace.ids[at + 1 :]]).logits[at]
            expected[at] = -scores.log_softmax(dim=0)[id_].item()
        elif design != "encoder" and at:
            expected[at] = -Plain(trace).logits[at - 1].log_softmax(dim=0)[id_].item()
    assert found == pytest.approx(expected, abs=1e-4)


def test_perplexity_is_the_geometric_mean_of_the_odds():
    assert_near(prediction.perplexity([math.log(2), math.log(8)]), [math.log(4), 4])
    assert_near(prediction.chance_of(math.log(8)), 1 / 8)
