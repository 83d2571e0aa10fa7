"""Cutting many passes into parts that are each quick, so that a page can draw or stop between."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from torch import Tensor

from ...run import Trace

T = TypeVar("T")
PART = 22e9  # multiplications: about as many as 256 tokens take in GPT-2
TOKEN_OVERHEAD, SHARE = (
    100_000,
    500,
)  # as multiplications: a token in a block, and one attention share


@dataclass(frozen=True)
class Sweep(Generic[T]):
    """`work(*arguments, part)` for each of `parts`. `result` takes those that are done, by part."""

    work: Callable[..., Tensor]
    arguments: tuple[object, ...]
    parts: Sequence[Hashable]
    result: Callable[[dict[Any, Tensor]], T]

    def whole(self) -> T:
        return self.result({part: self.work(*self.arguments, part) for part in self.parts})


def cost(trace: Trace, first_token: int, position: int, first_layer: int = 0) -> float:
    """Roughly how many multiplications it takes to run a trace again from there."""
    config = trace.model.config
    each = config.d_model * (4 * config.d_model + (3 if config.gated else 2) * config.d_ff)
    each += TOKEN_OVERHEAD + SHARE * config.n_heads * len(trace)  # all there is to a narrow model
    if trace.encoder:
        layers, tokens = trace.n_layers + config.n_encoder_layers, len(trace) + len(trace.encoder)
        return each * layers * tokens
    tokens = position + 1 - first_token if trace.causal else len(trace)
    return each * (trace.n_layers - first_layer) * tokens


def in_parts(items: Iterable[T], cost_of: Callable[[T], float]) -> list[tuple[T, ...]]:
    parts: list[list[T]] = []
    spent = PART
    for item in items:
        spent += cost_of(item)
        if spent > PART:
            parts.append([])
            spent = cost_of(item)
        parts[-1].append(item)
    return [*map(tuple, parts)]


def is_in_order(trace: Trace) -> bool:
    """Does a change to a lane leave all those before it as they were?"""
    return trace.causal and not trace.encoder


def reach(trace: Trace, position: int) -> int:
    """How many of a trace's own tokens can affect the prediction at `position`."""
    return position + 1 if trace.causal else len(trace)


def lane_count(trace: Trace, position: int) -> int:
    """The same, after those of a source text. `flow.lane_ids` lists them."""
    return len(trace.encoder or ()) + reach(trace, position)


def located(trace: Trace, lane: int) -> tuple[Trace, int]:
    """The stack that a lane belongs to, and its place there."""
    first = len(trace.encoder or ())
    return (trace.encoder, lane) if trace.encoder and lane < first else (trace, lane - first)
