"""Lets a server pause a long pass between two matrix products, so that a short one can overtake."""

import time
from collections.abc import Callable
from contextvars import ContextVar

# Called before each product on a CPU. It may wait, and returns the seconds that it did.
give_way: ContextVar[Callable[[], float] | None] = ContextVar("give_way", default=None)
_paused = ContextVar("paused", default=0.0)


def offer() -> None:
    if (wait := give_way.get()) and (seconds := wait()):
        _paused.set(_paused.get() + seconds)


def clock() -> float:
    """As `time.perf_counter`, but it stands still while this thread is paused."""
    return time.perf_counter() - _paused.get()
