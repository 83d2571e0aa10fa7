"""From 2017 to today: one diagram of a Transformer, which changes a part at a time."""

from collections.abc import Callable
from functools import partial

from ..base import Table
from ..film.frame import TALL, WIDE, Frame
from ..film.reel import Words, reel
from ..markup import Event
from .changes import MILESTONES, Change
from .diagram import draw
from .steps import STEPS, Step

__all__ = ["NAMES", "OUTLINE", "SCREENS", "STEPS", "table", "told"]

NAMES = [step.change.name for step in STEPS]
OUTLINE = [(milestone.name, len(milestone.changes)) for milestone in MILESTONES]
SCREENS = [WIDE._replace(height=420), TALL._replace(height=550)]

Link = Callable[[Change], tuple[str, Event] | None]


def _beat(step: Step, link: Link, frame: Frame) -> Words:
    draw(frame, step)
    return Words(step.change.caption, step.change.reason, link(step.change))


def told(link: Link) -> bytes:
    return reel([partial(_beat, step, link) for step in STEPS], SCREENS)


def table() -> Table:
    return [
        ("model", "change", *vars(STEPS[0].design)),
        *((step.milestone.name, step.change.name, *vars(step.design).values()) for step in STEPS),
    ]
