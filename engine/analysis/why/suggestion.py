"""Finding a changed prompt that lines up: one word swapped for a similar one that matters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ... import run
from ...run import Trace
from .. import direct_effect
from ..flow import lane_ids
from . import sweeps, words
from .question import Question
from .sweeps import Sweep

WORDS, SWAPS, NEIGHBOURS = 3, 5, 60
STEM = 4  # letters, which "France" and "Franc" share


class Swap(NamedTuple):
    lane: int
    id: int
    text: str  # the whole changed prompt
    weight: float


def _worth_changing(trace: Trace, question: Question) -> dict[int, float]:
    """The prompt's words that the heads get most from for the answer, each weighted up to 1."""
    at, cross = question.position, trace.encoder is not None
    toward = direct_effect.directions(trace, at, question.target, question.rival)
    effects = direct_effect.of_readings(trace, at, toward, cross).sum(dim=(0, 1)).abs().tolist()
    ids, token = lane_ids(trace), trace.model.tokenizer.token
    lanes = [lane for lane in words.tested(trace, at) if lane < len(effects)]
    # A change of the token that makes the guess has nowhere to travel.
    good = [n for n in lanes if token(ids[n]).strip().isalnum() and (cross or n != at)] or lanes
    best = sorted(good, key=lambda lane: -effects[lane])[:WORDS]
    weights = {lane: math.sqrt(effects[lane] / (effects[best[0]] or 1)) for lane in best}
    named = [] if trace.model.config.labels else good  # a label's id is no token's
    return weights | {lane: 1.0 for lane in named if ids[lane] == question.rival}


def _similar(trace: Trace, ids: list[int]) -> list[list[int]]:
    table = trace.model.network.embedding.table
    likeness = table[ids] @ table.T / table.norm(dim=1).clamp(min=1e-9)
    return likeness.topk(min(NEIGHBOURS, len(table))).indices.tolist()


def _is_other_word(old: str, new: str) -> bool:
    def look(token: str) -> tuple[bool, ...]:
        return token[:1] == " ", token.strip()[:1].isupper(), token.strip().isalpha()

    return look(old) == look(new) and old.strip().lower()[:STEM] != new.strip().lower()[:STEM]


@torch.no_grad()
def swaps(trace: Trace, question: Question, text: str) -> list[Swap]:
    """Some to try. `text` is the prompt as it was typed."""
    tokenizer, ids = trace.model.tokenizer, (trace.encoder or trace).ids
    own, spans = tokenizer.encode(text), tokenizer.spans(text)
    first = next((at for at in range(len(ids)) if ids[at : at + len(own)] == own), None)
    if first is None:  # these tokens were predicted one by one, and typing can't reproduce them
        return []
    weights = _worth_changing(trace, question)
    lanes = [lane for lane in weights if 0 <= lane - first < len(spans)][: 2 * WORDS]
    found: list[Swap] = []
    for lane, similar in zip(lanes, _similar(trace, [ids[lane] for lane in lanes]), strict=True):
        at, old, fitting = lane - first, tokenizer.token(ids[lane]), list[Swap]()
        start, stop = spans[at]
        # The plainest change puts the answer in its rival's place, or a new rival in the answer's.
        is_named = not trace.model.config.labels and ids[lane] in (question.scored or ())
        if is_named and ids[lane] == question.rival:
            similar = [question.target]
        elif is_named and question.rival is not None:
            similar = [] if question.rival in ids else [question.rival]
        for id_ in similar:
            new = tokenizer.token(id_)
            if len(fitting) == SWAPS or id_ in tokenizer.special_ids:
                continue
            if _is_other_word(old, new):
                written = new.capitalize() if text[start].isupper() and old.islower() else new
                changed = text[:start] + written + text[stop:]
                if tokenizer.encode(changed) == [*own[:at], id_, *own[at + 1 :]]:
                    fitting.append(Swap(lane, id_, changed, weights[lane]))
        found += fitting
    return found


def _merits(trace: Trace, question: Question, part: Sequence[Swap]) -> Tensor:
    """A good change makes the model sure of something else, and doesn't merely puzzle it."""
    table = trace.model.network.embedding.table
    each = [words.with_row(trace, swap.lane, table[swap.id]) for swap in part]
    scores = run.scores(trace, each, at=question.position).nan_to_num(0, 0, 0)
    chances, before = scores.softmax(dim=-1), trace.logits_at(question.position).softmax(dim=-1)
    lost = 1 - chances[:, question.target] / before[question.target].clamp(min=1e-30)
    gains = (chances - before).index_fill(1, scores.new_tensor(question.target).long(), 0)
    gained = gains.amax(dim=1) if question.rival is None else gains[:, question.rival]
    return (lost + gained).cpu() * torch.tensor([swap.weight for swap in part])


def best(trace: Trace, question: Question, tried: list[Swap]) -> Sweep[str]:
    """The changed prompt, or "" if there was nothing to try."""

    def result(done: dict[tuple[Swap, ...], Tensor]) -> str:
        merits = (pair for part, it in done.items() for pair in zip(it.tolist(), part, strict=True))
        return max(merits)[1].text if done else ""

    parts = sweeps.in_parts(tried, lambda swap: sweeps.cost(trace, swap.lane, question.position))
    return Sweep(_merits, (trace, question), parts, result)
