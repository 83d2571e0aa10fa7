"""The adapters that are being trained: one at a time, shortest first, through the shared queue."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakSet, WeakValueDictionary

from engine import InputError, Model, pauses
from engine.tuning.course import Course, Progress, Task

from . import crowd, passes
from .limits import MB, Limits

BUSY_SECONDS = 0.5
WORKING_COPIES = 5  # the adapter, its gradient, Adam's two memories, and the copy on screen


def memory_for(allowed: Limits) -> int | None:
    return allowed.training_memory_mb * MB if allowed.public else None


class Run:
    """Everyone who asks for the same task on the same model follows the same run."""

    def __init__(self, model: Model, task: Task, work: int, allowed: Limits) -> None:
        # It holds the model, until it has ended.
        self.course: Course | None = Course(model, task, memory_for(allowed))
        self.task, self.work, self.allowed = task, work, allowed
        self.progress: Progress | None = None
        self.looked: Progress | None = None  # the last whose replies are those of its adapter
        self.followers: WeakSet[Follower] = WeakSet()
        self.seconds = 0.0
        self.ending: str | None = None  # why it ended early

    @property
    def work_left(self) -> int:
        return self.work * (
            (self.task.recipe.steps or 0) - (self.progress.step if self.progress else 0)
        )


@dataclass(eq=False)
class Follower:
    """One visitor's view of a run. If they stop, they keep it as it then was."""

    task: Task
    prompts: Sequence[str]  # the watched ones, as they were typed
    is_private: bool
    is_watched: Callable[[], bool]
    run: Run | None = None
    is_stopping: bool = False
    ending: str | None = None
    _kept: Progress | None = None

    @property
    def progress(self) -> Progress | None:
        return run.progress if (run := self.run) else self._kept

    @property
    def is_going(self) -> bool:
        return bool((run := self.run) and run.course)

    @property
    def ahead(self) -> int:
        with _changed:
            order = sorted(_going, key=lambda run: run.work_left)
        return order.index(self.run) if self.run in order else 0

    @property
    def nbytes(self) -> int:
        sharers = len(run.followers) if (run := self.run) else 1
        size = progress.adapter.nbytes if (progress := self.progress) else 0
        return size * (WORKING_COPIES if self.is_going else 1) // max(1, sharers)

    def leave(self, ending: str | None = None) -> None:
        with _changed:
            if run := self.run:
                self._kept, self.ending, self.run = run.looked, ending, None
                run.followers.discard(self)
                _changed.notify_all()

    def stop(self) -> None:
        """After one more step, so that its last replies are those of the adapter that is kept."""
        with _changed:
            if (run := self.run) and run.course:
                self.is_stopping = run.course.wants_look = True
                if not run.progress:
                    self.leave()

    def wait(self, seconds: float) -> None:
        with _changed:
            _changed.wait_for(lambda: not self.is_going, seconds)


_changed = threading.Condition()
_going: list[Run] = []
_known: WeakValueDictionary[Hashable, Run] = WeakValueDictionary()


def watchers() -> int:
    with _changed:
        return sum(len(run.followers) for run in _going)


def follow(follower: Follower, model: Model, work: int, allowed: Limits) -> None:
    key = passes.identity(model), follower.task, allowed
    with _changed:
        run = _known.get(key)
        if not run or run.ending:
            if len(_going) >= allowed.training_runs + allowed.training_queue:
                raise InputError("Too many visitors are waiting to train. Try again in a minute.")
            _known[key] = run = Run(model, follower.task, work, allowed)
            if not _going:
                threading.Thread(target=_serve, name="adapters", daemon=True).start()
            _going.append(run)
        follower.run = run
        run.followers.add(follower)


def _part(run: Run, course: Course) -> bool:
    """False once there are no more."""
    began = pauses.clock()
    is_going = next(course.parts, False) is None
    run.seconds += pauses.clock() - began
    return is_going


def _advance(run: Run, course: Course) -> bool:
    try:
        return passes.queue().run(None, partial(_part, run, course), lambda: None, __name__)
    except passes.BusyError:
        time.sleep(BUSY_SECONDS)
        return True
    except Exception as error:  # a thread has nobody to raise to
        run.ending = f"Training failed: {error}"
        return False


def _report(run: Run, course: Course, is_going: bool) -> None:
    """Called with the lock held."""
    is_new, run.progress = course.progress is not run.progress, course.progress
    if can_end := is_new and run.progress and run.progress.step and run.progress.has_looked:
        run.looked = run.progress
    if is_going and run.seconds > run.allowed.training_seconds:
        course.wants_look = True
        if can_end or not run.progress:  # or else after one more step
            run.ending = (
                f"It reached this server's limit of {run.allowed.training_seconds} seconds."
            )
    for follower in [*run.followers]:
        if run.ending or (follower.is_stopping and can_end):
            follower.leave(run.ending)
        elif is_going and not follower.is_watched():
            follower.leave("It stopped by itself, because nobody was watching.")
    if is_going and not run.followers:
        run.ending = run.ending or "Everyone has stopped it."
    if run.ending or not is_going:
        course.parts.close()
        run.course = None
        _going.remove(run)
    _changed.notify_all()


def _rest(seconds: float, share: float) -> None:
    """After so many seconds of work. The share holds only while others need the time."""
    if share < 1 and (crowd.is_large() or crowd.training_line.crowd[0] or not passes.queue().idle):
        time.sleep(seconds * (1 / share - 1))


def _serve() -> None:
    while True:
        with _changed:
            run = min(_going, key=lambda run: (bool(run.followers), run.work_left))
        assert run.course
        before = run.seconds
        is_going = _advance(run, run.course) if run.followers else True
        _rest(run.seconds - before, run.allowed.training_cpu_share)
        with _changed:
            _report(run, run.course, is_going)
            if not _going:
                return
