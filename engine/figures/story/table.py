"""A token's chip, and a table with a slot for each token."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..film.frame import Frame
from ..film.parts import chip, heading, limit_of, shown, vector
from ..film.shapes import Area
from .cast import Cast

Band = tuple[float, float]  # where it starts, and how thick it is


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
