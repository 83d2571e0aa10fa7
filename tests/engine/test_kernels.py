"""Each tuned product equals its plain twin."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from engine import kernels
from engine.run.sampling import seeded


@pytest.fixture(params=[1, 2, 7])
def threads(request):
    usual = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(usual)


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("huge_pages", [False, True])
@pytest.mark.parametrize("rows", [(1,), (1, 1), (1, 9), (3, 1), (2, 30), (2, 70)])
def test_arranged_layers_compute_what_plain_ones_do(
    rows, huge_pages, by_column, threads, monkeypatch
):
    monkeypatch.setattr(kernels, "BY_COLUMN", by_column)
    monkeypatch.setattr(kernels, "SMALLEST_IN_HUGE_PAGES", 0 if huge_pages else 2**40)
    generator = seeded(0)
    network = nn.ModuleList([kernels.Linear(333, 700), kernels.Linear(700, 257, bias=False)])
    for parameter in network.requires_grad_(False).parameters():
        parameter.normal_(generator=generator)
    plain = copy.deepcopy(network)
    kernels.arrange_for_inference(network)
    for layer, twin in zip(network, plain, strict=True):
        x = torch.randn(*rows, 2 * twin.in_features, generator=generator)[..., ::2]
        with torch.inference_mode():
            torch.testing.assert_close(
                layer(x), F.linear(x, twin.weight, twin.bias), atol=2e-4, rtol=0
            )
        assert layer.weight.equal(twin.weight)


def test_one_draw_is_torchs_own_so_a_seed_keeps_its_text():
    for seed in (0, 1, 0, 2**63):  # the second 0 meets remembered dice
        ours, theirs, dice = seeded(seed), seeded(seed), seeded(5)
        for size in (3, 50, 50_257) * 8:
            chances = torch.randn(size, generator=dice).clamp(min=0) + torch.eye(1, size)[0]
            drawn = torch.multinomial(chances, 1, replacement=True, generator=theirs)
            assert kernels.one_draw(chances, ours) == drawn
        assert ours.get_state().equal(theirs.get_state())
