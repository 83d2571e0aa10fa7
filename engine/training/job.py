"""Training in the background: it can be paused, watched and abandoned."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..errors import InputError
from ..language_model import Model
from ..lazy import cached_property
from .inspection import OpenedStep, open_step
from .loop import Progress, Score, Trainer, TrainingStoppedError

State = Literal["queued", "running", "paused", "ended"]
REPORTS = 30  # about this many in a run, closer together at its start
WORKING_COPIES = 4  # the weights, their gradients and the optimiser's state
MOST_POINTS = 300  # of the training loss; beyond it neighbours are averaged


@dataclass(frozen=True)
class Report:
    step: int
    seconds: float
    score: Score
    rate: float
    gradients: list[float]


@dataclass(eq=False)
class Run:
    """One trainer and its history. Lists are replaced or appended to, so reading needs no lock."""

    name: str
    trainer: Trainer
    losses: list[float] = field(default_factory=list)  # one for each step
    reports: list[Report] = field(default_factory=list)
    snapshots: list[Model] = field(default_factory=list)
    progress: Progress | None = None
    failure: str | None = None

    def continued(self) -> "Run":
        """The same data and recipe once more, from the last good snapshot, with this history."""
        old, last = self.trainer, self.snapshots[-1]
        trainer = Trainer(old.data, old.recipe, device=old.device, start=last)
        losses = self.losses[: last.steps - self.first_step]
        return Run(self.name, trainer, losses, self.reports[:], self.snapshots[:])

    @property
    def first_step(self) -> int:
        return self.reports[0].step if self.reports else self.trainer.earlier_steps

    @property
    def data_bytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in vars(self.trainer.data).values())

    @cached_property
    def model_bytes(self) -> int:
        return sum(weights.nbytes for weights in self.trainer.network.parameters())

    def metrics(self) -> Iterator[Sequence[object]]:
        """A heading, then a row for each step. Some columns are measured only now and then."""
        reports = {report.step: report for report in self.reports[:]}
        blocks = [f"gradient_{n}" for n in range(len(self.reports[0].gradients))]
        yield "step", "train_loss", "val_loss", "accuracy", "learning_rate", "seconds", *blocks
        for step, loss in enumerate([None, *self.losses], self.first_step):
            if at := reports.get(step):
                measured = at.score.loss, at.score.accuracy, at.rate, at.seconds
                yield step, loss, *measured, *at.gradients
            else:
                yield step, loss, *[None] * (4 + len(blocks))

    def smoothed_losses(self) -> tuple[list[int], list[float]]:
        losses = self.losses[:]
        size = max(1, -(-len(losses) // MOST_POINTS))
        ends = [min(at + size, len(losses)) for at in range(0, len(losses), size)]
        parts = [losses[at : at + size] for at in range(0, len(losses), size)]
        return [self.first_step + end for end in ends], [sum(p) / len(p) for p in parts]


class Line:
    """The jobs that are training or waiting to, in order."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.changed = threading.Condition()


@dataclass(frozen=True)
class Rules:
    seconds: float = float("inf")  # of training
    abandoned_seconds: float = 600  # without a heartbeat
    snapshot_bytes: int = 2**28
    at_once: int = 1
    most_waiting: int = 8
    cpu_share: float = 1.0
    should_yield: Callable[[], bool] = lambda: False  # true while more urgent work is waiting
    keep: Callable[[Model, bool], None] = lambda newest, resting: None  # hears of each snapshot


class Job:
    """Several runs take a step each in turn, so that their curves grow together."""

    def __init__(self, runs: Sequence[Run], line: Line, rules: Rules, paused: bool = False) -> None:
        self.runs, self.line, self.rules = runs, line, rules
        self.state: State = "paused" if paused else "queued"
        self.ending: str | None = None  # why it ended early
        self.opened: OpenedStep | None = None
        self._wanted: Literal["run", "pause", "step", "stop"] = "pause" if paused else "run"
        self._heard = time.monotonic()
        self._steps = [run.trainer.run() for run in runs]
        with line.changed:
            if len(line.jobs) >= rules.at_once + rules.most_waiting:
                raise InputError("Too many visitors are waiting to train. Try again in a minute.")
            if not paused:
                line.jobs.append(self)
        self._thread = threading.Thread(target=self._work, name="training", daemon=True)
        self._thread.start()

    def heartbeat(self) -> None:
        self._heard = time.monotonic()

    @property
    def abandoned(self) -> bool:
        return time.monotonic() - self._heard > self.rules.abandoned_seconds

    def ask(self, wanted: Literal["run", "pause", "step", "stop"], patience: float = 0.5) -> None:
        """Tell the job what to do, and give it a moment to get there."""
        with self.line.changed:
            self._wanted, steps = wanted, self.runs[0].trainer.steps
            self.line.changed.notify_all()
            reached = {
                "run": lambda: self.state != "paused",
                "pause": lambda: self.state == "paused",
                "step": lambda: self.state == "paused" and self.runs[0].trainer.steps > steps,
                "stop": lambda: False,
            }[wanted]
            self.line.changed.wait_for(lambda: reached() or self.state == "ended", patience)

    def join(self, timeout: float | None = None) -> None:
        self._thread.join(timeout)

    @property
    def ahead(self) -> int:
        """How many jobs must end before this one starts."""
        jobs = self.line.jobs[:]
        return max(0, jobs.index(self) - self.rules.at_once + 1) if self in jobs else 0

    @property
    def done(self) -> float:
        return max(run.progress.done if run.progress else 0.0 for run in self.runs)

    @property
    def seconds(self) -> float:
        return sum(run.trainer.seconds for run in self.runs)

    @property
    def seconds_left(self) -> float | None:
        return (
            self.seconds / self.done * (1 - self.done) / self.rules.cpu_share if self.done else None
        )

    @property
    def nbytes(self) -> int:
        return sum(
            (len(run.snapshots) + WORKING_COPIES) * run.model_bytes + run.data_bytes
            for run in self.runs
        )

    def _set(self, state: State) -> None:
        with self.line.changed:
            self.state = state
            if state in ("paused", "ended") and self in self.line.jobs:
                self.line.jobs.remove(self)
            elif state == "queued" and self not in self.line.jobs:
                self.line.jobs.append(self)
            self.line.changed.notify_all()

    def _turns(self) -> Iterator[None]:
        """Yield whenever a step may be taken, until the job should end."""
        while self._wanted != "stop":
            if self.abandoned:
                self.ending = "It stopped by itself, because nobody was watching."
                return
            if self.seconds > self.rules.seconds:
                self.ending = f"It reached this server's limit of {self.rules.seconds:g} seconds."
                return
            if self._wanted == "pause":
                if self.state != "paused":
                    self._report_all()
                    self._set("paused")
            elif self._wanted == "step":  # too brief to be worth queueing for
                self._set("running")
                yield
                continue
            else:
                if self not in self.line.jobs:
                    self._set("queued")
                if not self.ahead:
                    if self.state != "running":
                        self._set("running")
                    yield
                    continue
            with self.line.changed:
                if self._wanted == ("pause" if self.state == "paused" else "run"):
                    self.line.changed.wait(0.2)

    def _work(self) -> None:
        try:
            self._report_all()
            for _ in self._turns():
                began, single = time.perf_counter(), self._wanted == "step"
                going = [self._step(at, single) for at in range(len(self.runs))]
                if not any(going):
                    break
                with self.line.changed:
                    self._wanted = "pause" if single and self._wanted == "step" else self._wanted
                self._give_way(time.perf_counter() - began)
            self._report_all()
        except Exception as error:  # a thread has nobody to raise to
            self.ending = f"Training failed: {error}"
        finally:
            self._set("ended")

    def _give_way(self, busy: float) -> None:
        if self.rules.cpu_share < 1:
            time.sleep(busy * (1 / self.rules.cpu_share - 1))
        patience = time.monotonic() + 0.25  # so that training is slowed but never starved
        while self.rules.should_yield() and time.monotonic() < patience:
            time.sleep(0.005)

    def _step(self, at: int, single: bool) -> bool:
        run, steps = self.runs[at], self._steps[at]
        if run.failure:
            return False
        try:
            if single and at == 0:
                progress, self.opened = open_step(run.trainer, steps)
            else:
                progress = next(steps, None)
        except TrainingStoppedError as error:
            run.failure = f"{error} The last good snapshot is kept."
            return False
        if progress is None:
            return False
        run.progress = progress
        run.losses.append(progress.loss)
        gap = min(
            max(2, run.reports[-1].step - run.trainer.earlier_steps),
            run.trainer.recipe.steps / REPORTS,
        )
        if run.trainer.earlier_steps + progress.step >= run.reports[-1].step + gap:
            self._report(run)
            self.rules.keep(run.snapshots[-1], False)
        return progress.done < 1

    def _report_all(self) -> None:
        for run in self.runs:
            self._report(run)
            if run.trainer.steps:
                self.rules.keep(run.snapshots[-1], True)

    def _report(self, run: Run) -> None:
        trainer = run.trainer
        step = trainer.earlier_steps + trainer.steps
        if run.failure or (run.reports and run.reports[-1].step == step):
            return
        try:
            snapshot, score = trainer.snapshot("your model"), trainer.score()
            if trainer.steps:
                trainer.require_sound(score.loss)
        except TrainingStoppedError as error:
            run.failure = f"{error} The last good snapshot is kept."
            return
        kept, room = [*run.snapshots, snapshot], self.rules.snapshot_bytes // len(self.runs)
        while len(kept) > 1 and len(kept) * run.model_bytes > room:
            del kept[_most_crowded(kept)]
        rate = run.progress.rate if run.progress else 0.0
        report = Report(step, trainer.seconds, score, rate, trainer.gradient_sizes())
        run.snapshots = kept
        run.reports.append(report)


def _most_crowded(snapshots: Sequence[Model]) -> int:
    """The snapshot whose loss leaves the smallest gap, relative to how far in it is."""
    steps = [snapshot.steps for snapshot in snapshots]
    inner = range(1, len(steps) - 1)
    return min(
        inner, key=lambda at: (steps[at + 1] - steps[at - 1]) / (steps[at] + 1) ** 0.5, default=0
    )
