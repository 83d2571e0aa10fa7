"""The one way that a figure gets on screen."""

from engine.figures.base import Drawing, Plot
from engine.figures.export import csv_text

from ..host import bridge
from ..view import state


def show(key: str, figure: Plot | Drawing) -> None:
    """Figures with the same key are redrawn in place. The key also names its exported files."""
    view = state.view()
    if request := view.exports.pop(key, None):
        view.files[request] = f"{key}.csv", csv_text(figure.table()).encode()
    bridge.mount(f"figure-{key}", {"key": key, **figure.spec()})
