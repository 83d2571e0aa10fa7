"""Downloads in the background. One goes on for as long as anyone wants it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from engine import InputError


class _CancelledError(InputError):
    """Nobody wants the download any more."""


@dataclass
class Download:
    done: int = 0
    total: int = 0
    running: bool = True
    error: InputError | None = None
    wanted_by: set[object] = field(default_factory=set)

    def report(self, done: int, total: int) -> None:
        if not self.wanted_by:
            raise _CancelledError
        self.done, self.total = done, total


by_name: dict[str, Download] = {}
_lock = threading.Lock()


def is_running(name: str) -> bool:
    return name in by_name and by_name[name].running


def failure(name: str) -> InputError | None:
    return by_name[name].error if name in by_name else None


def wanted_by(visitor: object) -> list[str]:
    with _lock:
        return [name for name, it in by_name.items() if it.running and visitor in it.wanted_by]


def start(name: str, work: Callable[[Download], object], visitor: object) -> None:
    """Start `work`, unless it is running already."""

    def run(status: Download) -> None:
        try:
            while status.wanted_by:  # someone may want it again just as it stops
                try:
                    work(status)
                    return
                except _CancelledError:
                    continue
        except InputError as error:
            status.error = error.with_traceback(None)
        finally:
            status.running = False

    with _lock:
        if is_running(name):
            by_name[name].wanted_by.add(visitor)
            return
        by_name[name] = Download(wanted_by={visitor})
        threading.Thread(target=run, args=[by_name[name]], name="download", daemon=True).start()


def cancel(name: str, visitor: object) -> None:
    if name in by_name:
        by_name[name].wanted_by.discard(visitor)
