"""Pages are drawn one at a time, in the order that they were asked for.

Python runs one thread at a time anyway. Eighty that share it all finish last, and spend as long
again on changing places. In a line, a page that is out of date by its turn costs nothing.
"""

import threading
import time
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_SECONDS = 0.1  # then the next begins anyway, so a page that blocks holds nobody up
# A page keeps its place through this many waits. So a crowd's pages end one by one, and don't all
# stand half drawn, each holding its trace.
WAITS_IN_PLACE = 4

_line: list[tuple[float, threading.Event]] = []  # an event makes its thread look again
_holder: tuple[threading.Thread, float] | None = None  # and when its time is up
_lock = threading.Lock()
_own = threading.local()


def place() -> float:
    """When this thread counts as having joined a line."""
    return _own.began if getattr(_own, "waits_left", 0) else time.monotonic()


def _take() -> None:
    global _holder
    call = threading.Event()
    with _lock:
        insort(_line, (place(), call), key=lambda each: each[0])
    while True:
        with _lock:
            left = _holder[1] - time.monotonic() if _holder else 0
            if (is_next := _line[0][1] is call) and left <= 0:
                _holder = threading.current_thread(), time.monotonic() + LONGEST_SECONDS
                del _line[0]
                _call_the_next()
                return
            call.clear()
        call.wait(left if is_next else None)


def _call_the_next() -> None:
    if _line:
        _line[0][1].set()


def _leave() -> None:
    global _holder
    with _lock:
        if _holder and _holder[0] is threading.current_thread():
            _holder = None
            _call_the_next()


@contextmanager
def taken() -> Iterator[None]:
    _own.is_drawing, _own.began, _own.waits_left = True, time.monotonic(), WAITS_IN_PLACE
    _take()
    try:
        yield
    finally:
        _own.is_drawing, _own.waits_left = False, 0
        _leave()


@contextmanager
def stepping_aside() -> Iterator[None]:
    """While a page waits: for the queue, for memory, or for a model."""
    was_drawing, _own.is_drawing = getattr(_own, "is_drawing", False), False
    _leave()
    try:
        yield
    finally:
        _own.is_drawing = was_drawing
    if was_drawing:
        _take()
        _own.waits_left = max(_own.waits_left - 1, 0)
