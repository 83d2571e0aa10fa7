"""What a keyframe is made of. A shape that keeps its name moves to its place in the next one."""

from typing import NamedTuple

from msgspec import Struct

from ..markup import Event


class Area(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Area":
        return cls(x - width / 2, y - height / 2, width, height)

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def middle(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def grown(self, by: float) -> "Area":
        return Area(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)

    def cell(self, columns: int, column: int, rows: int = 1, row: int = 0) -> "Area":
        width, height = self.width / columns, self.height / rows
        return Area(self.x + column * width, self.y + row * height, width, height)

    def rounded(self) -> dict[str, float]:
        return {name: round(value, 1) for name, value in self._asdict().items()}


class Shape(Struct, kw_only=True, omit_defaults=True, tag_field="kind"):
    name: str
    opacity: float = 1
    tip: str = ""  # shown on hover or tap
    event: Event | None = None  # sent by a click
    is_aside: bool = False  # a control that the keyboard has another way to reach
    lane: int | None = None  # hovering over one lane dims the others


class Box(Shape, kw_only=True, tag="box"):
    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str = ""
    stroke: str = ""


class Text(Shape, kw_only=True, tag="text"):
    x: float
    y: float  # the middle of its first line
    words: str
    size: float
    colour: str
    anchor: str
    bold: bool = False
    turn: float = 0  # degrees
    room: float = 0  # it is squeezed if the reader's font makes it wider than this


class Cells(Shape, kw_only=True, tag="cells"):
    """Numbers as colours. Its tip may hold {row}, {column}, {cell} and {value}."""

    x: float
    y: float
    width: float
    height: float
    values: list[float | None]
    columns: int
    limit: float  # the size that gets the full colour
    fill: str  # for values above zero
    stroke: str = ""
    tips: list[str] = []  # one for each cell, in place of `tip`
    picks: Event | None = None  # sent by a click, filled in as the tip is
    down: list[int] = []  # what the rows are numbered, if not from 0
    across: list[int] = []
    first: int = 0  # the first cell's number
    chooses: bool = False  # a click shows the variant with that cell's number


class Line(Shape, kw_only=True, tag="line"):
    route: str  # SVG path data
    colour: str
    thickness: float
    dashed: bool = False
