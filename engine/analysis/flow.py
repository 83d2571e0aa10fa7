"""The numbers behind the overview: a few tokens' vectors at each point of one layer."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..run import Edit, Trace
from .arithmetic import length


@dataclass(frozen=True)
class Flow:
    lanes: range  # the tokens that are drawn
    vectors: dict[str, Tensor]  # each (lanes, width)
    attention: Tensor  # (lanes, all keys), averaged over the heads that are on
    cross_attention: Tensor | None
    changes: Tensor  # (layers, lanes): how far each block moves a vector, relative to its length
    adds_positions: bool
    off: frozenset[str]  # the sublayers that are switched off in this layer


def window(count: int, around: int, most: int) -> range:
    """At most `most` tokens, ending at the chosen one where possible."""
    end = min(count, max(around + 1, most))
    return range(max(0, end - most), end)


def _mean_attention(trace: Trace, layer: int, cross: bool) -> Tensor:
    weights = trace.attention(layer, cross)
    part, head = ("cross_attention", "cross_head") if cross else ("attention", "head")
    off = trace.edits | trace.model.without
    on = [n for n in range(len(weights)) if Edit(head, layer, n, trace.is_encoder) not in off]
    if not on or trace.is_off(part, layer):
        return torch.zeros_like(weights[0])
    return weights[on].mean(dim=0)


def flow(trace: Trace, layer: int, lanes: range) -> Flow:
    shown = slice(lanes.start, lanes.stop)
    vectors = {
        "embedding": trace.hidden(0),
        "attention": trace[f"{layer}.attention.output"],
        "neurons": trace[f"{layer}.feed_forward.activated"],
        "stream": trace.hidden(layer + 1),
        "final": trace["final"],
    }
    for name in ("queries", "keys", "values"):
        vectors[name] = trace.per_head(layer, name).transpose(0, 1).flatten(1)
    streams = torch.stack([trace.hidden(depth)[shown] for depth in range(trace.n_layers + 1)])
    sizes = torch.maximum(length(streams[1:]), length(streams[:-1])).clamp(min=1e-12)
    return Flow(
        lanes,
        {name: rows[shown].clone() for name, rows in vectors.items()},
        _mean_attention(trace, layer, False)[shown],
        _mean_attention(trace, layer, True)[shown] if trace.encoder else None,
        length(streams.diff(dim=0)) / sizes,
        "embedding.positions" in trace,
        frozenset(name for name in trace.sublayers if trace.is_off(name, layer)),
    )
