import pytest
import torch

from engine import Replace
from engine.analysis import flow
from tests.engine.analysis.plain import Plain, assert_near, traced


@pytest.mark.parametrize(
    ("count", "around", "expected"),
    [(3, 1, range(3)), (20, 1, range(5)), (20, 9, range(5, 10)), (20, 19, range(15, 20))],
)
def test_the_window_ends_at_the_chosen_token(count, around, expected):
    assert flow.window(count, around, 5) == expected


def test_slots_keep_the_most_wanted_tokens_that_fit():
    assert flow.slots(10, [9, 4, 1, 5], 5) == [
        range(4),
        range(4, 5),
        range(5, 6),
        range(6, 9),
        range(9, 10),
    ]


def taken(seen, heads, query):
    """For each key, the squared length of all that the heads carry from it to the query."""
    return sum(
        (seen["weights"][h, query, :, None] * seen["value"][h]).square().sum(1) for h in heads
    )


def test_a_translators_lanes_take_from_both_texts():
    trace = traced("translator", ["head.1.0", "cross_head.1.3"], "the cat")
    plain, source, found = Plain(trace), Plain(trace.encoder), flow.flow(trace, [2, 7 + 4])
    assert flow.lane_ids(trace)[7 + 4] == trace.ids[4]
    assert_near(found.vectors, torch.stack([source.streams[0][2], plain.streams[0][4]]))
    read = torch.cat([taken(source.seen[0, "attention"], range(4), 2), torch.zeros(len(trace))])
    across = taken(plain.seen[1, "cross_attention"], [0, 1, 2], 4)
    written = torch.cat([across, taken(plain.seen[1, "attention"], [1, 2, 3], 4)])
    assert_near(found.takes[0], torch.stack([read / read.sum(), 0 * read]))
    assert_near(found.takes[2 + 1], torch.stack([0 * read, written / written.sum()]))


def test_what_is_parked_or_switched_off_is_not_taken():
    trace = traced("rotary", ["attention.1", Replace("2.attention.values", 0.01, token=0)])
    takes = flow.flow(trace, [1]).takes[:, 0]
    assert not takes[1].any()
    assert takes[2, 0] == 0 < takes[0, 0]
