"""The residual stream: what each sublayer adds, what it would predict, how gradients cross it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import run
from ..run import Edit, Trace
from .arithmetic import length
from .deep_stack import deep_stack

_POINTS = ("stream_in", "input", "output", "sum", "stream_out")


def wiring(trace: Trace, layer: int, token: int, norm_first: bool) -> dict[str, Tensor]:
    """One token's vector at each point of a block, with its norms placed as asked."""
    names = [f"{layer}.{sublayer}.{point}" for sublayer in trace.sublayers for point in _POINTS]
    is_as_built = trace.block(layer).norm_first == norm_first
    found = trace if is_as_built else run.with_norms_moved(trace, layer, names)
    return {name.partition(".")[2]: found[name][token].clone() for name in names}


def expert_shares(trace: Trace, layer: int, token: int) -> Tensor | None:
    """Each expert's share of a token, if the block has experts."""
    name = f"{layer}.feed_forward.router_shares"
    return trace[name][token] if name in trace else None


def contributions(trace: Trace, token: int) -> dict[str, Tensor]:
    """By layer: the length of each sublayer's update, and of the stream that enters the block."""
    names = {name: f"{name}.output" for name in trace.sublayers} | {"stream": "attention.stream_in"}
    layers = range(trace.n_layers)
    return {
        part: length(torch.stack([trace[f"{layer}.{name}"][token] for layer in layers]))
        for part, name in names.items()
    }


@dataclass(frozen=True)
class Lens:
    """Each is (depth, token), from the embeddings to the last block."""

    ids: Tensor  # the best guess
    chances: Tensor  # its probability


def logit_lens(trace: Trace, tokens: range) -> Lens:
    """Skip the remaining blocks, and read each depth's stream as if it were the last."""
    rows: list[tuple[Tensor, Tensor]] = []
    streams = [
        trace.hidden(depth)[tokens.start : tokens.stop] for depth in range(trace.n_layers + 1)
    ]
    for some in torch.stack(streams).split(max(1, 64 // len(tokens))):
        best = trace.logits_if_last(some).softmax(dim=-1).max(dim=-1)
        rows.append((best.indices, best.values))
    return Lens(*(torch.cat(parts) for parts in zip(*rows, strict=True)))


def chances_by_depth(trace: Trace, position: int) -> Tensor:
    """(depth, answer): the whole lens at one token."""
    streams = [trace.hidden(depth)[position] for depth in range(trace.n_layers + 1)]
    return trace.logits_if_last(torch.stack(streams)).softmax(dim=-1)


def settles_at(best: Sequence[int]) -> int:
    """The depth from which the best guess no longer changes."""
    return max((depth + 1 for depth, id_ in enumerate(best) if id_ != best[-1]), default=0)


def gradient_sizes(trace: Trace, position: int, deep: bool) -> tuple[Tensor, Tensor]:
    """The loss's gradient at the input of each block, with and without residual connections.

    The loss is the cross-entropy of the trace's own top guess.
    """
    trace = deep_stack(trace, for_gradients=True) if deep else trace
    target = trace.logits_at(position).argmax()
    inputs = [f"{layer}.attention.stream_in" for layer in range(trace.n_layers)]

    def loss(logits: Tensor) -> Tensor:
        return -logits.log_softmax(dim=-1)[:, target]

    def sizes(off: frozenset[Edit]) -> Tensor:
        found = run.gradients(trace, loss, inputs, at=position, off=off, frugal=True)
        return torch.stack([length(gradient.flatten()) for gradient in found.values()])

    others = frozenset(edit for edit in trace.edits if edit.part != "residual")
    return sizes(others), sizes(others | {Edit("residual")})


def first_over_last(sizes: Tensor) -> float:
    return float(sizes[0] / sizes[-1])


def steadier_by(ratio: float, other: float) -> float:
    """How many times nearer to 1 `ratio` is than `other`, on a scale where ½ is as far as 2."""
    own, others = torch.tensor([ratio, other], dtype=torch.float64).log().abs()
    return float((others - own).exp())
