"""The one way that a figure gets on screen."""

from collections.abc import Callable
from typing import Protocol

from markupsafe import Markup

from engine.figures.base import Drawing, Plot, Spec, Table
from engine.figures.export import csv_text
from engine.figures.markup import action, tag

from ..host import bridge
from ..view import state


class Figure(Protocol):
    def spec(self) -> Spec: ...


def answer_export(key: str, table: Callable[[], Table]) -> None:
    view = state.view()
    if request := view.exports.pop(key, None):
        view.files[request] = f"{key}.csv", csv_text(table()).encode()


def numbers_button(key: str, table: Callable[[], Table]) -> Markup | None:
    """For a figure that is made of the page's own elements, and so can't be saved as a picture."""
    answer_export(key, table)
    saving = tag("button", "CSV", aria_label="Download as CSV", data_event=action("csv", key))
    return None if state.view().is_saving else tag("span", "Save as", saving, class_="gf-export")


def show(key: str, figure: Figure) -> None:
    """Figures with the same key are redrawn in place. The key also names its exported files."""
    if isinstance(figure, Plot | Drawing):
        answer_export(key, figure.table)
    bridge.mount(f"figure-{key}", {"key": key, **figure.spec()})
