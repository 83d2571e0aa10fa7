"""What each token of the prompt does for an answer, by two tests that both erase tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ... import run
from ...errors import InputError
from ...language_model import model_of
from ...run import Replace, Trace
from ..arithmetic import length
from ..flow import lane_ids
from . import sweeps
from .question import Question, finite
from .sweeps import Sweep

STEPS = 32
ROWS = "embedding.rows"
GRADIENT_BYTES = 180_000_000  # the size of a trace of as many tokens as go backwards at once
SLIGHT = 0.05  # an effect on the lead that isn't worth a mention
CLEAR = 1 / 3  # of the largest effect
NEARLY = 0.6  # of the largest effect
SINK = 5  # times the median length of the other tokens' vectors
CLOSE_ENOUGH = 0.1  # of the sizes of all the shares together


def stand_in(trace: Trace) -> int | None:
    """The token that takes an erased one's place. None if its row just becomes zeros.

    Zeros will do only where a position is added: a norm would blow the faintest row up again.
    """
    commonest = trace.model.tokenizer.encode(" the")
    return commonest[-1] if commonest and "embedding.positions" not in trace else None


def erased_row(trace: Trace) -> Tensor:
    table, id_ = trace.model.network.embedding.table, stand_in(trace)
    return torch.zeros_like(table[0]) if id_ is None else table[id_]


def tested(trace: Trace, position: int) -> list[int]:
    """The lanes that hold text. Marks such as [CLS], and a blank to fill, are left as they are."""
    tokenizer, ids = trace.model.tokenizer, lane_ids(trace)[: sweeps.lane_count(trace, position)]
    marks = tokenizer.special_ids - {tokenizer.roles.get("unk")}
    if not (lanes := [lane for lane, id_ in enumerate(ids) if id_ not in marks]):
        raise InputError(
            "This guess is made from special tokens alone, so there is no word to test."
        )
    return lanes


def keeps_first(trace: Trace, position: int) -> bool:
    """A large decoder parks spare attention on its first token, whose vector grows huge.

    Fading that token in switches this on with a jolt that no usable number of steps can follow.
    """
    lanes = tested(trace, position)
    if not sweeps.is_in_order(trace) or lanes[0] > 0 or len(lanes) == 1:
        return False
    sizes = length(trace.hidden(trace.n_layers // 2))
    return bool(sizes[0] > SINK * sizes[1:].median())


def _faded(trace: Trace, position: int) -> list[int]:
    return tested(trace, position)[1 if keeps_first(trace, position) else 0 :]


def with_row(trace: Trace, lane: int, row: Tensor) -> Replace:
    stack, token = sweeps.located(trace, lane)
    return Replace(stack.prefix + ROWS, row, token)


def _leads_without(trace: Trace, question: Question, lanes: Sequence[int]) -> Tensor:
    return question.leads_under(trace, [with_row(trace, lane, erased_row(trace)) for lane in lanes])


def _by_lane(trace: Trace, question: Question) -> Tensor:
    return torch.full([sweeps.lane_count(trace, question.position)], torch.nan)


@dataclass(frozen=True)
class Replaced:
    lead: float
    effects: Tensor  # by lane: how far the lead falls with that one erased. NaN if not tried


def erasing(trace: Trace, question: Question) -> Sweep[Replaced]:
    """One token at a time, from the end, where they are quickest and usually matter most."""

    def result(done: dict[tuple[int, ...], Tensor]) -> Replaced:
        lead, effects = question.lead_in(trace), _by_lane(trace, question)
        for lanes, leads in done.items():
            effects[list(lanes)] = lead - leads
        return Replaced(lead, effects)

    lanes = reversed(tested(trace, question.position))
    parts = sweeps.in_parts(lanes, lambda lane: sweeps.cost(trace, lane, question.position))
    return Sweep(_leads_without, (trace, question), parts, result)


@cache
def _stops(steps: int) -> list[tuple[float, float]]:
    """Gauss-Legendre: how far along the way from the erased prompt each stop is, and its weight."""
    places, weights = np.polynomial.legendre.leggauss(steps)
    return [*zip(((places + 1) / 2).tolist(), (weights / 2).tolist(), strict=True)]


def _ways(trace: Trace, position: int) -> dict[str, tuple[Tensor, Tensor]]:
    """For each stack: its rows with every word erased, and the way from there to the real ones."""
    stacks = [trace.encoder, trace] if trace.encoder else [trace]
    rows = torch.cat([stack[ROWS] for stack in stacks])
    start = rows.clone()
    start[_faded(trace, position)] = erased_row(trace)
    sizes = [len(stack) for stack in stacks]
    pairs = zip(stacks, start.split(sizes), (rows - start).split(sizes), strict=True)
    return {stack.prefix + ROWS: (erased, way) for stack, erased, way in pairs}


def _size(trace: Trace) -> int:
    return model_of(trace).trace_size(len(lane_ids(trace)))


def along_the_way(trace: Trace, question: Question, steps: int, part: range | None) -> Tensor:
    """By lane: what these stops add to the integrated gradients. For None, the lead before any."""
    ways = _ways(trace, question.position)
    if part is None:
        return question.leads_under(trace, [[Replace(n, start) for n, (start, _) in ways.items()]])
    stops = [_stops(steps)[at] for at in part]
    # In a decoder, opening marks never change, and what follows the guess never counts.
    first = _faded(trace, question.position)[0] if sweeps.is_in_order(trace) else 0
    tokens = range(first, question.position + 1) if sweeps.is_in_order(trace) else None
    each = [
        [Replace(name, start + along * way, tokens) for name, (start, way) in ways.items()]
        for along, _ in stops
    ]
    found = run.gradients(
        trace,
        question.lead,
        [*ways],
        each,
        at=question.position,
        only=question.scored,
        tokens=tokens,
        frugal=_size(trace) > GRADIENT_BYTES,
    )
    slopes = torch.cat([*found.values()], dim=1)
    way = torch.cat([way for _, way in ways.values()]).narrow(0, first, slopes.size(1))
    weights = slopes.new_tensor([weight for _, weight in stops])
    return finite(F.pad(weights @ (slopes * way).sum(dim=-1), (first, 0)))


@dataclass(frozen=True)
class Integrated:
    effects: Tensor  # by lane. NaN for a token that was left as it is
    change: float  # the lead, less the lead with every word erased

    @property
    def total(self) -> float:
        """With endless steps, this would equal `change`."""
        return float(self.effects.nansum())

    @property
    def adds_up(self) -> bool:
        allowed = CLOSE_ENOUGH * float(self.effects.abs().nansum())
        return abs(self.total - self.change) <= max(allowed, SLIGHT)


def fading(
    trace: Trace, question: Question, steps: int, in_short_parts: bool = False
) -> Sweep[Integrated]:
    """Integrated gradients: every token fades in at once, from erased."""
    lanes, most = _faded(trace, question.position), GRADIENT_BYTES // _size(trace)
    if in_short_parts:  # each step goes forwards and back
        most = min(most, int(sweeps.PART / (2 * sweeps.cost(trace, 0, question.position))))
    count = math.ceil(steps / max(1, most))
    parts = [range(steps * at // count, steps * (at + 1) // count) for at in range(count)]

    def result(done: dict[range | None, Tensor]) -> Integrated:
        effects = _by_lane(trace, question)
        if len(done) <= count:  # a part of the way says nothing yet
            return Integrated(effects, math.nan)
        effects[lanes] = torch.stack([done[part] for part in parts]).sum(dim=0)[lanes]
        return Integrated(effects, question.lead_in(trace) - float(done[None]))

    return Sweep(along_the_way, (trace, question, steps), [None, *parts], result)


def most_helpful(effects: Tensor, but: int | None = None) -> list[int]:
    """The lane that helps most, and a second if it comes close."""
    known = effects.nan_to_num(0).tolist()
    helping = (lane for lane, effect in enumerate(known) if effect > SLIGHT and lane != but)
    best = sorted(helping, key=lambda lane: -known[lane])[:2]
    return [lane for lane in best if known[lane] > NEARLY * known[best[0]]]


def opposed(first: Tensor, second: Tensor) -> list[int]:
    """The lanes that clearly help by one test and clearly harm by the other."""
    a, b = (it.nan_to_num(0) for it in (first, second))
    clear = [it.abs() > max(CLEAR * float(it.abs().max()), SLIGHT) for it in (a, b)]
    return ((a * b < 0) & clear[0] & clear[1]).nonzero().flatten().tolist()
