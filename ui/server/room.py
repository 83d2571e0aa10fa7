"""Making room in memory before something large is built.

A budget counts what is remembered, but not what pages are still using, nor what the allocator
keeps. So this goes by what the process really holds.
"""

import gc
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from engine.memory import release_freed

from . import sizes, turns
from .limits import MB
from .passes import BusyError, queue

SMALL = 12 * MB
PATIENCE_SECONDS = 60
STALLED_SECONDS = 1.0
PAUSE_SECONDS = 0.05
COLLECTING_SHARE = 0.1  # of the time, while a page waits for others to let go
# Each is told the bytes lacking, and says whether it had any. The cheapest to get back comes first.
Sacrifice = Callable[[int], bool]
Check = Callable[[], object]


class Need(IntEnum):
    """Whoever holds most already goes first, as they free most by finishing."""

    SECOND_TRACE = 0
    TRACE = 1
    MODEL = 2


class Room:
    def __init__(
        self, ceiling: Callable[[], int], in_use: Callable[[], int], is_idle: Callable[[], bool]
    ) -> None:
        self.ceiling, self.in_use, self.is_idle = ceiling, in_use, is_idle
        self._promised = 0
        self._line: set[tuple[Need, float]] = set()
        self._moved_at = self._tidied_at = self._looked_at = self._looks_again_at = 0.0
        self._lock = threading.Lock()

    def _lacking(self, size: int) -> int:
        return self.in_use() + self._promised + size - self.ceiling()

    def _make(self, size: int, sacrifices: Sequence[Sacrifice]) -> bool:
        """A collection stops every page, so each sacrifice is told how much is still lacking."""
        while self._lacking(size) > 0:
            if time.monotonic() < self._looks_again_at:
                return False
            began = self._looked_at = time.monotonic()
            gc.collect()
            release_freed()
            lacking = self._lacking(size)
            # What is being built will be here soon, and can then be let go of first.
            if lacking > 0 and (self._promised or not any(it(lacking) for it in sacrifices)):
                self._looks_again_at = began + (time.monotonic() - began) / COLLECTING_SHARE
                return False
        return True

    def tidy(self, forget: Callable[[], None]) -> None:
        """Small things add up too. They may use a third of the margin."""
        most = self.ceiling() * (1 + sizes.MARGIN / 3)
        if time.monotonic() - self._tidied_at > 1 and self.in_use() > most:
            self._tidied_at = time.monotonic()
            release_freed()
            if self.in_use() > most:
                forget()
                release_freed()

    def _is_stalled(self) -> bool:
        """If nothing is at work, the memory is held by those who are waiting for more."""
        if self._promised or not self.is_idle():
            self._moved_at = time.monotonic()
        return self._looked_at - self._moved_at > STALLED_SECONDS

    def _wait(self, size: int, need: Need, sacrifices: Sequence[Sacrifice], check: Check) -> bool:
        # Models that fit their budget may use half of the margin. Otherwise a page that needs
        # several could drop each one to make room for the next, without end.
        leeway = int(self.ceiling() * sizes.MARGIN / 2) if need is Need.MODEL else 0
        with self._lock:
            began = time.monotonic()
            self._moved_at = self._moved_at if self._line else began
            self._line.add(place := (need, began))
        try:
            while time.monotonic() - began < PATIENCE_SECONDS:
                with self._lock:
                    if place == min(self._line) and self._make(size - leeway, sacrifices):
                        self._promised += size
                        return True
                    holders = [other for other in self._line if other[0] is not Need.MODEL]
                    if self._is_stalled() and place == max(holders or self._line):
                        self._moved_at = time.monotonic()
                        return False
                time.sleep(PAUSE_SECONDS)
                check()
            return False
        finally:
            with self._lock:
                self._line.discard(place)

    @contextmanager
    def taken(
        self, size: int, need: Need, sacrifices: Sequence[Sacrifice], check: Check
    ) -> Iterator[None]:
        """`check` is called while waiting, and raises if the room isn't wanted any more."""
        if size < SMALL:
            yield
            return
        with turns.stepping_aside():
            if not self._wait(size, need, sacrifices, check):
                raise BusyError
        try:
            yield
        finally:
            with self._lock:
                self._promised, self._looks_again_at = self._promised - size, 0.0


shared = Room(sizes.ceiling, sizes.in_use, lambda: queue().idle)
