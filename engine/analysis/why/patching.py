"""Activation patching: copy one piece of a clean pass into a changed one, and see how much of the
answer's lead comes back.

In the tables, a translator's encoder blocks and source tokens come before its decoder's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ...errors import InputError
from ...run import Replace, Trace, shared_length
from ...tokenizers import Tokenizer
from ..flow import lane_ids
from . import sweeps
from .parts import crossings
from .question import Question, listed
from .sweeps import Sweep

Cell = tuple[int, int]  # a layer, and a lane or a head
SITES = {"stream": "attention.stream_in", "heads": "heads", "feed_forward": "feed_forward.output"}
SMALLEST_GAP = 0.01  # between the two leads. Below it, the shares would be mostly rounding
MANY_TOKENS = 16
MOST = 0.5  # of the lead


def require_lined_up(tokenizer: Tokenizer, clean: Sequence[int], changed: Sequence[int]) -> None:
    if clean == changed:
        raise InputError("To the model, the two prompts are the same. Change a word in the second.")
    if len(clean) != len(changed):
        start = shared_length(clean, changed)
        end = shared_length(clean[start:][::-1], changed[start:][::-1])
        old, new = (listed(tokenizer, it[start : len(it) - end]) for it in (clean, changed))
        raise InputError(
            f"The two prompts don't line up: the first has {len(clean)} tokens and the changed "
            f"one has {len(changed)}. Where the first has {old or 'nothing'}, the other has "
            f"{new or 'nothing'}. Numbers are copied from place to place, so swap a word for one "
            "with as many tokens."
        )
    mask = tokenizer.roles.get("mask")
    if [id_ == mask for id_ in clean] != [id_ == mask for id_ in changed]:
        raise InputError("The two prompts don't line up: the blank must be in the same place.")


def changed_lanes(clean: Trace, changed: Trace, position: int) -> list[int]:
    pairs = [*zip(lane_ids(clean), lane_ids(changed), strict=True)]
    count = sweeps.lane_count(clean, position)
    if not (lanes := [lane for lane, (old, new) in enumerate(pairs[:count]) if old != new]):
        raise InputError("The change comes after the guess, which can't see it. Make it earlier.")
    return lanes


def _leads(clean: Trace, changed: Trace, question: Question) -> tuple[float, float]:
    changed_lanes(clean, changed, question.position)
    before, after = question.lead_in(clean), question.lead_in(changed)
    if abs(before - after) < SMALLEST_GAP:
        raise InputError(
            "That change makes no difference to this answer, so there is no clue to follow. "
            "Change a word that matters."
        )
    return before, after


def _stack_of(trace: Trace, row: int) -> tuple[Trace, int]:
    first = trace.model.config.n_encoder_layers
    return (trace.encoder, row) if trace.encoder and row < first else (trace, row - first)


def existing(trace: Trace, site: str) -> Tensor:
    """The shape of the table. False where an encoder's block meets what only a decoder has."""
    config, n_source = trace.model.config, len(trace.encoder or ())
    by_head, first = site == "heads", config.n_encoder_layers
    columns = config.n_heads * len(crossings(trace)) if by_head else n_source + len(trace)
    exists = torch.ones(first + trace.n_layers, columns, dtype=torch.bool)
    exists[:first, config.n_heads if by_head else n_source :] = False
    if not by_head:
        exists[first:, :n_source] = False
    return exists


def _affected(clean: Trace, changed: Trace, position: int) -> range:
    """The lanes that differ between the passes, and that can reach the prediction."""
    first = changed_lanes(clean, changed, position)[0] if sweeps.is_in_order(clean) else 0
    return range(first, sweeps.lane_count(clean, position))


def _parts(clean: Trace, changed: Trace, position: int, site: str) -> list[tuple[Cell, ...]]:
    """Every cell that needs a pass. In the others, nothing can come back."""
    lanes = _affected(clean, changed, position)
    cells = [(row, column) for row, column in existing(clean, site).nonzero().tolist()]
    if site == "heads":
        return sweeps.in_parts(cells, lambda it: sweeps.cost(clean, lanes[0], position, it[0]))
    cells = [cell for cell in cells if cell[1] in lanes]
    if site == "stream":  # as the first block begins, most tokens haven't heard of the change
        old, new = ((trace.encoder or trace).hidden(0) for trace in (clean, changed))
        differs = (old != new).any(dim=1).tolist()
        cells = [(row, lane) for row, lane in cells if row or differs[lane]]
    if len(lanes) > MANY_TOKENS:  # begin with the two ends of the way
        ends = {changed_lanes(clean, changed, position)[0], len(clean.encoder or ()) + position}
        cells.sort(key=lambda cell: cell[1] not in ends)
    return sweeps.in_parts(cells, lambda it: sweeps.cost(clean, it[1], position, it[0]))


def leads_with(
    clean: Trace, changed: Trace, question: Question, site: str, cells: Sequence[Cell]
) -> Tensor:
    """The lead in the changed pass, with each of these cells copied in."""
    first = _affected(clean, changed, question.position)[0]

    def copied(row: int, column: int) -> Replace:
        stack, layer = _stack_of(clean, row)
        if site != "heads":
            name, token = f"{layer}.{SITES[site]}", sweeps.located(clean, column)[1]
            return Replace(stack.prefix + name, stack[name][token], token)
        cross, head = divmod(column, clean.model.config.n_heads)
        name = f"{layer}.{stack.sublayers[cross]}.heads"
        return Replace(stack.prefix + name, stack[name][head], range(first, len(stack)), head)

    return question.leads_under(changed, [copied(*cell) for cell in cells])


@dataclass(frozen=True, eq=False)
class Restored:
    site: str
    clean_lead: float
    corrupted_lead: float
    values: Tensor  # the share of the gap between those that comes back. NaN if not yet tried


def sweep(clean: Trace, changed: Trace, question: Question, site: str) -> Sweep[Restored]:
    before, after = _leads(clean, changed, question)
    parts = _parts(clean, changed, question.position, site)

    def result(done: dict[tuple[Cell, ...], Tensor]) -> Restored:
        values = torch.zeros(existing(clean, site).shape)
        for cells in parts:
            rows, columns = zip(*cells, strict=True)
            values[rows, columns] = (done.get(cells, torch.nan) - after) / (before - after)
        return Restored(site, before, after, values)

    return Sweep(leads_with, (clean, changed, question, site), parts, result)


def handover(values: Tensor, source: int, end: int) -> tuple[int | None, int | None]:
    """In a table of the stream: the last block to begin with most of the clue in the `source`
    lane, and the first from which every block begins with most of it in the `end` lane."""
    held = values[:, source] >= values[:, end].clamp(min=MOST)
    arrived = ((values[:, end] >= MOST) & ~held).flip(0).cumprod(0).sum()
    last = int(held.nonzero().max()) if held.any() else None
    return last, len(values) - int(arrived) if arrived else None
