"""What several chapters draw: a token's chip, a vector, and a table with a slot for each token."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..film.frame import Frame
from ..film.shapes import Area
from ..markup import percent
from .cast import Cast, number

Band = tuple[float, float]  # where it starts, and how thick it is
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
        size or frame.pick(19, 15),
        room=(area.height if is_upright else area.width) - (0 if look == "bare" else 6),
        bold=look in ("example", "reader", "clue", "answer"),
        turn=-90 if is_upright else 0,
        lane=more.get("lane"),
    )


def token_chip(
    frame: Frame,
    cast: Cast,
    slot: range,
    area: Area,
    look: str,
    size: float = 0,
    name: str = "token",
    **more: Any,
) -> None:
    look = look if len(slot) == 1 else "gap"
    more = {"tip": cast.slot_tip(slot)} | more
    chip(frame, f"{name} {slot.start}", area, cast.slot_label(slot), look, size, **more)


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
        for at, value in enumerate(values.tolist()):
            cell = area.cell(len(values), at)
            x, y = cell.middle
            frame.text(f"{name} #{at}", x, y, number(value), room=cell.width - 6)
            if name in frame.cues:
                frame.cue(f"{name} #{at}", frame.cues[name]["end"] - 0.1, frame.cues[name]["end"])


def heading(
    frame: Frame, name: str, x: float, y: float, title: str, under: str, colour: str, **more: Any
) -> None:
    frame.text(f"{name} title", x, y, title, colour, frame.pick(19, 15), bold=True, **more)
    if under:
        frame.text(f"{name} note", x, y + frame.pick(21, 17), under, "muted", **more)


def odds_row(
    frame: Frame, name: str, area: Area, label: str, share: float, is_best: bool, **more: Any
) -> None:
    """A label and its chance, over a bar."""
    y, size, figures = area.middle[1], frame.pick(19, 15), frame.pick(60, 50)
    frame.box(f"{name} track", area, "panel", **more)
    colour = "second_fill" if is_best else "main_fill"
    frame.box(f"{name} bar", area._replace(width=max(2, share * area.width)), colour)
    room = area.width - figures - 16
    frame.text(name, area.x + 10, y, label, size=size, anchor="start", room=room, bold=is_best)
    frame.text(f"{name} chance", area.right - 8, y, percent(share), anchor="end", bold=is_best)


class Table:
    """Tokens side by side with each step below the last. On a phone, the other way round."""

    HEADINGS = 165  # room at the left of a wide one

    def __init__(self, frame: Frame, cast: Cast, slots: Sequence[range], length: float = 400):
        """`length` is the height that a phone's table may fill."""
        self.frame, self.cast, self.slots = frame, cast, slots
        if frame.is_tall:
            self.pitch, self.start = min(46, length / len(slots)), 44.0
        else:
            self.pitch = min(130, (frame.width - self.HEADINGS) / len(slots))
            spare = frame.width - self.HEADINGS - self.pitch * len(slots)
            self.start = self.HEADINGS + spare / 2
        self.end = self.start + self.pitch * len(slots)

    @property
    def tokens(self) -> list[tuple[int, range]]:
        """Each slot that is one token, with its lane."""
        return [(slot.start, slot) for slot in self.slots if len(slot) == 1]

    def area(self, slot: range, band: Band) -> Area:
        start = self.start + self.pitch * self.slots.index(slot)
        if self.frame.is_tall:
            return Area(band[0], start + 2, band[1], self.pitch - 4)
        return Area(start + 4, band[0], self.pitch - 8, band[1])

    def chips(self, looks: dict[int | None, str], otherwise: str = "plain") -> None:
        band = self.frame.pick((6, 40), (1, 76))
        for slot in self.slots:
            look = looks.get(slot.start, otherwise)
            token_chip(self.frame, self.cast, slot, self.area(slot, band), look)

    def heading(
        self, name: str, band: Band, title: str, under: str = "", colour: str = "ink"
    ) -> None:
        frame, middle = self.frame, band[0] + band[1] / 2
        if frame.is_tall:
            room = min(band[1] + 22, 2 * (frame.width - middle))
            heading(frame, name, middle, 10 if under else 27, title, under, colour, room=room)
        else:
            y, x = middle - (10 if under else 0), self.start - self.HEADINGS
            heading(frame, name, x, y, title, under, colour, anchor="start", room=self.HEADINGS - 6)

    def vectors(
        self, name: str, band: Band, rows: Tensor, what: str, stroke: str = "line", **more: Any
    ) -> None:
        """One for each of the prompt's tokens, on one scale."""
        lanes = [(lane, slot) for lane, slot in self.tokens if lane < len(rows)]
        limit = more.pop("limit", 0) or limit_of(
            rows[[lane for lane, _ in lanes], : shown(self.frame)]
        )
        for lane, slot in lanes:
            area, whose = self.area(slot, band).grown(-3), self.cast.plain_name(lane)
            about = f"the {what} of {whose}".replace("{", "(")
            vector(self.frame, f"{name} {lane}", area, rows[lane], about, limit, stroke, **more)

    def one_by_one(self, name: str, start: float, end: float, **origin: float) -> None:
        """Cue this shape of each slot, the first a little before the last."""
        for at, slot in enumerate(self.slots):
            late = (end - start) / 2 * at / len(self.slots)
            self.frame.cue(f"{name} {slot.start}", start + late, (start + end) / 2 + late, **origin)
