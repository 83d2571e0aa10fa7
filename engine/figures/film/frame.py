"""One keyframe, on a wide screen or on a phone."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from torch import Tensor

from .lettering import fitted, wrapped
from .shapes import Area, Box, Cells, Line, Shape, Text

T = TypeVar("T")
LINE_HEIGHT = 1.25


class Screen(NamedTuple):
    name: str
    width: float
    height: float
    small: float  # the smallest type. On a projector it comes to 18 pixels, on a phone to 13


WIDE = Screen("wide", 1160, 460, 18)
TALL = Screen("tall", 360, 450, 14)


def three_digits(values: Tensor) -> list[float | None]:
    """A number that isn't finite becomes an empty cell."""
    exact = values.numpy(force=True).ravel().tolist()
    return [float(f"{value:.3g}") if math.isfinite(value) else None for value in exact]


@dataclass
class Frame:
    screen: Screen
    shapes: list[Shape] = field(default_factory=list)
    cues: dict[str, dict[str, float]] = field(default_factory=dict)
    variants: list["Frame"] = field(default_factory=list)  # one of them is drawn on top

    @property
    def is_tall(self) -> bool:
        return self.screen.name == TALL.name

    @property
    def width(self) -> float:
        return self.screen.width

    @property
    def height(self) -> float:
        return self.screen.height

    @property
    def small(self) -> float:
        return self.screen.small

    @property
    def medium(self) -> float:
        return self.pick(20, 15)

    @property
    def large(self) -> float:
        return self.pick(22, 16)

    def pick(self, wide: T, tall: T) -> T:
        return tall if self.is_tall else wide

    def variant(self) -> "Frame":
        self.variants.append(Frame(self.screen, cues=self.cues))
        return self.variants[-1]

    def cue(self, name: str, start: float, end: float, **origin: float) -> None:
        """When, from 0 to 1, the shapes of this name move; and for new ones, from what.

        `wipe_x=1` or `wipe_y=1` uncovers a shape from its left or its top.
        """
        timed = {"start": start, "end": end, **origin}
        self.cues[name] = {key: round(value, 2) for key, value in timed.items()}

    def cue_the_rest(self, start: float, end: float) -> None:
        """Every shape so far that has no cue of its own."""
        for shape in self.shapes:
            self.cues.setdefault(shape.name, {"start": start, "end": end})

    def box(
        self,
        name: str,
        area: Area,
        fill: str = "",
        stroke: str = "",
        radius: float = 8,
        **more: Any,
    ) -> None:
        place: dict[str, Any] = area.rounded()
        self.shapes.append(Box(name=name, fill=fill, stroke=stroke, radius=radius, **place, **more))

    def text(
        self,
        name: str,
        x: float,
        y: float,
        words: str,
        colour: str = "ink",
        size: float = 0,
        anchor: str = "middle",
        room: float = 0,
        **more: Any,
    ) -> None:
        size = size or self.small
        if room and "\n" not in words:
            words = fitted(words, size, room)
        self.shapes.append(
            Text(
                name=name,
                x=round(x, 1),
                y=round(y, 1),
                words=words,
                size=round(size, 1),
                colour=colour,
                anchor=anchor,
                room=round(room),
                **more,
            )
        )

    def note(
        self,
        name: str,
        x: float,
        y: float,
        room: float,
        words: str,
        colour: str = "muted",
        anchor: str = "middle",
        centred: bool = False,
        **more: Any,
    ) -> float:
        """Words broken into lines. It returns where a further line would be."""
        lines = wrapped(words, self.small, room)
        count, step = lines.count("\n") + 1, LINE_HEIGHT * self.small
        if centred:
            y -= (count - 1) * step / 2
        self.text(name, x, y, lines, colour, anchor=anchor, room=room, **more)
        return y + count * step

    def cells(
        self,
        name: str,
        area: Area,
        values: Tensor,
        limit: float = 0,
        stroke: str = "",
        fill: str = "positive",
        **more: Any,
    ) -> None:
        """A vector or a matrix. Without a `limit`, its largest number gets the full colour."""
        place: dict[str, Any] = area.rounded()
        limit = limit or float(values.nan_to_num(0, 0, 0).abs().max()) or 1.0
        self.shapes.append(
            Cells(
                name=name,
                values=three_digits(values),
                columns=values.size(-1),
                limit=float(f"{limit:.3g}"),
                fill=fill,
                stroke=stroke,
                **place,
                **more,
            )
        )

    def line(self, name: str, route: str, colour: str, thickness: float = 1.5, **more: Any) -> None:
        thickness = round(thickness, 1)
        self.shapes.append(Line(name=name, route=route, colour=colour, thickness=thickness, **more))


def straight(*points: tuple[float, float]) -> str:
    return "M" + "L".join(f"{x:.0f} {y:.0f}" for x, y in points)


def curve(start: tuple[float, float], end: tuple[float, float], downwards: bool) -> str:
    """It leaves and arrives going down, or else going across."""
    (x0, y0), (x1, y1) = start, end
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    a, b, c, d = (x0, y, x1, y) if downwards else (x, y0, x, y1)
    return f"M{x0:.0f} {y0:.0f}C{a:.0f} {b:.0f} {c:.0f} {d:.0f} {x1:.0f} {y1:.0f}"


def arrow(start: tuple[float, float], end: tuple[float, float]) -> str:
    tip = complex(*end)
    back = complex(*start) - tip
    left, right = (tip + 7 * back / abs(back) * turn for turn in (1 + 0.7j, 1 - 0.7j))
    return straight(start, end) + straight((left.real, left.imag), end, (right.real, right.imag))
