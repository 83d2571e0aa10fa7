"""Keeping a mixture's experts in use.

Left alone, a router sends ever more tokens to the experts that happened to learn first, and the
rest never learn. So training also pays a small price for an uneven load.
"""

import torch
from torch import Tensor

from ..model import Config, Probe
from .datasets import Batch


def _routers(config: Config) -> list[str]:
    stacks = {"encoder.": config.n_encoder_layers, "": config.n_layers} if config.n_experts else {}
    return [f"{stack}{n}.feed_forward." for stack, count in stacks.items() for n in range(count)]


def router_tensors(config: Config) -> list[str]:
    """What a pass must keep for `imbalance`."""
    return [f"{at}router_{step}" for at in _routers(config) for step in ("scores", "shares")]


def unevenness(scores: Tensor, shares: Tensor, counted: Tensor) -> Tensor:
    """1 for an even load, and more for a lopsided one. Both are (..., expert).

    A count has no gradient. So each expert's part of the load is multiplied by the chance that
    the router gives it, which has one: the busiest experts' scores are pushed down the most.
    """
    counted = counted[..., None]
    load = ((shares != 0) * counted).flatten(0, -2).sum(dim=0)
    chances = (scores.float().softmax(dim=-1) * counted).flatten(0, -2).sum(dim=0)
    return scores.size(-1) * (load / load.sum()) @ (chances / counted.sum())


def imbalance(config: Config, probe: Probe, batch: Batch, pad: int) -> Tensor:
    """The mean `unevenness` of the routers in the pass that `probe` watched, padding left out."""
    seen = probe.plan.recorded

    def of(at: str) -> Tensor:
        ids = batch.source if at.startswith("encoder.") else batch.inputs
        assert ids is not None
        return unevenness(seen[f"{at}router_scores"], seen[f"{at}router_shares"], ids != pad)

    return torch.stack([of(at) for at in _routers(config)]).mean()
