"""The passages of a text on which one neuron fires most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import regex
import torch
from torch import Tensor

from ..errors import InputError, NumbersOverflowedError
from ..language_model import Model
from ..run import Edit
from ..run.many_texts import read_together
from ..run.reruns import TOKENS_AT_ONCE
from .experts import Routed
from .feed_forward import fires, require_neuron

LONGEST = 40  # tokens in a passage
ANSWERED_AT_ONCE = 4  # passages, where a decoder must first write its text, a token at a time
_ENDS = regex.compile(
    r"[\n\r\u2028\u2029]|(?<=[.!?])(?<!\b\p{Lu}\p{Ll}{0,2}\.) (?=\p{Lu})|(?<=[。！？])"
)
Ids = tuple[int, ...]


def cut(model: Model, text: str) -> list[Ids]:
    """Every different line or sentence. A long one goes on in the next passage."""
    room = model.config.context - len(model.tokenizer.framed([])) - (model.bos_id is not None)
    most = max(1, min(LONGEST, room))
    sentences = (model.own_tokens(each.strip()) for each in _ENDS.split(text))
    found = (tuple(ids[at : at + most]) for ids in sentences for at in range(0, len(ids), most))
    if not (different := list(dict.fromkeys(found))):
        raise InputError("This text has no words to read.")
    return different


def groups(passages: Sequence[Ids], are_answered: bool = False) -> list[tuple[Ids, ...]]:
    """Batches that are quick to compute. Like lengths go together, so that little is padding."""
    waiting, found = sorted(passages, key=len, reverse=True), []
    while waiting:
        size = ANSWERED_AT_ONCE if are_answered else max(1, TOKENS_AT_ONCE // 2 // len(waiting[0]))
        found.append(tuple(waiting[:size]))
        del waiting[:size]
    return found


class Block(NamedTuple):
    """Whose neurons, and how the passages are read."""

    layer: int
    encoder: bool = False  # in a translator. Its decoder reads its own translation of each passage
    off: frozenset[Edit] = frozenset()
    bos: bool = False

    @property
    def prefix(self) -> str:
        return f"{'encoder.' if self.encoder else ''}{self.layer}."


@dataclass(frozen=True)
class Reading:
    texts: Sequence[Ids]
    sources: Sequence[Ids]  # what they translate, if they do
    outputs: Tensor  # (the texts' tokens end to end, neuron): zero wherever it doesn't fire


def _translated(model: Model, off: frozenset[Edit], source: Ids) -> Ids:
    framed = model.tokenizer.framed(list(source))
    written = model.generate(framed, min(model.config.context - 1, LONGEST), 0, edits=off)
    return model.tokenizer.roles["bos"], *(step.id for step in written)


def _steps(model: Model, block: Block, group: Sequence[Ids], *steps: str) -> list[Reading]:
    """Those tensors of the block's feed-forward network, for the texts' own tokens."""
    sources = group if model.objective == "translate" and not block.encoder else ()
    texts = [_translated(model, block.off, source) for source in sources] or group
    framed = [list(text) if sources else model.tokenizer.framed(list(text)) for text in texts]
    whole = framed if sources else [model.encode(ids, bos=block.bos) for ids in framed]
    names = [f"{block.prefix}feed_forward.{step}" for step in steps]
    places = [
        range(len(bare)) if sources else model.tokenizer.own_places(len(bare)) for bare in framed
    ]
    found = []
    framed_sources = [model.tokenizer.framed(list(source)) for source in sources]
    for tensor in read_together(model, whole, names, block.off, framed_sources):
        rows = zip(tensor, whole, framed, places, strict=True)
        own = torch.cat([row[len(ids) - len(bare) :][at] for row, ids, bare, at in rows])
        if not own.isfinite().all():
            raise NumbersOverflowedError("With these parts off, the passages' numbers overflow.")
        found.append(Reading(texts, sources, own))
    return found


def read(model: Model, block: Block, group: Sequence[Ids]) -> Reading:
    """All of a block's neurons at once, so that looking at another of them costs nothing."""
    totals, reading = _steps(model, block, group, "expanded", "activated")
    is_unfiltered = any(
        edit.part == "activation" and edit.prefix in ("", block.prefix)
        for edit in block.off | model.without
    )
    firing = fires(totals.outputs, reading.outputs, is_unfiltered)
    return replace(reading, outputs=reading.outputs * firing)


def routed(model: Model, block: Block, group: Sequence[Ids]) -> Routed:
    """The experts that a mixture's block sends each of the tokens to."""
    (reading,) = _steps(model, block, group, "router_shares")
    return Routed([id_ for text in reading.texts for id_ in text], reading.outputs)


@dataclass(frozen=True)
class Passage:
    ids: Ids
    outputs: list[float]  # what the neuron passes on at each token. A gated one has either sign
    source: Ids = ()

    @property
    def peak(self) -> int:
        return max(range(len(self.ids)), key=lambda at: abs(self.outputs[at]))

    @property
    def strength(self) -> float:
        return abs(self.outputs[self.peak])


@dataclass(frozen=True)
class Found:
    passages: list[Passage]  # all those on which it fires, the strongest first
    n_firing: int  # tokens
    n_tokens: int


def ranked(readings: Sequence[Reading], neuron: int) -> Found:
    passages: list[Passage] = []
    for reading in readings:
        require_neuron(neuron, reading.outputs.size(1))
        rows = reading.outputs[:, neuron].split([len(text) for text in reading.texts])
        sources = reading.sources or [()] * len(rows)
        passages += map(Passage, reading.texts, (row.tolist() for row in rows), sources)
    outputs = [output for passage in passages for output in passage.outputs]
    firing = sorted((it for it in passages if it.strength), key=lambda it: -it.strength)
    return Found(firing, sum(map(bool, outputs)), len(outputs))


def strongest(model: Model, text: str, block: Block | int, neuron: int) -> list[Passage]:
    """In one call, for a program that looks at only one neuron."""
    block = Block(block) if isinstance(block, int) else block
    found = (ranked([read(model, block, group)], neuron) for group in groups(cut(model, text)))
    return sorted((it for each in found for it in each.passages), key=lambda it: -it.strength)
