"""Where a pass with parts switched off runs out of range."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import NumbersOverflowedError
from ..language_model import Model
from ..run.edits import Edit
from ..run.trace import Trace

LARGEST_SQUARABLE = torch.finfo(torch.float32).max ** 0.5


def trace_regardless(
    model: Model,
    ids: Sequence[int],
    edits: frozenset[Edit],
    output: Sequence[int] | None,
    reuse: Trace | None = None,
) -> Trace:
    """As `Model.trace`, but a pass that overflows is given too."""
    try:
        return model.trace(ids, edits, output=output, reuse=reuse)
    except NumbersOverflowedError as error:
        if error.trace is None:  # a translator that can't write its first word
            return trace_regardless(model, ids, edits, [])
        overflowed: Trace = error.trace
        return overflowed


@dataclass(frozen=True)
class Overflow:
    in_encoder: bool
    layer: int
    largest: Tensor  # the largest number that enters each block, up to that one

    def spares(self, in_encoder: bool, layer: int) -> bool:
        """Does that layer run before the overflow? The encoder runs before the decoder."""
        return layer < self.layer if in_encoder == self.in_encoder else in_encoder


def _fits(vectors: Tensor) -> bool:
    return bool(vectors.square().sum().isfinite())


def find(trace: Trace) -> Overflow | None:
    """The first block whose result is too large to square, as every later step would."""
    if _fits(trace["final"]):
        return None
    stack = trace.encoder if trace.encoder and not _fits(trace.encoder["final"]) else trace
    broken = (n for n in range(stack.n_layers) if not _fits(stack.hidden(n + 1)))
    layer = next(broken, stack.n_layers - 1)
    largest = torch.stack([stack.hidden(depth).abs().max() for depth in range(layer + 1)])
    return Overflow(stack.is_encoder, layer, largest)
