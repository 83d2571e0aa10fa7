"""Training in the background. A job is one person's, and equal jobs follow the same work."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from ..language_model import Model
from .inspection import OpenedStep
from .run import FIRST_STEPS, REPORTS, Run

State = Literal["queued", "running", "paused", "ended"]
Wish = Literal["run", "pause", "step", "stop"]
Keep = Callable[[Model, bool], None]  # hears of each snapshot, and whether the run rests there


@dataclass(frozen=True)
class Rules:
    seconds: float = inf  # of work
    round_seconds: float = inf  # in a crowd, after which it takes a break
    abandoned_seconds: float = 600  # without a heartbeat
    snapshot_bytes: int = 2**28
    memory_bytes: float = inf  # for the whole line
    at_once: int = 1
    most_waiting: int = 8
    cpu_share: float = 1.0
    should_yield: Callable[[], bool] = lambda: False  # true while more urgent work is waiting


@dataclass(eq=False)
class Work:
    """Its runs take a step each in turn, so that their curves grow together."""

    runs: Sequence[Run]
    rules: Rules
    key: Hashable | None = None  # work with an equal key gives equal numbers at every step
    expected: float = 0.0  # seconds of work in a step, by estimate
    step_cost: float = 0.0  # the same, as measured
    cost: float = 0.0  # seconds of work so far
    level: float = 0.0  # seconds for each of its jobs: the lowest has the next turn
    doing: Wish | None = None
    breaks_at: float = inf
    is_crowded: bool = False
    is_taken: bool = False  # by a thread
    jobs: list["Job"] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return max(run.trainer.steps for run in self.runs)

    @property
    def all_steps(self) -> int:
        return max(run.trainer.recipe.steps for run in self.runs)

    @property
    def is_new(self) -> bool:
        return self.steps < FIRST_STEPS

    @property
    def cost_left(self) -> float:
        left = (1 - self.steps / self.all_steps) * whole_cost(self.step_cost, self.all_steps)
        return max(0.0, min(left, self.rules.seconds - self.cost))

    def report(self, runs: Sequence[Run]) -> None:
        for run in runs:
            run.report()
            run.thin(self.rules.snapshot_bytes / len(self.runs))

    def hand_over(self, resting: bool) -> None:
        run = self.runs[0]
        if run.trainer.steps and run.snapshots:
            for job in self.jobs[:]:
                if job.keep:
                    job.keep(run.snapshots[-1], resting)


def whole_cost(step_cost: float, steps: int) -> float:
    """A report takes about as long as a step."""
    return step_cost * (steps + min(steps, REPORTS))


@dataclass(eq=False)
class Job:
    """Nothing that it is asked to do affects another job, even one that follows the same work."""

    work: Work
    keep: Keep | None
    wish: Wish
    heard: float  # when its owner was last seen
    state: State = "queued"
    ending: str | None = None  # why it ended early
    on_a_break: bool = False  # the crowd paused it, and not its owner
    joined_at: int = 0  # the step that the work had reached for others
    opened: OpenedStep | None = None

    @property
    def runs(self) -> Sequence[Run]:
        return self.work.runs

    @property
    def is_working(self) -> bool:
        """Or about to change its state."""
        return self.state != "ended" and (self.state, self.wish) != ("paused", "pause")

    @property
    def done(self) -> float:
        return max(run.progress.done if run.progress else 0.0 for run in self.runs)

    def follow(self, work: Work) -> None:
        if self in self.work.jobs:
            self.work.jobs.remove(self)
        self.work = work
        work.jobs.append(self)

    def end(self, why: str) -> None:
        if self.wish != "stop":
            self.wish, self.ending = "stop", why
