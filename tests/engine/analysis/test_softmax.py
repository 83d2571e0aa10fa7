import math

import pytest

from engine.analysis import softmax


@pytest.mark.parametrize("temperature", [1, 0.5])
@pytest.mark.parametrize(("scores", "less"), [([1.0, 3.0, -2.0], 0), ([-81.0, -80.0, -85.0], -80)])
def test_a_share_is_worked_out_in_readable_numbers(scores, less, temperature):
    top = max(scores)
    total = sum(math.exp((score - top) / temperature) for score in scores)
    share = softmax.plainly(scores[0], scores[0] - top, total, temperature)
    powers = [math.exp((score - less) / temperature) for score in scores]
    assert (share.less, share.positive, share.total) == pytest.approx(
        (less, powers[0], sum(powers))
    )
