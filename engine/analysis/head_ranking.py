"""Which heads a prediction can least do without, found by switching each off in turn.

They need not be those that found the answer: every head depends on the early ones, and a head
that is removed may have a backup.
"""

import torch
from torch import Tensor

from .. import run
from ..run import Edit, Trace
from ..run.reruns import TOKENS_AT_ONCE

Group = tuple[int, range]  # a layer, and some of its heads


def groups(trace: Trace) -> list[Group]:
    """Every head in order, in groups that are quick to compute."""
    heads, size = range(trace.model.config.n_heads), max(1, TOKENS_AT_ONCE // len(trace))
    return [
        (layer, heads[at : at + size]) for layer in range(trace.n_layers) for at in heads[::size]
    ]


def chances_without(trace: Trace, position: int, cross: bool, group: Group) -> Tensor:
    """For each head of the group, the top token's probability with that one head off."""
    (layer, heads), part = group, "cross_head" if cross else "head"
    each = [Edit(part, layer, head) for head in heads]
    chances = run.scores(trace, each, at=position).softmax(dim=-1)
    return chances[:, trace.logits_at(position).argmax()].clone()  # a view would keep every column


def strongest(effects: Tensor, count: int) -> list[tuple[int, int, float]]:
    """The (layer, head, value) of the largest values in a (layers, heads) table, by size."""
    order = effects.abs().flatten().topk(min(count, effects.numel())).indices.tolist()
    heads = effects.size(1)
    return [(at // heads, at % heads, float(effects.flatten()[at])) for at in order]


def changes(trace: Trace, by_group: list[Tensor], before: float) -> Tensor:
    """(layers, heads), in percentage points."""
    return (torch.cat(by_group).view(trace.n_layers, -1) - before) * 100


def count_below(effects: Tensor, size: float) -> int:
    return int((effects.abs() < size).sum())
