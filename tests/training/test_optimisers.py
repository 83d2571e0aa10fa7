import copy
from dataclasses import replace

import pytest
import torch

from engine.checkpoints.initial_weights import untrained
from engine.run.sampling import seeded
from engine.training.optimisers import MOMENTUM, Optimiser, orthogonalised
from engine.training.recipes import FAST, PAPER, USUAL_RATES, customised, paper_peak_rate

RATE = 0.01


def changes_beside(make_oracles, recipe, data):
    """How each weight moves under our optimiser and under torch's, given the same gradients."""
    start = untrained(recipe.config(data), seeded(0))
    ours, theirs, generator = copy.deepcopy(start), copy.deepcopy(start), seeded(1)
    optimiser, oracles = Optimiser(ours, recipe), make_oracles(dict(theirs.named_parameters()))
    for _ in range(5):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn(mine.shape, generator=generator)
            other.grad = mine.grad.clone()
        optimiser.step(RATE)
        for oracle in oracles:
            oracle.step()
    together = zip(start.parameters(), ours.parameters(), theirs.parameters(), strict=True)
    return [(mine - first, other - first) for first, mine, other in together]


def groups(weights, decay):
    return [
        {"params": [w for w in weights if w.dim() == 2], "weight_decay": decay},
        {"params": [w for w in weights if w.dim() == 1], "weight_decay": 0.0},
    ]


@pytest.mark.parametrize("decay", [0.0, 0.1])
def test_adam_equals_torchs(small, data, decay):
    def oracles(weights):
        return [torch.optim.AdamW(groups(weights.values(), decay), RATE, (0.9, 0.98), 1e-9)]

    for mine, other in changes_beside(oracles, small(PAPER, weight_decay=decay), data):
        torch.testing.assert_close(mine, other)


def test_plain_descent_equals_torchs(small, data):
    def oracles(weights):
        return [torch.optim.SGD(groups(weights.values(), 0.1), RATE)]

    for mine, other in changes_beside(oracles, small(optimiser="sgd", weight_decay=0.1), data):
        torch.testing.assert_close(mine, other)


def test_muon_equals_torchs_up_to_its_bfloat16(small, data):
    def oracles(weights):
        inner = [n for n, weight in weights.items() if ".blocks." in n and weight.dim() == 2]
        matrices = [weights.pop(name) for name in inner]
        share = FAST.adam_share
        rest = groups(weights.values(), FAST.weight_decay / share)
        return [
            torch.optim.Muon(matrices, RATE, FAST.weight_decay, MOMENTUM),
            torch.optim.AdamW(rest, RATE * share, FAST.betas, FAST.eps),
        ]

    for mine, other in changes_beside(oracles, small(), data):
        assert (mine - other).norm() < 0.05 * other.norm()


def test_orthogonalising_evens_out_singular_values_and_leaves_zero_alone():
    uneven = torch.randn(3, 16, 64, generator=seeded(0)) * torch.logspace(0, -1.5, 16)[:, None]
    values = torch.linalg.svdvals(orthogonalised(uneven))
    assert 0.6 < values.min() < values.max() < 1.25
    assert not orthogonalised(torch.zeros(1, 4, 4)).any()


def test_the_papers_schedule_follows_its_formula():
    base = customised(PAPER, d_model=512, warm_up=4000)
    rates = {step: base.rate(step, step / 100_000) for step in range(1, 100_000, 31)}
    for step, rate in rates.items():
        assert rate == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5))
    assert max(rates, key=rates.get) == 4000
    assert rates[4000] == pytest.approx(6.988e-4, abs=1e-7)


def test_a_changed_recipe_gets_a_rate_that_suits_it():
    assert customised(FAST, optimiser="adam").learning_rate == USUAL_RATES["adam"]
    assert customised(PAPER, d_model=256).learning_rate == paper_peak_rate(256, PAPER.warm_up)
    assert customised(PAPER, d_model=256, learning_rate=0.5).learning_rate == 0.5
    assert customised(FAST, n_layers=3) == replace(FAST, n_layers=3)


@pytest.mark.parametrize("base", [FAST, PAPER], ids=["fast", "paper"])
@pytest.mark.parametrize("optimiser", USUAL_RATES)
def test_every_optimiser_learns_at_its_usual_rate(trained, small, data, base, optimiser):
    recipe = customised(small(base, steps=80, warm_up=10), optimiser=optimiser)
    assert trained(data, recipe).score().loss < 0.8 * data.uniform_loss
