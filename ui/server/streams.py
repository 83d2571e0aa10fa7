"""Following texts as they are written, a turn at a time, so that any click can interrupt."""

import itertools
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar, cast

from engine.run import together
from engine.run.generation import Step, Writing

from . import passes, writers

T = TypeVar("T")
DRAWING_SECONDS = 0.04  # between two showings of a growing text, for each text that is growing


def _first_of(items: Iterator[T]) -> list[T]:
    return [*itertools.islice(items, 1)]


def _in_turns(sources: Sequence[Iterator[T]]) -> Iterator[list[list[T]]]:
    while any(new := [passes.run(partial(_first_of, each)) for each in sources]):
        yield new


def _batched(texts: Sequence[Writing]) -> Iterator[list[list[Step]]]:
    with writers.seated(texts) as seats:
        ended = {seat for seat in seats if not seat.text.left}
        while going := [seat for seat in seats if seat not in ended]:
            for kind in {writers.next_kind(seat) for seat in going if not seat.unread}:
                turn = partial(writers.step, kind, passes.queue().is_wanted)
                passes.run(turn, passes.identity((writers.step, *kind)), keeps=False)
            passes.stop_if_superseded()
            new: list[list[Step]] = [[] for _ in seats]
            for seat, own in zip(seats, new, strict=True):
                while seat.unread:
                    if isinstance(outcome := seat.unread.popleft(), Exception):
                        raise outcome
                    if outcome is None or outcome.stop:
                        ended.add(seat)
                    own += [] if outcome is None else [outcome]
            if any(new):
                yield new


def arriving(sources: Sequence[Iterator[T]]) -> Iterator[list[list[T]]]:
    """Again and again, what each has newly given. Texts are written along with other visitors'."""
    texts = [it for it in sources if isinstance(it, Writing) and together.can_join(it)]
    if texts and len(texts) == len(sources):
        return cast(Iterator[list[list[T]]], _batched(texts))
    return _in_turns(sources)


def in_bursts(items: Iterator[T]) -> Iterator[list[T]]:
    """One at a time, but a crowd gets several: drawing each costs more than writing it."""
    burst, due = list[T](), 0.0
    for (new,) in arriving([items]):
        burst += new
        if time.monotonic() >= due:
            yield burst
            burst, due = [], time.monotonic() + DRAWING_SECONDS * (writers.count() - 1)
    if burst:
        yield burst
