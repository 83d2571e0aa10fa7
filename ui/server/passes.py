"""The one queue through which every visitor's heavy work goes, and its remembered results."""

import dataclasses
import itertools
import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from functools import cache
from typing import Any, ParamSpec, TypeVar

import streamlit as st
from cachetools import LRUCache

from engine import InputError, Model, Trace
from engine.tokenizers import Tokenizer
from engine.training.datasets import Dataset

from .limits import MB, shared_limits

P = ParamSpec("P")
T = TypeVar("T")
SMALLEST_ENTRY = 50_000  # bytes charged, so that the number of entries is bounded too


class BusyError(InputError):
    """Too much work is waiting."""

    may_pass_later = True

    def __init__(self) -> None:
        super().__init__("The server is busy with other visitors. Try again in a moment.")


@dataclasses.dataclass(eq=False)
class _Job:
    key: Hashable | None
    work: Callable[[], Any]
    result: Future[Any] = dataclasses.field(default_factory=Future)
    waiting: int = 1


def size_of(value: object) -> int:
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if dataclasses.is_dataclass(value) and not isinstance(value, Model):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return 50 + len(value) if isinstance(value, str | bytes) else 50


class Queue:
    """One worker. Equal requests share one computation; one that nobody waits for is dropped."""

    def __init__(self, most_waiting: int, most_bytes: int) -> None:
        self.most_waiting = most_waiting
        self.results: LRUCache[Hashable, Any] = LRUCache(
            most_bytes, getsizeof=lambda value: max(size_of(value), SMALLEST_ENTRY)
        )
        self._jobs: deque[_Job] = deque()  # the first one is running
        self._changed = threading.Condition()
        threading.Thread(target=self._serve, name="passes", daemon=True).start()

    @property
    def idle(self) -> bool:
        return not self._jobs

    def submit(self, key: Hashable | None, work: Callable[[], Any]) -> _Job:
        with self._changed:
            if key in self.results:
                job = _Job(key, work)
                job.result.set_result(self.results[key])
                return job
            for job in self._jobs:
                if key is not None and job.key == key:
                    job.waiting += 1
                    return job
            if sum(job.waiting > 0 for job in self._jobs) >= self.most_waiting:
                raise BusyError
            self._jobs.append(job := _Job(key, work))
            self._changed.notify()
            return job

    def run(self, key: Hashable | None, work: Callable[[], T], check: Callable[[], object]) -> T:
        """Wait for the result. `check` is called meanwhile, and raises if it isn't wanted now."""
        job = self.submit(key, work)
        try:
            while wait([job.result], timeout=0.02).not_done:
                check()
        finally:
            with self._changed:
                job.waiting -= 1
        result: T = job.result.result()
        return result

    def forget(self) -> None:
        with self._changed:
            self.results.clear()

    def forget_largest(self) -> bool:
        with self._changed:
            sizes = {key: size_of(result) for key, result in self.results.items()}
            largest = max(sizes, key=sizes.__getitem__, default=None)
            return largest is not None and self.results.pop(largest, None) is not None

    def has(self, key: Hashable) -> bool:
        """Is it done, or under way?"""
        with self._changed:
            return key in self.results or any(job.key == key for job in self._jobs)

    def _serve(self) -> None:
        while True:
            self._serve_next()

    def _serve_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs)
            if not (job := self._jobs[0]).waiting:
                self._jobs.popleft()
                return
        try:
            result = job.work()
        except BaseException as error:  # it belongs to whoever asked; the worker carries on
            with self._changed:
                self._jobs.popleft()
            job.result.set_exception(error)
            return
        with self._changed:
            self._jobs.popleft()
            if job.key is not None and self.results.getsizeof(result) <= self.results.maxsize:
                self.results[job.key] = result
        job.result.set_result(result)


_starting = threading.Lock()
_serials: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
_next_serial = itertools.count()


@cache
def _queue() -> Queue:
    return Queue(shared_limits().waiting_passes, shared_limits().result_memory_mb * MB)


def queue() -> Queue:
    with _starting:
        return _queue()


def identity(value: object) -> Hashable:
    """Big objects are known by a number that is never reused, so a key doesn't keep them alive."""
    if isinstance(value, Trace | Model | Tokenizer | Dataset):
        return ("object", _serials.setdefault(value, next(_next_serial)))
    if isinstance(value, list | tuple):
        return tuple(map(identity, value))
    assert isinstance(value, Hashable)
    return value


def stop_if_superseded() -> None:
    """Streamlit ends an outdated run when it next touches the session state."""
    st.session_state.get("tab")


def compute(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """`function(*arguments)`, queued and remembered. Keyword arguments must not affect it."""
    key = identity((function, *arguments))
    return queue().run(key, lambda: function(*arguments, **named), stop_if_superseded)


def compute_ahead(function: Callable[P, object], *arguments: P.args, **named: P.kwargs) -> None:
    if queue().idle:
        queue().submit(identity((function, *arguments)), lambda: function(*arguments, **named))


def stream(items: Iterator[T]) -> Iterator[T]:
    """Long work, one item to a turn, so that others get theirs and it can be interrupted."""
    while batch := queue().run(None, lambda: [*itertools.islice(items, 1)], stop_if_superseded):
        yield batch[0]
