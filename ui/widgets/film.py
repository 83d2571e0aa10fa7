"""The one way that a moving picture gets on screen."""

from collections.abc import Callable, Sequence

from engine.figures.base import Table

from ..host import bridge
from ..view.settings import Setting
from . import chart


def show(
    key: str,
    name: str,
    chapters: Sequence[tuple[str, int]],
    setting: Setting[int] | Setting[str],
    values: Sequence[str | None],
    beat: int,
    table: Callable[[], Table],
    **more: object,
) -> None:
    """`values` has the setting's value for each beat, from beat 0, which is the poster's."""
    chart.answer_export(key, table)
    spec = {"name": name, "chapters": chapters, "setting": setting.name, "values": values}
    bridge.mount(f"film-{key}", {"kind": "film", "key": key, "beat": beat, **spec, **more})
