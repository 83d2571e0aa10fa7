"""Pages are drawn one at a time, in the order that they were asked for.

Python runs one thread at a time anyway. Eighty that share it all finish last, and spend as long
again on changing places. In a line, a page that is out of date by its turn costs nothing.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_SECONDS = 0.1  # then the next begins anyway, so a page that blocks holds nobody up

_line: deque[threading.Event] = deque()  # each is set to make its thread look again
_holder: tuple[threading.Thread, float] | None = None  # and when its time is up
_lock = threading.Lock()
_own = threading.local()


def _take(goes_first: bool) -> None:
    global _holder
    call = threading.Event()
    with _lock:
        (_line.appendleft if goes_first else _line.append)(call)
    while True:
        with _lock:
            left = _holder[1] - time.monotonic() if _holder else 0
            if (is_next := _line[0] is call) and left <= 0:
                _holder = threading.current_thread(), time.monotonic() + LONGEST_SECONDS
                _line.popleft()
                _call_the_next()
                return
            call.clear()
        call.wait(left if is_next else None)


def _call_the_next() -> None:
    if _line:
        _line[0].set()


def _leave() -> None:
    global _holder
    with _lock:
        if _holder and _holder[0] is threading.current_thread():
            _holder = None
            _call_the_next()


@contextmanager
def taken() -> Iterator[None]:
    _take(goes_first=False)
    _own.is_drawing = True
    try:
        yield
    finally:
        _own.is_drawing = False
        _leave()


@contextmanager
def stepping_aside() -> Iterator[None]:
    """While a page waits for the queue. It then goes before those that haven't begun."""
    _leave()
    yield
    if getattr(_own, "is_drawing", False):
        _take(goes_first=True)
