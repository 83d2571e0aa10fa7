"""Pushing every token's vector in one direction, to see what the model then writes.

direction = between(trace, "Japan", "France", layer=6)
model.generate(text, edits=[direction.push(0.5)])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import run
from ..errors import InputError, NumbersOverflowedError
from ..language_model import model_of
from ..run import Add, Trace
from ..run.generation import RIVALS
from ..run.patches import site_in
from ..run.reruns import TOKENS_AT_ONCE
from .feed_forward import require_neuron

LEAST_DIFFERENCE = 1e-4  # between two phrases' unit vectors: less is rounding


@dataclass(frozen=True, eq=False)
class Direction:
    name: str  # of the tensor that it is added to
    vector: Tensor  # as long as a typical token's vector is there

    def push(self, strength: float) -> Add:
        """An edit for every token, new ones included. At 1 it is as long as a token's own."""
        return Add(self.name, strength * self.vector)


def _typical_length(trace: Trace, name: str) -> Tensor:
    """The first token doesn't count: in GPT-2 it grows to 30 times the length of the others."""
    if len(trace) == 1 and trace.causal and not trace.encoder:
        trace = model_of(trace).trace([*trace.ids, int(trace.next_logits.argmax())], trace.edits)
    lengths = trace[name].norm(dim=-1)
    return lengths[min(1, len(lengths) - 1) :].median()


def _direction(trace: Trace, name: str, way: Tensor) -> Direction:
    return Direction(trace.prefix + name, F.normalize(way, dim=0) * _typical_length(trace, name))


def _name(trace: Trace, layer: int, step: str) -> str:
    name = f"{layer}.feed_forward.{step}"
    site_in(trace.prefix + name, trace.model.config)  # refuses a layer that isn't there
    return name


def _meaning(like: Trace, phrase: str, name: str) -> Tensor:
    """The average of the phrase's own vectors, each scaled to length 1."""
    model = model_of(like)
    if not phrase.strip():
        raise InputError("A direction needs two phrases, and one is empty.")
    # After a space and a start token, the first word is read like any other.
    spaced = f" {phrase.strip()}" if model.tokenizer.kind == "BPE" else phrase
    try:
        own = model.encode(spaced)
        ids = model.encode(own, bos=model.bos_id is not None)
    except InputError as error:
        raise InputError(f"The phrase “{phrase[:40]}” can't be used. {error}") from error
    whole = model.trace(ids, like.edits, output=[], reuse=like)
    vectors = (whole.encoder or whole)[name][-len(own) :][model.tokenizer.own_places(len(own))]
    return F.normalize(vectors, dim=-1).mean(dim=0)


def between(trace: Trace, towards: str, away: str, layer: int) -> Direction:
    """One phrase less another, as they leave block `layer`. A translator's encoder reads them."""
    stack = trace.encoder or trace
    name = _name(stack, layer, "stream_out")
    way = _meaning(trace, towards, name) - _meaning(trace, away, name)
    if way.norm() < LEAST_DIFFERENCE:
        raise InputError(
            "This model reads the two phrases alike, so no direction lies between them. Change one."
        )
    return _direction(stack, name, way)


def of_neuron(trace: Trace, layer: int, neuron: int, at: int | None = None) -> Direction:
    """What a neuron of block `layer` writes, added where that block writes, or else block `at`.

    For a neuron of a translator's encoder, give `trace.encoder`.
    """
    _name(trace, layer, "sum")
    require_neuron(neuron, trace.model.config.d_ff)
    written = trace.block(layer).feed_forward.compress.weight[:, neuron].detach()
    return _direction(trace, _name(trace, layer if at is None else at, "sum"), written)


def telling_neuron(trace: Trace, position: int, stack: Trace, layer: int) -> int:
    """One that is likely to show an effect: it favours a runner-up most plainly over the best."""
    logits = trace.logits_at(position)
    best, *rivals = logits.topk(min(1 + RIVALS, len(logits))).indices.tolist()
    rows = trace.model.network.output_rows.detach()
    written = F.normalize(stack.block(layer).feed_forward.compress.weight.detach(), dim=0)
    return int((F.normalize(rows[rivals] - rows[best], dim=1) @ written).amax(dim=0).argmax())


def groups(trace: Trace, strengths: Sequence[float]) -> list[tuple[float, ...]]:
    """In order, in groups that are quick to compute."""
    size = max(1, TOKENS_AT_ONCE // len(trace))
    return [tuple(strengths[at : at + size]) for at in range(0, len(strengths), size)]


def logits(
    trace: Trace, direction: Direction, position: int | None, strengths: Sequence[float]
) -> Tensor:
    """(strength, vocab): the scores at `position`, or else at the token that predicts."""
    found = run.scores(trace, [direction.push(strength) for strength in strengths], at=position)
    if not found.isfinite().all():
        raise NumbersOverflowedError("With this push, the numbers overflow.")
    return found


def leaders(by_group: Sequence[Tensor], first: Sequence[int], count: int) -> dict[int, Tensor]:
    """By id, the chance at each strength: of `first`, then of the tokens that get highest."""
    chances = torch.cat(list(by_group)).softmax(dim=-1)
    highest = chances.amax(dim=0).topk(min(count, chances.size(1))).indices.tolist()
    return {id_: chances[:, id_] for id_ in [*dict.fromkeys([*first, *highest])][:count]}


class Move(NamedTuple):
    id: int
    before: float
    after: float


@dataclass(frozen=True)
class Shift:
    old: Move  # the best guess without the push
    new: Move  # and with it
    gainer: Move  # the token whose chance rises most
    largest: float  # change in any chance, up or down


def shift(before: Tensor, after: Tensor) -> Shift:
    """From the scores without a push, and with it."""
    old, new = before.softmax(dim=-1), after.softmax(dim=-1)
    ids = (int(each.argmax()) for each in (before, after, new - old))
    moves = (Move(id_, float(old[id_]), float(new[id_])) for id_ in ids)
    return Shift(next(moves), next(moves), next(moves), float((new - old).abs().max()))
