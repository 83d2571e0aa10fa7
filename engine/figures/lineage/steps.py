"""The way from each model's design to the next one's, a change at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .changes import MILESTONES, Change, Milestone
from .designs import Design, design_of


@dataclass(frozen=True)
class Step:
    milestone: Milestone  # that it is on the way to
    change: Change
    design: Design  # once that is made


def _steps() -> Iterator[Step]:
    design = design_of(MILESTONES[0].config)
    for milestone in MILESTONES:
        goal = vars(design_of(milestone.config))
        for change in milestone.changes:
            design = replace(design, **{choice: goal[choice] for choice in change.choices})
            yield Step(milestone, change, design)


STEPS = [*_steps()]
