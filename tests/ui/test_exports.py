"""A CSV holds a figure's own numbers, however they are drawn."""

import math

import pytest
import torch

from engine.figures import next_token, positions


def test_each_wave_is_exported_under_its_dimension_without_its_lanes_shift():
    table = positions.waves(64, 48, 10_000, (0, 0)).table()
    wave = [(x, y) for name, x, _, y, *_ in table if name == "dimension 16"]
    assert len(wave) == 200
    assert all(y == pytest.approx(math.sin(x / 10), abs=1e-5) for x, y in wave)


def test_every_draw_is_exported_though_the_rest_has_no_bar():
    plot = next_token.draws(["a", "b"], [5, 6, 989], torch.tensor([0.01, 0.01, 0.98]))
    drawn = {label: count for name, _, label, count, *_ in plot.table() if name == "drawn"}
    assert drawn == {"a": 5, "b": 6, "all the others": 989} and len(plot.data[1]["y"]) == 2
