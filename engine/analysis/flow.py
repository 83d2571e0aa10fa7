"""Who reads from whom, block by block: the numbers behind the picture of the whole model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from ..run.trace import Trace
from .arithmetic import length, widened
from .direct_effect import heads_on

NEARLY_EMPTY = 0.4  # of the length of a head's median value


def window(count: int, around: int, most: int) -> range:
    """At most `most` tokens, ending at the chosen one where possible."""
    end = min(count, max(around + 1, most))
    return range(max(0, end - most), end)


def slots(count: int, wanted: Iterable[int], most: int) -> list[range]:
    """Each token that there is room for, the most wanted first, and the stretches between them."""

    def around(kept: set[int]) -> list[range]:
        edges = sorted({0, count, *kept, *(at + 1 for at in kept)})
        return [range(start, stop) for start, stop in pairwise(edges)]

    kept: set[int] = set()
    for at in wanted:
        if at < count and len(around(kept | {at})) <= most:
            kept.add(at)
    return around(kept)


def lane_ids(trace: Trace) -> list[int]:
    """Every token has a lane. A source text's come first, and then those of what is written."""
    return [*trace.encoder.ids, *trace.ids] if trace.encoder else trace.ids


@dataclass(frozen=True)
class Flow:
    lanes: Sequence[int]
    vectors: Tensor  # (lanes, d_model), as they enter the first block
    takes: Tensor  # (blocks, lanes, all lanes): the part of what a lane takes in that each gives


def is_nearly_empty(values: Tensor) -> Tensor:
    """(..., tokens). A head with nothing to read parks its attention on such a value."""
    return _is_slight(length(values))


def _is_slight(sizes: Tensor) -> Tensor:
    return sizes < NEARLY_EMPTY * sizes.median(dim=-1, keepdim=True).values


def _takes(trace: Trace, rows: list[int], cross: bool = False) -> Tensor:
    """(2, blocks, rows, tokens): the squared length of share × value over all heads, and the same
    without what is parked."""
    layers = range(trace.n_layers)
    lengths = torch.stack([length(trace.per_head(at, "values", cross)) for at in layers])
    sizes = lengths * torch.stack([heads_on(trace, at, cross) for at in layers])[..., None]
    sizes = widened(torch.stack([sizes, sizes * ~_is_slight(lengths)]))
    shares = widened(torch.stack([trace.attention(at, cross)[:, rows] for at in layers]))
    return (shares * sizes[..., None, :]).square().sum(dim=2)


@torch.no_grad()
def flow(trace: Trace, lanes: Sequence[int]) -> Flow:
    """`lanes` are in rising order. An encoder's blocks come before its decoder's."""
    source = trace.encoder
    first = len(source) if source else 0
    read, own = [at for at in lanes if at < first], [at - first for at in lanes if at >= first]
    taken, vectors = _takes(trace, own), [trace.hidden(0)[own]]
    if source:
        vectors.insert(0, source.hidden(0)[read])
        reading = F.pad(_takes(source, read), (0, len(trace), 0, len(own)))
        writing = torch.cat([_takes(trace, own, cross=True), taken], dim=-1)
        taken = torch.cat([reading, F.pad(writing, (0, 0, len(read), 0))], dim=1)
    everything, unparked = taken
    takes = (unparked / everything.sum(dim=-1, keepdim=True)).nan_to_num(0).float()
    return Flow(lanes, torch.cat(vectors), takes)
