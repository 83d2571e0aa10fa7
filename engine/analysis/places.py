"""What tells a model each token's place."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..language_model import Model
from ..model import Config, Stack
from ..model.positions import angles
from ..run import Trace


def patterns(model: Model, count: int) -> Tensor:
    """(places, d_model): what a model that adds position vectors adds."""
    return model.network.embedding.position_vectors(torch.arange(count))


def degrees(model: Model, count: int) -> Tensor:
    """(places, pairs): how far rotary positions turn each pair of a query or key, fastest first."""
    return turning(model.config, torch.arange(count)).rad2deg()


def turning(config: Config, places: Tensor) -> Tensor:
    """The same in radians, for any places."""
    return angles(places, config.turned_width, config.position_base, config.rotary_slowing)


class FullTurns(NamedTuple):
    """For each pair, how many places it takes to turn once round."""

    plain: Tensor
    slowed: Tensor

    @property
    def n_slowed(self) -> int:
        return int((self.slowed > self.plain * 1.0001).sum())


def full_turns(config: Config) -> FullTurns:
    designs = replace(config, rotary_slowing=None), config
    return FullTurns(*(2 * math.pi / turning(each, torch.ones(1))[0] for each in designs))


def by_distance(stack: Stack, ahead: Tensor) -> Tensor:
    """(heads, ...): what relative positions add to the score of a key that is so far ahead."""
    bias = stack.distance_bias
    return bias.table[bias.groups(ahead)].movedim(-1, 0)


def distance_grid(trace: Trace, head: int) -> Tensor:
    """(queries, keys) for a trace's own tokens, with NaN where a key is hidden."""
    place = torch.arange(len(trace))
    grid = by_distance(trace.stack, place - place[:, None])[head]
    return grid.masked_fill(~trace.visible(), math.nan)


def distances(stack: Stack) -> range:
    """Those that it can look over, up to the point from which all are alike."""
    reach = min(stack.config.context - 1, stack.config.farthest_distance)
    return range(-reach, 1 if stack.causal else reach + 1)


def shared_from(stack: Stack) -> int:
    """The least distance that has the same number as the next one."""
    groups = stack.distance_bias.groups(-torch.arange(stack.config.farthest_distance + 2))
    return int((groups[:-1] == groups[1:]).nonzero().min())


def most_telling(vectors: Tensor, count: int) -> list[int]:
    """The dimensions that differ most from place to place, in order.

    A learned table barely uses most of its dimensions, and its first row is unlike all others.
    """
    rows = vectors[1:] if len(vectors) > 2 else vectors
    ranges = rows.amax(dim=0) - rows.amin(dim=0) if len(rows) > 1 else rows[0].abs()
    return sorted(ranges.topk(min(count, len(ranges))).indices.tolist())
