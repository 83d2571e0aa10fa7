import pytest
import torch

from engine.analysis import flow
from tests.engine.analysis.plain import Plain, assert_near, traced


@pytest.mark.parametrize(
    ("count", "around", "expected"),
    [(3, 1, range(3)), (20, 1, range(5)), (20, 9, range(5, 10)), (20, 19, range(15, 20))],
)
def test_the_window_ends_at_the_chosen_token(count, around, expected):
    assert flow.window(count, around, 5) == expected


def test_the_numbers_of_one_layer():
    trace = traced("translator", ["head.1.0", "cross_head.1.3", "feed_forward.1"])
    plain, found = Plain(trace), flow.flow(trace, 1, range(2, 6))
    own, cross = plain.seen[1, "attention"], plain.seen[1, "cross_attention"]
    expected = {
        "embedding": plain.streams[0],
        "values": torch.cat(list(own["value"]), dim=1),
        "attention": own["update"],
        "neurons": plain.seen[1, "feed_forward"]["neurons"],
        "stream": plain.streams[2],
        "final": plain.final,
    }
    for name, vectors in expected.items():
        assert_near(found.vectors[name], vectors[2:6])
    assert_near(found.attention, sum(own["weights"][1:])[2:6] / 3)
    assert_near(found.cross_attention, sum(cross["weights"][:3])[2:6] / 3)
    before, after = plain.streams[2][4], plain.streams[3][4]
    assert_near(found.changes[2, 2], (after - before).norm() / max(before.norm(), after.norm()))
    assert (found.off, found.adds_positions) == ({"feed_forward"}, True)


def test_attention_that_is_off_draws_no_lines():
    assert not flow.flow(traced("rotary", "attention.1"), 1, range(4)).attention.any()
