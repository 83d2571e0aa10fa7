"""The queue for heavy work. One job runs at a time, and visitors share that time fairly.

Jobs go in the order that they came, each put back by the time that its visitor has lately used.
A long job pauses between two matrix products to let a short one by, so each needs a thread.
"""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

from cachetools import LRUCache, TTLCache

from engine import InputError, pauses

from . import turns
from .sizes import size_of

T = TypeVar("T")
SMALLEST_ENTRY = 50_000  # bytes charged, so that the number of entries is bounded too
MOST_BEGUN = 3  # jobs; a paused one keeps its memory
HALF_LIFE = 1.0  # seconds, of the time that a visitor has used
MOST_DELAY = 2.0  # so that long work goes on, however many others there are
LONG, SLICE = 0.12, 0.005  # who has used this much offers to pause this often
LONGEST_PAUSE = MOST_DELAY + 1  # in case it holds a lock that the other job wants


class BusyError(InputError):
    """Too much work is waiting."""

    may_pass_later = True

    def __init__(self) -> None:
        super().__init__("The server is busy with other visitors. This page goes on by itself.")


@dataclass(frozen=True)
class Share:
    """A job's part in a batch. Jobs that wait with the same `work` and `common` run as one."""

    work: Callable[[Any, list[Any]], Sequence[Any]]  # from `common` and each `own`, each result
    common: Hashable
    own: object
    weight: float  # a batch is full at 1


@dataclass(eq=False)
class Job:
    key: Hashable | None
    work: Callable[[], Any]
    askers: list[Hashable]  # those who still wait for it
    share: Share | None = None
    keeps: bool = True  # its result is remembered under `key`
    since: float = field(default_factory=turns.place)  # it came, or last had its turn
    charged_at: float = 0.0
    can_pause: bool = True
    result: Future[Any] = field(default_factory=Future)

    @property
    def slice(self) -> float:
        """Each offer to pause does the accounts of every asker."""
        return SLICE * (1 + min(len(self.askers) // 8, 3))


class Queue:
    """Equal requests share one computation; one that nobody waits for is dropped."""

    def __init__(
        self, most_waiting: int, most_bytes: int, is_short_of_memory: Callable[[], bool] = bool
    ) -> None:
        self.most_waiting, self.is_short_of_memory = most_waiting, is_short_of_memory
        self.results: LRUCache[Hashable, Any] = LRUCache(
            most_bytes, getsizeof=lambda value: max(size_of(value), SMALLEST_ENTRY)
        )
        self._waiting: list[Job] = []
        self._begun: dict[Job, list[Job]] = {}  # each with the whole of its batch
        self._running: Job | None = None
        self._used: TTLCache[Hashable, tuple[float, float]] = TTLCache(10_000, 10 * HALF_LIFE)
        self._changed = threading.Condition()
        # The first thread does all that it can, as torch keeps its caches by thread.
        self._free = [SimpleQueue[Job]() for _ in range(MOST_BEGUN)]
        for lane in self._free:
            threading.Thread(target=self._serve, args=[lane], name="passes", daemon=True).start()
        self._lanes = [*self._free]

    @property
    def idle(self) -> bool:
        return not self._waiting and not self._begun

    def is_wanted(self) -> bool:
        """Does any job wait for the one that is running?"""
        return bool(self._waiting) or len(self._begun) > 1

    def _found(self, key: Hashable | None) -> Job | None:
        jobs = (job for batch in (self._waiting, *self._begun.values()) for job in batch)
        return None if key is None else next((job for job in jobs if job.key == key), None)

    def submit(
        self,
        key: Hashable | None,
        work: Callable[[], Any],
        asker: Hashable = None,
        share: Share | None = None,
        keeps: bool = True,
    ) -> Job:
        with self._changed:
            job = Job(key, work, [asker], share, keeps and key is not None)
            if key in self.results:
                job.result.set_result(self.results[key])
            elif same := self._found(key):
                same.askers.append(asker)
                return same
            elif len(self._waiting) + len(self._begun) >= self.most_waiting:
                raise BusyError
            else:
                self._waiting.append(job)
                self._hand_on()
            return job

    def run(
        self,
        key: Hashable | None,
        work: Callable[[], T],
        check: Callable[[], object],
        asker: Hashable = None,
        share: Share | None = None,
        keeps: bool = True,
    ) -> T:
        """Wait for the result. `check` is called meanwhile, and raises if it isn't wanted now."""
        job = self.submit(key, work, asker, share, keeps)
        try:
            if not job.result.done():
                with turns.stepping_aside():
                    while wait([job.result], self._between_looks(job)).not_done:
                        check()
        finally:
            with self._changed:
                job.askers.remove(asker)
                if not job.askers and job in self._waiting:
                    self._waiting.remove(job)
        result: T = job.result.result()
        return result

    def _between_looks(self, job: Job) -> float:
        """A crowd that looks up too often leaves no time for the work."""
        return 0.02 + 0.003 * (len(self._waiting) + len(job.askers))

    def forget(self) -> None:
        with self._changed:
            self.results.clear()

    def forget_largest(self, n_bytes: int) -> bool:
        """Until that much is gone. False if there was nothing to forget."""
        with self._changed:
            sizes = {key: size_of(result) for key, result in self.results.items()}
            for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
                del self.results[key]
                if (n_bytes := n_bytes - sizes[key]) <= 0:
                    break
            return bool(sizes)

    def has(self, key: Hashable) -> bool:
        """Is it done, or under way?"""
        with self._changed:
            return key in self.results or self._found(key) is not None

    # Whose turn it is. All of these are called with the lock held.

    def _used_by(self, asker: Hashable) -> float:
        seconds, when = self._used.get(asker, (0.0, 0.0))
        return float(seconds * 0.5 ** ((time.monotonic() - when) / HALF_LIFE))

    def _delay(self, job: Job) -> float:
        return min([MOST_DELAY, *map(self._used_by, job.askers)])

    def _next(self) -> Job | None:
        is_full = self._waiting and self._begun and (not self._free or self.is_short_of_memory())
        jobs = [*self._begun, *([] if is_full else self._waiting)]
        return min(jobs, key=lambda job: job.since + self._delay(job), default=None)

    def _charge(self, job: Job) -> None:
        askers, now = (
            [asker for each in self._begun[job] for asker in each.askers],
            time.monotonic(),
        )
        for asker in askers:
            self._used[asker] = self._used_by(asker) + (now - job.charged_at) / len(askers), now
        job.charged_at = now

    def _begin(self, job: Job) -> None:
        batch = [job]
        if share := job.share:
            room = 1 - share.weight
            for other in self._waiting:
                own = other.share
                if other is job or not own or (own.work, own.common) != (share.work, share.common):
                    continue
                if own.weight <= room:
                    room -= own.weight
                    batch.append(other)
        self._waiting = [other for other in self._waiting if other not in batch]
        self._begun[job] = batch
        self._free.remove(lane := min(self._free, key=self._lanes.index))
        lane.put(job)

    def _hand_on(self) -> None:
        if not self._running and (job := self._next()):
            self._running, job.charged_at = job, time.monotonic()
            if job in self._begun:
                self._changed.notify_all()
            else:
                self._begin(job)

    # The threads.

    def _give_way(self, job: Job) -> float:
        if (began := time.monotonic()) - job.charged_at < job.slice or not job.can_pause:
            return 0.0
        with self._changed:
            self._charge(job)
            if self._running is job:
                job.since = job.charged_at
                if (delay := self._delay(job)) < LONG or 2 * self._delay(
                    self._next() or job
                ) > delay:
                    return 0.0
                self._running = None
            self._hand_on()
            other = self._running
            has_its_turn = self._changed.wait_for(lambda: self._running is job, LONGEST_PAUSE)
            job.can_pause = has_its_turn or self._running is not other  # or that one is stuck
            job.charged_at = time.monotonic()
            return job.charged_at - began

    def _serve(self, lane: SimpleQueue[Job]) -> None:
        while True:
            self._do(lane.get(), lane)

    def _do(self, job: Job, lane: SimpleQueue[Job]) -> None:
        with self._changed:
            batch = self._begun[job]
        # A batch is short, and is many visitors' turn at once.
        handed = pauses.give_way.set(None if job.share else lambda: self._give_way(job))
        results: Sequence[Any] = []
        sizes: list[float] = []
        failure = None
        try:
            if job.share and len(batch) > 1:
                shares = [each.share.own for each in batch if each.share]
                results = job.share.work(job.share.common, shares)
            else:
                results = [job.work()]
            sizes = [*map(self.results.getsizeof, results)]
        except BaseException as error:  # it belongs to whoever asked; the worker carries on
            failure = error
        pauses.give_way.reset(handed)
        with self._changed:
            self._charge(job)
            del self._begun[job]
            self._running = None if self._running is job else self._running
            for each, result, size in zip(batch, results, sizes, strict=False):
                if each.keeps and size <= self.results.maxsize:
                    self.results[each.key] = result
            self._free.append(lane)
            self._hand_on()
        for at, each in enumerate(batch):
            if failure:
                each.result.set_exception(failure)
            else:
                each.result.set_result(results[at])
