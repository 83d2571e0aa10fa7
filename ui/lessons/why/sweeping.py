"""Many passes, a few at a time: the figure fills in as they go, and they can be stopped."""

import time
from collections.abc import Hashable
from functools import partial
from typing import TypeVar

from torch import Tensor

from engine import InputError, Trace
from engine.analysis.flow import lane_ids
from engine.analysis.why.sweeps import Sweep
from engine.figures.markup import tag
from ui.server import passes
from ui.view import state
from ui.view.page import Page
from ui.widgets import layout, stopping
from ui.widgets.text import html

from .settings import STOPPED

T = TypeVar("T")
SHORT = 8  # parts: a sweep with no more than this is done in one go
TURN_SECONDS = 0.4  # of work, before the figure is drawn again
UNASKED = 200  # parts, after which it waits to be asked: a forgotten tab mustn't work for an hour
SOON = 0.05  # seconds


def _lasting(argument: object) -> object:
    """A trace that had to make room is made again, and what was done with it still holds."""
    if isinstance(argument, Trace):
        return argument.model, lane_ids(argument), argument.edits
    return argument


def advance(page: Page, name: str, sweep: Sweep[T]) -> tuple[T, float]:
    """The result so far, and the share of the work that is done."""
    key = passes.identity([sweep.work, *map(_lasting, sweep.arguments)]), [*sweep.parts]
    done = layout.remembered(name, key, dict[Hashable, Tensor])
    waiting = [part for part in sweep.parts if part not in done]
    is_saving = state.view().is_saving  # so nobody could press Go on
    if is_saving and len(sweep.parts) > UNASKED:
        raise InputError("It takes too long to work out. Give it a shorter prompt.")
    if len(sweep.parts) <= SHORT or is_saving:  # these are remembered for other visitors too
        for part in waiting:
            done[part] = passes.compute(sweep.work, *sweep.arguments, part)
    elif waiting and not STOPPED(page):
        until = time.monotonic() + TURN_SECONDS
        for part in waiting:
            work = partial(sweep.work, *sweep.arguments, part)
            done[part] = passes.run(work)
            if len(done) % UNASKED == 0 and len(done) < len(sweep.parts):
                page.set({STOPPED: 1})
            if STOPPED(page) or time.monotonic() >= until:
                break
        if len(done) < len(sweep.parts):
            state.again_in(SOON)
    now = dict(done)  # a run that this one replaced may still add to it
    return sweep.result(now), len(now) / len(sweep.parts) if sweep.parts else 1.0


def progress(page: Page, doing: str, share: float) -> None:
    stopping.control(page, STOPPED, doing, f"{share:.0%}")
    html(tag("progress", value=share, max=1, aria_label=doing))
