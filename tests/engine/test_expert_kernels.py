"""The kernel that skips unused experts, against its dense twin and against one expert at a time."""

import pytest
import torch
import torch.nn.functional as F

from engine import Replace, expert_kernels
from engine.expert_kernels import Routes
from engine.run.edits import checked
from engine.run.probing import probe_for
from tests.engine.small_models import TEXT, assert_close, small_model

ALL_BUT_ONE = [f"expert.1.{n}" for n in range(1, 6)]


def one_at_a_time(network, x, closed):
    scores = x @ network.router.weight.T
    best = sorted(set(range(6)) - closed, key=lambda n: -float(scores[n].detach()))[:2]
    total = 0 * x
    for expert, share in zip(best, scores[best].softmax(0), strict=True):
        own = slice(8 * expert, 8 * expert + 8)
        neurons = F.silu(network.expand.weight[own] @ x) * (network.gated.weight[own] @ x)
        total = total + share * (network.compress.weight[:, own] @ neurons)
    return total


@pytest.mark.parametrize("smallest", [0, 2**20], ids=["skipping", "dense"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 7)])
@pytest.mark.parametrize("off", [[], ["expert.1.2"], ALL_BUT_ONE, ["expert.1.0", *ALL_BUT_ONE]])
def test_outputs_and_gradients(monkeypatch, smallest, shape, off):
    monkeypatch.setattr(expert_kernels, "SMALLEST_SKIPPED", smallest)
    model = small_model("experts")
    network, edits = model.network.stack.blocks[1].feed_forward, checked(off, model.config)
    assert (Routes(torch.ones(1, 6), network.expand.weight).groups is None) == bool(smallest)
    x = torch.randn(*shape, 32, generator=torch.Generator().manual_seed(0), requires_grad=True)
    ours = network(x, probe_for(model.config, edits).at(1).at("feed_forward"))
    closed = {edit.head for edit in edits}
    plain = torch.stack([one_at_a_time(network, row, closed) for row in x.flatten(0, 1)])
    assert_close(ours.flatten(0, 1), plain)
    assert_close(
        *(torch.autograd.grad((y + x.view_as(y)).sin().sum(), x)[0] for y in (ours, plain))
    )


@pytest.mark.parametrize(
    "edits", [[], ["expert.1.2", "activation.2"], [Replace("1.feed_forward.activated", 0.5, 3)]]
)
def test_a_whole_trace_is_the_same_either_way(monkeypatch, edits):
    dense = small_model("experts").trace(TEXT, edits)
    monkeypatch.setattr(expert_kernels, "SMALLEST_SKIPPED", 0)
    skipping = small_model("experts").trace(TEXT, edits)
    for name in dense.names:
        assert_close(skipping[name], dense[name], 1e-4)
