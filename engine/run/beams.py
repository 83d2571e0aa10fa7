"""Beam search: keep the few likeliest texts, and not just the one likeliest token."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor

from ..errors import InputError
from ..memory import require_memory
from .reading import Reader, Start
from .together import bytes_a_text

MOST_PENALTY = 10
LARGE_BYTES = 500_000_000  # above this, free memory is checked first


class Beam(NamedTuple):
    ids: tuple[int, ...]  # with its end token, if it came to one
    log_chance: float  # of all those tokens together

    def score(self, length_penalty: float) -> float:
        """At 0 it is the whole text's chance that counts, and at 1 the average token's."""
        return self.log_chance / math.pow(len(self.ids), length_penalty)


class Search(NamedTuple):
    kept: list[list[Beam]]  # after each pass
    finished: list[Beam]  # the best first


def likeliest(beams: list[Beam], logits: Tensor, count: int) -> list[Beam]:
    """Of all the ways to add one token to one of the beams."""
    so_far = logits.new_tensor([beam.log_chance for beam in beams])
    totals = (so_far[:, None] + logits.log_softmax(dim=-1)).flatten()
    best = totals.topk(min(count, len(totals)))
    places = (divmod(at, logits.size(-1)) for at in best.indices.tolist())
    return [
        Beam((*beams[row].ids, id_), total)
        for (row, id_), total in zip(places, best.values.tolist(), strict=True)
    ]


def search(start: Start, count: int, width: int, length_penalty: float = 0) -> Iterator[Search]:
    """The search so far, after each of up to `count` passes. It ends as `transformers`' does."""
    if width < 1:
        raise InputError(f"A search needs at least one beam, not {width}.")
    if not abs(length_penalty) <= MOST_PENALTY:
        raise InputError(
            f"length_penalty must be from -{MOST_PENALTY} to {MOST_PENALTY}, not {length_penalty}."
        )
    config = start.model.config
    each = bytes_a_text(start.model, len(start.ids) + count) + 4 * config.vocab_size
    if 2 * width * each > LARGE_BYTES:  # the cache is copied as the beams change
        require_memory(2 * width * each, f"A search with {width:,} beams")
    reader, ends = Reader(start), start.model.tokenizer.end_ids
    beams, found = [Beam((), 0.0)], Search([], [])
    for length in range(1, count + 1):
        logits = reader.logits([start.ids + beam.ids for beam in beams])[:, -1]
        ranked = likeliest(beams, logits, width * (1 + len(ends)))  # enough, even if each one ends
        stopped = [beam for beam in ranked[:width] if beam.ids[-1] in ends or length == count]
        finished = sorted(found.finished + stopped, key=lambda it: -it.score(length_penalty))
        going = [beam for beam in ranked if beam.ids[-1] not in ends and length < count][:width]
        found = Search([*found.kept, going], finished[:width])
        yield found
        worst = found.finished[-1].score(length_penalty) if len(finished) >= width else -math.inf
        if not going or going[0].score(length_penalty) <= worst:
            return
        rows = {beam.ids: row for row, beam in enumerate(beams)}
        reader.follow([rows[beam.ids[:-1]] for beam in going])
        beams = going
