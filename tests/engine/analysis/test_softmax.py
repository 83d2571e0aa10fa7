import math

import pytest
import torch
from pytest import approx

from engine.analysis.softmax import plainly


@pytest.mark.parametrize(
    ("scores", "temperature", "less"),
    [([1.0, 3.0, -2.0], 1, 0), ([1.0, 3.0, -2.0], 0.1, 3), ([-901.0, -900.0], 2, -900)],
)
def test_the_shown_numbers_give_the_real_share(scores, temperature, less):
    shares = (torch.tensor(scores, dtype=torch.float64) / temperature).softmax(0)
    found = plainly(scores[0], scores[0] - max(scores), 1 / float(shares.max()), temperature)
    assert found.less == less and found.positive / found.total == approx(float(shares[0]))
    assert found.total == approx(sum(math.exp((s - less) / temperature) for s in scores))
