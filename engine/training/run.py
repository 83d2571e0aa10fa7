"""One trainer, and the history that it leaves: losses, scores and snapshots."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..language_model import Model
from ..lazy import cached_property
from .inspection import OpenedStep, open_step
from .loop import Progress, Score, Trainer, TrainingStoppedError

REPORTS = 30  # about this many in a run, closer together at its start
FIRST_STEPS = 3  # up to the first report, and enough to see the loss fall
WORKING_COPIES = 4  # the weights, their gradients and the optimiser's state
MOST_POINTS = 300  # of the training loss; beyond it neighbours are averaged
_replacing = threading.Lock()  # any thread may thin a run's snapshots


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
    working_copies: int = WORKING_COPIES

    def forked(self) -> "Run":
        """A copy that goes on by itself, exactly as this one would."""
        lists = {name: getattr(self, name)[:] for name in ("losses", "reports", "snapshots")}
        return replace(self, trainer=self.trainer.forked(), **lists)

    def continued(self) -> "Run":
        """The same data and recipe once more, from the last good snapshot, with this history."""
        old, last = self.trainer, self.snapshots[-1]
        trainer = Trainer(old.data, old.recipe, device=old.device, start=last)
        losses = self.losses[: last.steps - self.first_step]
        return Run(self.name, trainer, losses, self.reports[:], self.snapshots[:])

    @property
    def first_step(self) -> int:
        return self.reports[0].step if self.reports else self.trainer.earlier_steps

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

    @property
    def is_over(self) -> bool:
        return bool(self.failure) or self.trainer.steps >= self.trainer.recipe.steps

    def step(self, opened: bool = False) -> OpenedStep | None:
        steps = self.trainer.run()
        try:
            progress, seen = open_step(self.trainer, steps) if opened else (next(steps, None), None)
        except TrainingStoppedError as error:
            self._fail(error)
            return None
        if progress:
            self.progress = progress
            self.losses.append(progress.loss)
        return seen

    @property
    def report_is_due(self) -> bool:
        last = self.reports[-1].step - self.trainer.earlier_steps
        gap = min(max(FIRST_STEPS, last), self.trainer.recipe.steps / REPORTS)
        return self.trainer.steps >= last + gap

    def report(self) -> None:
        """Score it and take a snapshot, unless that has been done at this step."""
        trainer = self.trainer
        step = trainer.earlier_steps + trainer.steps
        if self.failure or (self.reports and self.reports[-1].step == step):
            return
        try:
            snapshot, score = trainer.snapshot("your model"), trainer.score()
            if trainer.steps:
                trainer.require_sound(score.loss)
        except TrainingStoppedError as error:
            self._fail(error)
            return
        rate = self.progress.rate if self.progress else 0.0
        report = Report(step, trainer.seconds, score, rate, trainer.gradient_sizes())
        with _replacing:
            self.snapshots = [*self.snapshots, snapshot]
        self.reports.append(report)

    def _fail(self, error: TrainingStoppedError) -> None:
        self.failure = f"{error} The last good snapshot is kept."

    def thin(self, room: float) -> None:
        """Keep the snapshots within so many bytes. The newest always stays."""
        with _replacing:
            kept = self.snapshots[:]
            while len(kept) > 1 and len(kept) * self.model_bytes > room:
                del kept[_most_crowded(kept)]
            self.snapshots = kept

    def retire(self) -> None:
        """Give up all that only further steps would need."""
        if self.snapshots:
            self.trainer.retire(self.snapshots[-1])
        self.working_copies = 0


def _most_crowded(snapshots: Sequence[Model]) -> int:
    """The snapshot whose loss leaves the smallest gap, relative to how far in it is."""
    steps = [snapshot.steps for snapshot in snapshots]
    inner = range(1, len(steps) - 1)
    return min(
        inner, key=lambda at: (steps[at + 1] - steps[at - 1]) / (steps[at] + 1) ** 0.5, default=0
    )
