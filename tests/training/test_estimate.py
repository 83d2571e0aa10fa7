from dataclasses import replace

import pytest
import torch

from engine.training import estimate, loop
from engine.training.recipes import FAST


@pytest.fixture
def seconds(data):
    def estimated(**changes):
        recipe = replace(FAST, **changes)
        return estimate.estimate_seconds(recipe.config(data), recipe, torch.device("cpu"))

    return estimated


def test_more_work_takes_longer(seconds):
    assert seconds(steps=3 * FAST.steps) == pytest.approx(3 * seconds())
    for more in ({"d_model": 128}, {"n_layers": 4}, {"batch_tokens": 4096}, {"dropout": 0.1}):
        assert seconds(**more) > seconds() > seconds(optimiser="adam") > 0


def test_routing_is_counted_as_well_as_the_experts(seconds):
    assert seconds(n_experts=16) > seconds(n_experts=4) > seconds()  # 4 are as wide as the usual


def test_it_measures_once_and_never_builds_the_model(seconds, monkeypatch):
    usual = seconds()
    monkeypatch.setattr(loop, "untrained", lambda *_: pytest.fail("a model was built"))
    assert seconds(d_model=2**16, n_layers=96) > 1000 * usual
