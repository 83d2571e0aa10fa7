"""What fine-tuning changed in a model, and what a prompt can do with no training at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from statistics import geometric_mean
from typing import cast

import torch
from torch import Tensor

from ..errors import InputError
from ..gpu_lock import takes_turns
from ..kernels import Linear
from ..language_model import Model
from ..run import Trace, shared_length
from ..run.branching import Branches, Scored
from . import direct_effect

Chances = list[float]  # of a text's tokens, each given those before it


@takes_turns
@torch.no_grad()
def chances(model: Model, texts: Sequence[Scored]) -> list[Chances]:
    """Of each text's scored tokens. What the texts share is read once."""
    return [each.double().exp().tolist() for each in Branches(model, texts, 0).log_chances(model)]


def all_of(each: Chances) -> float:
    """The chance of writing every one of those tokens, one after another."""
    return prod(each)


def typical(each: Chances) -> float:
    """The one chance that, given to every token, would make the whole text as likely."""
    return geometric_mean(each) if all(each) else 0.0


def widest_gaps(before: Chances, after: Chances) -> list[int]:
    """Every place, from the one where the two differ most."""
    return sorted(range(len(after)), key=lambda at: -abs(after[at] - before[at]))


@takes_turns
@torch.no_grad()
def squares(before: Model, after: Model, layer: int) -> tuple[float, float]:
    """Summed over one block's matrices: of the changes to their weights, and of the weights."""
    old, new = (model.network.stack.blocks[layer] for model in (before, after))
    changes = sizes = 0.0
    for name, part in old.named_modules():
        if isinstance(part, Linear):
            was, now = part.weight, cast(Linear, new.get_submodule(name)).weight
            changes += float((now - was).square().sum())
            sizes += float(was.square().sum())
    return changes, sizes


def relative_change(blocks: Sequence[tuple[float, float]]) -> float:
    """A typical change to a weight, as a share of a typical weight."""
    changes, sizes = map(sum, zip(*blocks, strict=True))
    return float((changes / sizes) ** 0.5)


def with_answer(model: Model, prompt: str, answer: str, limit: int | None = None) -> Scored:
    """The answer is cut into tokens where it stands: after the prompt and a space."""
    before, whole = model.encode(prompt, limit), model.encode(f"{prompt} {answer}", limit)
    start = shared_length(before, whole)
    if not 0 < start < len(whole):
        raise InputError(f"{model.name} finds no token of its own in the answer “{answer[:40]}”.")
    return Scored(tuple(whole), start)


@dataclass(frozen=True)
class Finding:
    """The head whose reading of a fact adds most to the score of that fact's first token."""

    layer: int
    head: int
    shares: list[float]  # of the last token's attention
    on_fact: float  # the part of them that goes to the fact
    effect: float


def finding(trace: Trace, fact: range, target: int) -> Finding:
    last = len(trace) - 1
    toward = direct_effect.directions(trace, last, target)
    readings: Tensor = direct_effect.of_readings(trace, last, toward, cross=False)
    effects = readings[..., fact.start : fact.stop].sum(dim=-1)
    layer, head = divmod(int(effects.argmax()), effects.size(1))
    shares = trace.attention(layer, last=1)[head, 0].tolist()
    on_fact = sum(shares[fact.start : fact.stop])
    return Finding(layer, head, shares, on_fact, float(effects.max()))
