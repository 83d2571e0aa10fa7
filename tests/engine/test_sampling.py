import math
from itertools import combinations, pairwise

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import InputError
from engine.run.sampling import Sampling, distribution, draw, seeded
from tests.engine.small_models import assert_close

LOGITS = torch.tensor([0.5, 3.0, -1.0, 2.0])


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.integers(0, 2**32), st.floats(0.05, 5), st.integers(0, 60), st.floats(0.01, 1))
def test_filters_agree_with_transformers(seed, temperature, top_k, top_p):
    logits = 3 * torch.randn(50, generator=seeded(seed))
    warpers = [transformers.TemperatureLogitsWarper(temperature)]
    warpers += [transformers.TopKLogitsWarper(top_k)] if top_k else []
    warpers += [transformers.TopPLogitsWarper(top_p)]
    expected = logits[None]
    for warper in warpers:
        expected = warper(None, expected)
    assert_close(distribution(logits, Sampling(temperature, top_k, top_p)), expected[0].softmax(0))


@pytest.mark.parametrize(
    "sampling",
    [Sampling(0), Sampling(1e-320), Sampling(top_k=1), Sampling(top_p=1e-320), Sampling(1e300, 1)],
)
def test_each_extreme_picks_the_top_score(sampling):
    assert distribution(LOGITS, sampling).tolist() == [0, 1, 0, 0]


def test_top_p_stops_at_the_token_that_reaches_it_exactly():
    kept = distribution(torch.tensor([0.3, 0.1, 0.1, 0.5]).log(), Sampling(top_p=0.8))
    assert kept.tolist() == pytest.approx([0.375, 0, 0, 0.625])
    for cuts in combinations(range(1, 20), 3):
        shares = sorted((b - a for a, b in pairwise((0, *cuts, 20))), reverse=True)
        logits = (torch.tensor(shares) / 20).log()
        for count in (1, 2, 3):
            reached = sum(shares[:count]) / 20
            assert distribution(logits, Sampling(top_p=reached)).count_nonzero() == count
            assert distribution(logits, Sampling(top_p=reached + 1e-4)).count_nonzero() == count + 1


@pytest.mark.parametrize("temperature", [0.1, 1, 50])
def test_temperature_keeps_the_ranking(temperature):
    assert distribution(LOGITS, Sampling(temperature)).argsort().tolist() == [2, 0, 3, 1]


def test_draws_follow_the_distribution():
    chances = distribution(LOGITS, Sampling(top_k=3))
    counts = draw(chances, seeded(0), 20_000).bincount(minlength=4)
    assert counts[2] == 0
    assert_close(counts / 20_000, chances, 0.01)


@pytest.mark.parametrize(
    "bad",
    [
        {"temperature": -1},
        {"temperature": math.nan},
        {"temperature": math.inf},
        {"top_k": -1},
        {"top_p": 0},
        {"top_p": 1.5},
        {"top_p": math.nan},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=f"(?i){next(iter(bad))}"):
        Sampling(**bad)
