"""Stop and Go on, for long work whose finished parts are kept."""

from collections.abc import Sequence
from typing import Any

from engine.figures.markup import button, event, row, tag

from ..view.page import Page
from ..view.settings import PRIVATE, Flag, Setting
from .text import html


def flag(reset_by: Sequence[Setting[Any]]) -> Flag:
    """It holds until the work that is asked for changes."""
    return Flag("stopped", "Stop", scope=PRIVATE, is_passing=True, reset_by=reset_by)


def control(page: Page, stopped: Flag, doing: str, reached: str) -> None:
    """Nothing in it changes while the work goes on, so it stays put for a click."""
    if stopped(page):
        said, does = f"Paused at {reached}.", button("Go on", event({stopped: None}), primary=True)
    else:
        said, does = f"{doing}…", button("Stop", event({stopped: 1}))
    html(tag("div", row(said, does), class_="gf-stopping", role="status"))
