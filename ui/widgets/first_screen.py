"""A page's first screen: one figure, a row of pickers, and panels that open on request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.figures.markup import event, switch

from ..view.page import Page
from ..view.settings import Choice, Number, Setting, Whole
from ..view.shared import LAYER
from . import controls
from .text import html

MOST_PILLS = 12
FIGURE = 3  # its width, against those of the panels beside it


@dataclass(frozen=True, eq=False)
class Panel(Setting[bool]):
    """Closed at first. Choosing one of its `reset_by`, in a link or by a click, opens it."""

    def read(self, raw: str | None, page: Page) -> tuple[bool, str | None]:
        asked_for = any(setting.raw(page) is not None for setting in self.reset_by)
        return asked_for if raw is None else raw == "1", None


def arithmetic_panel(*opened_by: Setting[Any]) -> Panel:
    return Panel("detail", "Show the arithmetic", reset_by=opened_by)


def columns(page: Page, panels: dict[Panel, float], widest: int = 1000) -> Sequence[Any]:
    """The figure's column, then one of the given width for each panel, or None if it is closed."""
    opened = [panel for panel in panels if panel(page)]
    widths = [FIGURE, *(panels[panel] for panel in opened)]
    with st.container(horizontal_alignment="center", key="first_screen"):
        figure, *beside = st.columns(
            widths, gap="medium", width="stretch" if opened or page.presenting else widest
        )
    return [figure, *map(dict(zip(opened, beside, strict=True)).get, panels)]


def stacked(page: Page, panel: Panel) -> Sequence[Any]:
    """As `columns`, for a figure that needs the whole width: its panel opens under it."""
    with st.container(horizontal_alignment="center", key="first_screen"):
        return [st.container(), st.container(width=460) if panel(page) else None]


def pickers() -> DeltaGenerator:
    return st.container(
        horizontal=True, horizontal_alignment="center", vertical_alignment="center", key="pickers"
    )


def stepper(page: Page, setting: Whole | Number, width: int = 170) -> None:
    with st.container(width=width):
        controls.number(page, setting)


def pills(page: Page, setting: Choice, label: str = "") -> None:
    with st.container(width="content"):
        controls.choose(page, setting, label)


def blocks(page: Page) -> None:
    if page.n_layers > MOST_PILLS:
        stepper(page, LAYER)
        return
    with st.container(width="content"):
        controls.layer(page)


def opener(page: Page, panel: Setting[bool], label: str = "") -> None:
    with st.container(width="content"):
        html(switch(label or panel.label, panel(page), event({panel: 1}), event({panel: 0})))
