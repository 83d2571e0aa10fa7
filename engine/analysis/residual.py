"""The residual stream: what each sublayer adds, what it would predict, how gradients cross it."""

import copy
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..run.edits import Edit
from ..run.trace import Trace
from .arithmetic import length
from .deep_stack import deep_stack
from .rerun import probe_for

_POINTS = (".stream_in", ".input", ".output", ".sum", ".stream_out")


@torch.inference_mode()
def wiring(trace: Trace, layer: int, token: int, norm_first: bool) -> dict[str, Tensor]:
    """One token's vector at each point of a block, with its norms placed as asked."""
    block, prefix = copy.copy(trace.block(layer)), f"{trace.prefix}{layer}."
    if block.norm_first == norm_first:
        own = (name for name in trace.names if name.startswith(f"{layer}."))
        recorded = {trace.prefix + name: trace[name] for name in own if name.endswith(_POINTS)}
    else:
        block.norm_first, probe = norm_first, trace.probe(layer, steps=True)
        block(trace.hidden(layer)[None], *trace.contexts(), probe)
        recorded = {name: x[0] for name, x in probe.recorded.items() if name.endswith(_POINTS)}
    return {name.removeprefix(prefix): x[token].clone() for name, x in recorded.items()}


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


@torch.inference_mode()
def logit_lens(trace: Trace, tokens: range) -> Lens:
    """Skip the remaining blocks, and read each depth's stream as if it were the last."""
    rows: list[tuple[Tensor, Tensor]] = []
    streams = [
        trace.hidden(depth)[tokens.start : tokens.stop] for depth in range(trace.n_layers + 1)
    ]
    for some in torch.stack(streams).split(max(1, 64 // len(tokens))):
        chances = trace.model.logits(trace.stack.finish(some, trace.probe("final"))).softmax(dim=-1)
        best = chances.max(dim=-1)
        rows.append((best.indices, best.values))
    return Lens(*(torch.cat(parts) for parts in zip(*rows, strict=True)))


def settles_at(lens: Lens, column: int) -> int:
    """The depth from which the best guess no longer changes."""
    differs = (lens.ids[:, column] != lens.ids[-1, column]).nonzero()
    return int(differs.max()) + 1 if len(differs) else 0


def gradient_sizes(trace: Trace, position: int, deep: bool) -> tuple[Tensor, Tensor]:
    """The loss's gradient at the input of each block, with and without residual connections.

    The loss is the cross-entropy of the trace's own top guess.
    """
    trace = deep_stack(trace, for_gradients=True) if deep else trace
    target = trace.logits_at(position).argmax()[None]
    own, cross = trace.contexts()
    if cross is not None and cross.memory is not None:
        cross = type(cross)(cross.visible, memory=cross.memory.clone())

    def sizes(edits: frozenset[Edit]) -> Tensor:
        probe = probe_for(trace, edits)
        streams = [trace.hidden(0)[None]]
        with torch.no_grad():
            for layer, block in enumerate(trace.stack.blocks):
                if edits == trace.edits:
                    streams.append(trace.hidden(layer + 1)[None])
                else:
                    streams.append(block(streams[-1], own, cross, probe.at(layer)))
        # Each block is run again on the way back, so only one block's steps are held at a time.
        lengths = []
        with torch.enable_grad():
            x = streams.pop().clone().requires_grad_()
            final = trace.stack.finish(x[:, position], probe.at("final"))
            loss = F.cross_entropy(trace.model.network.logits(final), target)
            (gradient,) = torch.autograd.grad(loss, x)
            for layer in reversed(range(trace.n_layers)):
                x = streams.pop().clone().requires_grad_()
                output = trace.block(layer)(x, own, cross, probe.at(layer))
                # Given a gradient to start from, torch would import its symbolic algebra.
                (gradient,) = torch.autograd.grad((output * gradient).sum(), x)
                lengths.append(length(gradient.flatten()))
        return torch.stack(lengths[::-1])

    others = frozenset(edit for edit in trace.edits if edit.part != "residual")
    return sizes(others), sizes(others | {Edit("residual")})


def first_over_last(sizes: Tensor) -> float:
    return float(sizes[0] / sizes[-1])


def steadier_by(ratio: float, other: float) -> float:
    """How many times nearer to 1 `ratio` is than `other`, on a scale where ½ is as far as 2."""
    own, others = torch.tensor([ratio, other], dtype=torch.float64).log().abs()
    return float((others - own).exp())
