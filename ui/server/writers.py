"""The texts that visitors are having written. Those of one model share each step's pass."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from engine.run import together
from engine.run.generation import Writing
from engine.run.runnable import Runnable
from engine.run.together import Batch, Outcome

from . import sizes
from .limits import MB

MOST_BYTES = 192 * MB  # of all keys and values; later texts wait their turn
MOST_WHEN_SHORT = MOST_BYTES // 3
SHORTEST = 128  # tokens: texts are grouped by the power of two that holds them
SECONDS_FOR_EACH, LONGEST_SECONDS = 0.01, 0.3  # a turn goes on for longer with more texts
Kind = tuple[Runnable, int]


@dataclass(eq=False)
class Seat:
    text: Writing
    kind: Kind
    unread: deque[Outcome] = field(default_factory=deque)
    has_begun: bool = False


_seats: list[Seat] = []  # in the order that they came
_batches: dict[Kind, Batch] = {}
_lock = threading.Lock()


def count() -> int:
    return len(_seats)


@contextmanager
def seated(texts: Sequence[Writing]) -> Iterator[list[Seat]]:
    """Only `step` may advance them from now on."""
    longest = max(SHORTEST, *map(together.length_needed, texts))
    own = [Seat(text, (text.model, 2 ** (longest - 1).bit_length())) for text in texts]
    with _lock:
        _seats.extend(own)
    try:
        yield own
    finally:
        with _lock:
            _seats[:] = [seat for seat in _seats if seat not in own]
            for kind in _batches.keys() - {seat.kind for seat in _seats}:
                del _batches[kind]


def _served() -> list[Seat]:
    """In the order that they came. One that has begun goes on, even if memory runs short."""
    served, size = list[Seat](), 0
    most_for_new = MOST_WHEN_SHORT if sizes.is_short() else MOST_BYTES
    for seat in (seat for seat in _seats if seat.text.left > 0):
        grown = size + together.bytes_a_text(*seat.kind)
        if served and (grown > MOST_BYTES or len(served) == together.MOST_TEXTS):
            break
        if served and grown > most_for_new and not seat.has_begun:
            most_for_new = 0  # so that no later one overtakes it
        else:
            served.append(seat)
            size = grown
    return served


def next_kind(own: Seat) -> Kind:
    """Its own, or while it waits for room, that of the first text in its way."""
    with _lock:
        served = _served()
    return own.kind if own in served or not served else served[0].kind


def _step_once(kind: Kind) -> bool:
    """False if there was nothing to do."""
    with _lock:
        seats = {seat.text: seat for seat in _served() if seat.kind == kind}
        if not seats:
            return False
        batch = _batches.pop(kind, None) or Batch(*kind)  # one that fails isn't put back
    for text, outcome in batch.step([*seats]).items():
        seats[text].has_begun = True
        seats[text].unread.append(outcome)
    with _lock:
        if any(seat.kind == kind and seat.text.left > 0 for seat in _seats):
            _batches[kind] = batch
    return True


def step(kind: Kind, others_wait: Callable[[], bool]) -> None:
    """Never run twice at once for one kind: the queue shares equal requests.

    A crowd's texts go several tokens on, as waking all of its pages costs nearly as much as one.
    """
    until = time.monotonic() + min(SECONDS_FOR_EACH * (count() - 1), LONGEST_SECONDS)
    while _step_once(kind) and time.monotonic() < until and not others_wait():
        pass
