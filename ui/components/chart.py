"""The one way that a figure gets on screen."""

from .. import bridge, state
from ..figures.base import Drawing, Plot
from ..figures.export import csv_text


def show(key: str, figure: Plot | Drawing) -> None:
    """Figures with the same key are redrawn in place. The key also names its exported files."""
    spec = {"key": key, **figure.spec()}
    if state.take_action(f"csv:{key}"):
        spec |= {"csv": csv_text(figure.table()), "request": state.view().handled}
    bridge.mount(f"figure-{key}", spec)
