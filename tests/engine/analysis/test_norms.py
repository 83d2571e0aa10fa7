import numpy as np
import pytest
import torch
from torch import nn

from engine.analysis import deep_stack, norms
from tests.engine.analysis.plain import Plain, assert_near, traced


def reaching(trace, layer=1):
    return Plain(trace).seen[layer, "feed_forward"]["before_norm"].detach()


@pytest.mark.parametrize(("design", "kind"), [("paper", nn.LayerNorm), ("rotary", nn.RMSNorm)])
def test_a_norms_steps(design, kind):
    trace = traced(design)
    x, steps = reaching(trace), norms.norm_steps(trace, 1, "feed_forward")
    theirs, ours = kind(32, 1e-5, dtype=torch.float64), norms.norm_part(trace, 1, "feed_forward")
    assert_near(steps["normalised"], theirs(x))
    assert_near(steps["stretched"], theirs(x) * ours.gamma)
    assert_near(steps["after_norm"], theirs(x) * ours.gamma + (ours.beta if "mean" in steps else 0))
    spread = x.numpy().var(axis=1) if design == "paper" else (x.numpy() ** 2).mean(axis=1)
    assert_near(steps["variance"][:, 0], spread)
    assert list(norms.norm_steps(traced(design, "norm.1"), 1, "attention")) == [
        "before_norm",
        "after_norm",
    ]


def test_spreads():
    trace = traced("pre-norm", text="a cat")
    x = np.stack([reaching(trace, layer) for layer in range(3)])
    assert_near(norms.mean_and_spread(torch.tensor(x))[0], x.mean(axis=-1))
    assert_near(norms.root_mean_square(torch.tensor(x)), np.sqrt((x * x).mean(axis=-1)))
    first, rest = norms.first_and_rest(norms.spread_by_depth(trace, "feed_forward"))
    assert_near(first, x[:, 0].std(axis=-1))
    assert_near(rest, np.median(x[:, 1:].std(axis=-1), axis=1))


def test_company_moves_batch_norm_and_not_layer_norm():
    trace, other = traced("paper"), traced("paper", text="a dog")
    own, batch_norm = reaching(trace), nn.BatchNorm1d(32, affine=False, dtype=torch.float64)
    joined = torch.cat([own, reaching(other), torch.zeros(2, 32)])
    moved = norms.normalised_in_company(trace, other, 2, 1, "feed_forward")
    assert_near(moved["batch"], (batch_norm(joined)[:24] - batch_norm(own)).norm(dim=1))
    assert not moved["layer"].any()


@pytest.mark.parametrize(
    ("design", "deep"), [("pre-norm", False), ("translator", False), ("paper", True)]
)
def test_growth_with_and_without_norms(design, deep):
    trace = traced(design, ["norm.1", "head.0.0"], text="a cats")
    measured, others = (deep_stack.deep_stack(trace), []) if deep else (trace, ["head.0.0"])
    for ours, off in zip(norms.growth(trace, deep), (others, [*others, "norm"]), strict=True):
        lengths = torch.stack(Plain(measured, off).streams).detach().norm(dim=-1)
        depths = slice(8)  # deeper, with no norms, rounding decides where attention goes
        assert_near(ours[depths], np.median(lengths, axis=1)[depths], 1e-3)


def test_the_last_finite_size():
    assert norms.last_finite(torch.tensor([1, 5, torch.inf, 2, torch.nan])) == (1, 5)


@pytest.mark.parametrize("factor", [1e-3, 10])
def test_a_norm_undoes_scaling_until_epsilon_matters(factor):
    trace, name = traced("paper"), "stack.blocks.1.feed_forward_norm"
    usual, scaled = (Plain(trace).norm(reaching(trace)[4] * n, name) for n in (1, factor))
    found = norms.change_when_scaled(trace, 1, "feed_forward", 4, factor)
    assert_near(found, (scaled - usual).norm() / usual.norm())
    without = norms.change_when_scaled(traced("paper", "norm"), 1, "feed_forward", 4, factor)
    assert_near(without, abs(factor - 1))
