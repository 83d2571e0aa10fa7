"""Long work that is neither a pass nor training, such as cutting a large text into tokens."""

from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from engine import InputError

T = TypeVar("T")
_worker = ThreadPoolExecutor(1, "background")  # one at a time leaves a core for everyone else


class Task(Generic[T]):
    """`work` is given a function to call with the share that it has done."""

    def __init__(
        self,
        key: Hashable,
        work: Callable[[Callable[[float], None]], T],
        worker: Executor = _worker,
    ) -> None:
        self.key, self.share, self._is_wanted = key, 0.0, True
        self.future: Future[T] = worker.submit(work, self._report)

    def _report(self, share: float) -> None:
        if not self._is_wanted:
            raise InputError("It was cancelled.")
        self.share = share

    def cancel(self) -> None:
        self._is_wanted = False
        self.future.cancel()

    @property
    def nbytes(self) -> int:
        has_result = (
            self.future.done() and not self.future.cancelled() and not self.future.exception()
        )
        return getattr(self.future.result(), "nbytes", 0) if has_result else 0
