import math

import pytest
import torch

from engine.analysis import places, positions
from tests.engine.small_models import TEXT, assert_close, small_model


def test_the_patterns_are_what_a_pass_adds(load_model):
    trace = load_model("tiny").trace("the cat chased the mouse")
    added = trace["embedding.output"] - trace["embedding.scaled"]
    torch.testing.assert_close(places.patterns(trace.model, len(trace)), added)


def test_the_degrees_are_those_by_which_a_pass_turns_a_key(load_model):
    trace = load_model("smollm2").trace("The cat chased the mouse")
    before, after = (
        torch.complex(*trace.per_head(0, name)[0].chunk(2, dim=-1))
        for name in ("unrotated_keys", "keys")
    )
    turns = torch.exp(1j * places.degrees(trace.model, len(trace)).deg2rad())
    torch.testing.assert_close(before * turns, after, atol=1e-4, rtol=1e-4)


def test_partial_and_slowed_turning_is_drawn_as_a_pass_does_it():
    trace = small_model("side by side", d_head=12, rotary_width=8).trace(TEXT)
    before, after = (trace.per_head(1, name)[2] for name in ("unrotated_keys", "keys"))
    turns = torch.exp(1j * places.degrees(trace.model, len(trace)).deg2rad())
    assert_close(
        torch.complex(before[:, :4], before[:, 4:8]) * turns,
        torch.complex(after[:, :4], after[:, 4:8]),
    )
    drawn = positions.turned(trace, 1, 2, 9, 5, pair=1, shift=0)
    assert_close(drawn.after[1], after[5, [1, 5]])
    assert_close(torch.exp(1j * torch.tensor(drawn.angles[1])), turns[5, 1])


def test_only_pairs_that_turn_little_in_the_first_texts_are_slowed():
    found = places.full_turns(small_model("side by side", rotary_width=8).config)
    plain = [2 * math.pi * 10**n for n in range(4)]  # 5.1, 0.51, … turns in its 32 places
    assert found.plain.tolist() == pytest.approx(plain, rel=1e-5)
    assert (found.slowed / found.plain).tolist() == pytest.approx([1, 8, 8, 8], rel=1e-5)
    assert found.n_slowed == 3


def test_the_distance_grid_is_what_a_pass_adds_to_its_scores():
    whole = small_model("relative").trace(TEXT, output=[3, 1, 4, 1, 5, 9])
    for trace in (whole, whole.encoder):
        added = trace.context().mask[0, 2]
        assert torch.equal(places.distance_grid(trace, 2).nan_to_num(-math.inf), added)
    assert [places.shared_from(each.stack) for each in (whole, whole.encoder)] == [4, 2]


def test_the_telling_dimensions_ignore_a_huge_constant_and_the_first_place():
    vectors = torch.tensor([[9.0, 50, 0, 0], [9, 0, 1, 0], [9, 0, 2, 3], [9, 0, 3, 0]])
    assert places.most_telling(vectors, 2) == [2, 3]
