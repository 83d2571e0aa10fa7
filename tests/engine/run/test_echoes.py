"""Checking a repeat in one pass gives what whole passes give, a token at a time."""

import random

import pytest
from pytest import approx

from engine.run import echoes, roomy_cache
from tests.engine.small_models import DECODERS, endless, small_model


@pytest.mark.parametrize(
    ("ids", "begins"),
    [
        ([1], []),
        ([1, 2, 3, 2], []),
        ([1, 2, 3, 4, 1, 2], [3, 4, 1, 2, 3]),
        ([5, 1, 2, 7, 1, 2, 8, 5, 1, 2], [7, 1, 2, 8, 5]),  # the longer echo wins
        ([7, 7, 7], [7] * 5),
    ],
)
def test_the_guess_is_what_followed_before(ids, begins):
    assert echoes.guess(ids)[:5] == begins


@pytest.mark.parametrize("design", DECODERS)
def test_right_and_wrong_guesses_change_nothing_but_the_passes(design, monkeypatch):
    monkeypatch.setattr(roomy_cache, "SPARE", 3)
    model, dice, count = endless(small_model(design)), random.Random(0), 24
    ids, chances = [5, 6, 7], []
    for _ in range(count):
        next_chances = model.trace(ids).next_logits.softmax(dim=-1)
        ids.append(int(next_chances.argmax()))
        chances.append(float(next_chances.max()))
    passes = []

    def partly_right(so_far):
        passes.append(len(so_far))
        return ids[len(so_far) :][: dice.randint(0, 5)] + dice.choices(range(5, 30), k=2)

    monkeypatch.setattr(echoes, "guess", partly_right)
    steps = list(model.generate(ids[:3], count, 0))
    assert [step.id for step in steps] == ids[3:]
    assert [step.probability for step in steps] == approx(chances, abs=1e-4)
    assert 3 < len(passes) < count / 2
