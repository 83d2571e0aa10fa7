"""Many passes, a few at a time: the figure fills in as they go, and they can be stopped."""

from collections.abc import Hashable
from typing import TypeVar

from torch import Tensor

from engine import Trace
from engine.analysis.flow import lane_ids
from engine.analysis.why.sweeps import Sweep
from engine.figures.markup import button, event, row, tag
from ui.server import passes
from ui.view import state
from ui.view.page import Page
from ui.widgets import layout
from ui.widgets.text import html

from .settings import STOPPED

T = TypeVar("T")
SHORT = 8  # parts: a sweep with no more than this is done in one go
AT_A_TIME = 2
SOON = 0.05  # seconds


def _lasting(argument: object) -> object:
    """A trace that had to make room is made again, and what was done with it still holds."""
    if isinstance(argument, Trace):
        return argument.model, lane_ids(argument), argument.edits
    return argument


def advance(page: Page, name: str, sweep: Sweep[T]) -> tuple[T, float]:
    """The result so far, and the share of the work that is done."""
    key = passes.identity([sweep.work, *map(_lasting, sweep.arguments)])
    done = layout.remembered(name, key, dict[Hashable, Tensor])
    allowed = SHORT if len(sweep.parts) <= SHORT else 0 if STOPPED(page) else AT_A_TIME
    for part in (part for part in sweep.parts if part not in done):
        asked = *sweep.arguments, part
        if not passes.queue().has(passes.identity((sweep.work, *asked))):
            if not allowed:
                break
            allowed -= 1
        done[part] = passes.compute(sweep.work, *asked)
    if len(done) < len(sweep.parts) and not STOPPED(page):
        state.again_in(SOON)
    now = dict(done)  # a run that this one replaced may still add to it
    return sweep.result(now), len(now) / len(sweep.parts) if sweep.parts else 1.0


def progress(page: Page, doing: str, share: float) -> None:
    if STOPPED(page):
        said, control = f"Stopped at {share:.0%}.", button("Go on", event({STOPPED: None}), True)
    else:
        said, control = f"{doing}…", button("Stop", event({STOPPED: 1}))
    html(tag("div", row(said, control), class_="gf-sweep", role="status"))  # it stays, for a click
    html(tag("progress", value=share, max=1, aria_label=doing))
