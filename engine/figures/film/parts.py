"""What many films draw: a chip, a vector, a heading, a bar with its chance."""

from typing import Any

from torch import Tensor

from ..markup import percent
from .frame import Frame
from .shapes import Area
from .words import number

LOOKS = {  # fill, edge, ink
    "plain": ("panel", "line", "ink"),
    "faint": ("panel", "", "muted"),
    "bare": ("", "", "ink"),
    "example": ("tint", "main", "ink"),
    "reader": ("main", "", "page"),
    "clue": ("key", "", "page"),
    "answer": ("second", "", "page"),
    "gap": ("", "line", "muted"),
}
UNDER_NUMBERS = 1.7  # paler cells, so that numbers can be read on them


def shown(frame: Frame) -> int:
    """How many of a vector's numbers are drawn."""
    return frame.pick(10, 6)


def first_of(frame: Frame, count: int) -> str:
    if count <= shown(frame):
        return f"all {count} numbers"
    return f"the first {shown(frame)} of {count:,} numbers"


def limit_of(*vectors: Tensor) -> float:
    return max(float(vector.abs().max()) for vector in vectors) or 1.0


def chip(
    frame: Frame, name: str, area: Area, label: str, look: str, size: float = 0, **more: Any
) -> None:
    """In an upright area the label is turned."""
    fill, edge, ink = LOOKS[look]
    is_upright = (
        area.height > 1.5 * area.width and area.width < 45 and frame.is_tall and look != "bare"
    )
    frame.box(name, area, fill, edge, **more)
    frame.text(
        name,
        *area.middle,
        label,
        ink,
        size or frame.medium,
        room=(area.height if is_upright else area.width) - (0 if look == "bare" else 6),
        bold=look in ("example", "reader", "clue", "answer"),
        turn=-90 if is_upright else 0,
        lane=more.get("lane"),
    )


def vector(
    frame: Frame,
    name: str,
    area: Area,
    values: Tensor,
    what: str,
    limit: float = 0,
    stroke: str = "line",
    numbered: bool = False,
    **more: Any,
) -> None:
    """Its first numbers, along the longer side of `area`."""
    more = {"tip": f"Number {{cell}} of {what}: {{value}}"} | more
    values = values[: shown(frame)]
    limit = (limit or limit_of(values)) * (UNDER_NUMBERS if numbered else 1)
    laid = values[:, None] if area.height > area.width else values
    frame.cells(name, area, laid, limit, stroke, **more)
    if numbered:
        decimals = 3 if limit_of(values) < 0.095 else 2  # or none would show two digits
        for at, value in enumerate(values.tolist()):
            cell = area.cell(len(values), at)
            x, y = cell.middle
            frame.text(f"{name} #{at}", x, y, number(value, decimals), room=cell.width - 6)
            if name in frame.cues:
                frame.cue(f"{name} #{at}", frame.cues[name]["end"] - 0.1, frame.cues[name]["end"])


def heading(
    frame: Frame, name: str, x: float, y: float, title: str, under: str, colour: str, **more: Any
) -> None:
    frame.text(f"{name} title", x, y, title, colour, frame.medium, bold=True, **more)
    if under:
        frame.text(f"{name} note", x, y + frame.pick(21, 17), under, "muted", **more)


def odds_row(
    frame: Frame, name: str, area: Area, label: str, share: float, is_best: bool, **more: Any
) -> None:
    """A label and its chance, with a bar under them."""
    thick, colour = frame.pick(7, 5), "second" if is_best else "main"
    y, room = area.middle[1] - thick / 2, area.width - frame.pick(62, 50) - 16
    frame.box(f"{name} track", area, "panel", radius=5, **more)
    bar = Area(area.x, area.bottom - thick, max(2, share * area.width), thick)
    frame.box(f"{name} bar", bar, colour, radius=3)
    frame.text(name, area.x + 8, y, label, "ink", frame.medium, "start", room, bold=is_best)
    frame.text(f"{name} chance", area.right - 8, y, percent(share), anchor="end", bold=is_best)


def legend(
    frame: Frame, first: tuple[float, float], second: tuple[float, float], above: str, below: str
) -> None:
    for (x, y), colour, words in ((first, "positive", above), (second, "negative", below)):
        frame.box(words, Area.around(x, y, 20, 20), colour, radius=3)
        frame.text(words, x + 18, y, words, anchor="start")
