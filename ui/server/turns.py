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
HEAD_START = 0.3  # seconds, for a page that is half drawn

_line: list[tuple[float, threading.Event]] = []  # an event makes its thread look again
_holder: tuple[threading.Thread, float] | None = None  # and when its time is up
_lock = threading.Lock()
_own = threading.local()


def _take(head_start: float = 0) -> None:
    global _holder
    call = threading.Event()
    with _lock:
        insort(_line, (time.monotonic() - head_start, call), key=lambda place: place[0])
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
    _take()
    _own.is_drawing = True
    try:
        yield
    finally:
        _own.is_drawing = False
        _leave()


@contextmanager
def stepping_aside() -> Iterator[None]:
    """While a page waits for the queue."""
    _leave()
    yield
    if getattr(_own, "is_drawing", False):
        _take(HEAD_START)
