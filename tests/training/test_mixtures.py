"""Training a mixture of experts, and the other designs that only a recipe can choose."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from engine import InputError
from engine.checkpoints.native import from_bytes, to_bytes
from engine.run.probing import probe_for
from engine.run.sampling import seeded
from engine.training import balance
from engine.training.loop import Trainer, memory_needed
from engine.training.recipes import FAST, PAPER
from tests.engine.small_models import small_model


def routed(trainer, batch):
    config = trainer.network.config
    probe = probe_for(config, (), keep=balance.router_tensors(config))
    trainer.final_vectors(batch, probe)
    return probe


def test_unevenness_is_1_for_an_even_load_and_counts_no_padding():
    def of(*chosen, counted=(True,) * 4):
        shares = torch.eye(4)[list(chosen)]
        return float(balance.unevenness(50 * shares, shares, torch.tensor(counted)))

    assert of(0, 1, 2, 3) == pytest.approx(1)
    assert of(2, 2, 2, 2) == pytest.approx(4)
    assert of(0, 1, 1, 1) == pytest.approx(4 * (0.25**2 + 0.75**2))
    assert of(0, 1, 1, 1, counted=(True, True, False, False)) == pytest.approx(2)


def test_balancing_keeps_experts_in_use(trained, small, data):
    def least_load(**changes):
        trainer = trained(data, small(n_experts=8, steps=60, **changes))
        shares = routed(trainer, data.held_out).plan.recorded["0.feed_forward.router_shares"]
        return float((shares != 0).float().mean(dim=(0, 1)).min())

    assert least_load(balancing=0.0) < 0.1 < least_load()  # 0.25 would be even


@pytest.mark.parametrize("objective", ["next", "translate"])
def test_balancing_is_in_the_gradient_but_not_in_the_loss(small, datasets, objective):
    data = datasets[objective]
    recipe = small(n_experts=4, zero_outputs=False, balancing=3.0)
    ours, plain = Trainer(data, recipe), Trainer(data, recipe)
    batch, config = data.batch(4, seeded(0)), plain.network.config
    probe = probe_for(config, (), keep=balance.router_tensors(config))
    loss = F.cross_entropy(plain.logits(batch, probe).flatten(0, 1), batch.targets.flatten())
    pad = data.tokenizer.roles.get("pad", -1)
    (loss + 3 * balance.imbalance(config, probe, batch, pad)).backward()

    reported = ours.learn(batch, 0.0).sum() / (batch.targets >= 0).sum()
    torch.testing.assert_close(reported, loss.detach())
    for a, b in zip(ours.network.parameters(), plain.network.parameters(), strict=True):
        torch.testing.assert_close(a.grad, b.grad, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("objective", "base", "design"),
    [
        ("next", PAPER, {"n_experts": 3, "experts_used": 1, "warm_up": 2}),
        ("masked", FAST, {"n_experts": 4, "positions": "relative"}),
        ("next", FAST, {"positions": "relative"}),
        ("translate", FAST, {"n_experts": 4, "experts_used": 4, "positions": "relative"}),
    ],
)
def test_it_learns_and_its_checkpoint_opens(trained, small, datasets, objective, base, design):
    data, recipe = datasets[objective], small(base, **design)
    before, trainer = Trainer(data, recipe), trained(data, replace(recipe, weight_decay=0.0))
    assert trainer.score().loss < before.score().loss - 0.2
    new = dict(before.network.named_parameters())
    learned = [name for name in new if "router" in name or "distance_bias" in name]
    assert learned and not any(new[it].equal(trainer.network.get_parameter(it)) for it in learned)

    model = from_bytes(to_bytes(trainer.snapshot()), "saved")
    assert model.config == trainer.network.config
    assert Trainer(data, FAST, start=model).score().loss == pytest.approx(trainer.score().loss)
    assert model.trace(data.example).next_logits.isfinite().all()


def test_the_memory_estimate_covers_what_a_mixture_keeps(small, data):
    recipe, kept = small(n_experts=32, n_layers=2, batch_tokens=1024), {}
    trainer = Trainer(data, recipe)

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        trainer.step(0)
    assert 1 < memory_needed(trainer.network.config, 1024) / sum(kept.values()) < 3


def test_a_checkpoint_with_too_many_experts_is_refused():
    with pytest.raises(InputError, match="has 65 experts, and the limit is 64"):
        from_bytes(to_bytes(small_model("experts", n_experts=65, d_ff=65)), "crowd")
