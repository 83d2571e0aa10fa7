"""One step's picture: whose design it is, its halves, and the way between them."""

from functools import cache

from ...checkpoints.assembly import count_parameters
from ..film.frame import Frame, arrow, straight
from ..film.shapes import Area
from ..markup import short_count
from .half import Half, Point
from .steps import Step

_weights = cache(count_parameters)


def _heading(frame: Frame, step: Step) -> None:
    milestone = step.milestone
    is_there = step.change == milestone.changes[-1]
    title = f"{'' if is_there else 'Towards '}{milestone.name}, {milestone.year}"
    frame.text("model", 6, 14, title, "ink", frame.pick(24, 17), "start", bold=True)
    size = f"Sizes from {milestone.example}: {short_count(_weights(milestone.config))} weights"
    frame.text("size", *frame.pick((290, 16), (6, 34)), size, "muted", anchor="start")
    if step.change.choices:
        x = frame.width - frame.pick(100, 80)
        frame.box("legend", Area.around(x, 14, 22, 16), "", "second", 5)
        frame.text("legend", x + 18, 14, "changed", "second", anchor="start", bold=True)


def _join(frame: Frame, start: Point, end: Point) -> None:
    """From the end of the encoder, through the gap between the halves, to cross-attention."""
    gap = frame.pick(232, 184)
    corners: list[Point] = [frame.pick((x, gap), (gap, y)) for x, y in (start, end)]
    route = straight(start, *corners) + arrow(corners[-1], end)
    frame.line("consults", route, "cross_attention", 2.5)


def draw(frame: Frame, step: Step) -> None:
    _heading(frame, step)
    halves = [Half(frame, step, name) for name in step.design.halves]
    for half in halves:
        half.draw()
    if len(halves) > 1:
        _join(frame, *(half.joint for half in halves))
