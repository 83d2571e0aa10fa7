"""The matrices that an adapter can change, as the model's publishers name and store them."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..checkpoints.families import FAMILIES
from ..errors import InputError
from ..kernels import Linear
from ..language_model import Model
from ..run import Edit

_ATTENTION = [f"attention.{name}" for name in ("query", "key", "value", "output")]
_FEED_FORWARD = [f"feed_forward.{name}" for name in ("expand", "gated", "compress")]


class Site(NamedTuple):
    name: str  # in `transformers`, or ours for a model that it doesn't have
    block: int
    layers: tuple[str, ...]  # ours. GPT-2 stores three of them as one matrix
    inputs: int
    outputs: int
    family: str
    n_heads: int


def why_not(model: Model) -> str | None:
    """Why it can't be taught a reply, if it can't."""
    if model.objective != "next":
        return f"{model.name} doesn't continue a text, so it can't be taught what to say next."
    if not model.config.causal or Edit("mask") in model.without:
        return f"{model.name} has no causal mask, so it would simply read each reply."
    if model.config.positions == "relative":
        return f"{model.name} has relative positions, which fine-tuning doesn't support."
    return None


def _candidates(model: Model, block: int) -> Iterator[tuple[str, list[str]]]:
    ours = _ATTENTION + _FEED_FORWARD
    if model.config.n_experts:  # they read their matrices directly, a few rows at a time
        ours = _ATTENTION[:3] if model.family else _ATTENTION  # Granite's output is rescaled
    inside = f"stack.blocks.{block}."
    if not (family := FAMILIES.get(model.family)):
        yield from ((inside + name, [inside + name]) for name in ours)
        return
    for theirs, names in family.block.items():
        parts = [names] if isinstance(names, str) else names
        if parts[0] in ours:
            name = f"{family.prefix}.{family.block_prefix}.{block}.{theirs}"
            yield name, [inside + part for part in parts]


def sites_of(model: Model) -> list[Site]:
    if problem := why_not(model):
        raise InputError(problem)
    found, modules = [], dict(model.network.named_modules())
    for block in range(model.config.n_layers):
        for name, names in _candidates(model, block):
            layers = [modules.get(each) for each in names]
            if any(hasattr(layer, "frozen") for layer in layers):
                raise InputError(f"This is {model.name} already. Start from the model without it.")
            # Not one that is absent, or that goes on to normalise its result.
            if plain := [layer for layer in layers if type(layer) is Linear]:
                sizes = plain[0].in_features, sum(layer.out_features for layer in plain)
                stored = model.family, model.config.n_heads
                found.append(Site(name, block, tuple(names), *sizes, *stored))
    return found


def stored_rows(site: Site) -> Tensor:
    """Which stored row each of ours is. The family's own loader is given a column of numbers."""
    numbers = torch.arange(site.outputs)
    if not (family := FAMILIES.get(site.family)):
        return numbers
    stored = numbers[None] if family.transposed else numbers[:, None]
    settings = {"num_attention_heads": site.n_heads}
    parts = family.rename(f"{site.name}.weight", stored, settings, False)
    return torch.cat([part for _, part in parts])[:, 0]
