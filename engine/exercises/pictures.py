"""What a learner's try at a goal looks like. Each fits a phone, and reads without colour."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

from ..figures.base import Drawing
from ..figures.shapes import box, path, text
from .writing import Vector, each_of, listed, number, share

WIDTH, ROW, TOP = 340, 34, 30
BARS_FROM, BARS_TO = 78, 280


def bars(
    title: str,
    values: Mapping[str, float],
    wanted: Collection[str],
    colour: str = "main",
    goal: Vector = (),
    reach: float | None = 5,
) -> Drawing:
    """The wanted bar has to end within `goal`. With no `reach`, the values are shares."""
    written: Callable[[float], str] = number if reach else share
    high = max(reach, *map(abs, values.values())) if reach else 1
    low = -high if reach else 0

    def across(value: float) -> float:
        return BARS_FROM + (BARS_TO - BARS_FROM) * (value - low) / (high - low)

    shapes = [text(0, 10, title, anchor="start", colour="muted")]
    for at, (name, value) in enumerate(values.items()):
        middle, is_wanted = TOP + ROW * (at + 0.5), name in wanted
        if goal and is_wanted:
            left, right = sorted(map(across, goal))
            zone = box(left, middle - 15, right - left, 30, "tint", "main", stroke_dasharray="4 3")
            shapes.append(zone)
        left, right = sorted([across(0), across(value)])
        shapes += [
            text(BARS_FROM - 8, middle, name, 15, "end", bold=is_wanted),
            box(left, middle - 8, right - left, 16, colour if is_wanted else "muted", rx=2),
            text(WIDTH, middle, written(value), 15, "end", bold=is_wanted),
        ]
    height = TOP + ROW * len(values)
    shapes.append(path(f"M{across(0):.1f} {TOP}V{height}", "ink", 1))
    alt = f"{title}: {each_of(values, map(written, values.values()))}"
    return Drawing(
        alt,
        WIDTH,
        height,
        shapes,
        lambda: [("name", title), *values.items()],
        caption="The dashed box is the goal." if goal else "",
        tallest=round(height * 1.15),
        fills=False,
    )


def arrows(rows: Mapping[str, Vector], reach: int, chosen: str = "") -> Drawing:
    """Rows of two numbers: the first goes across, and the second up."""
    side = 280
    unit = (side / 2 - 14) / reach

    def point(x: float, y: float) -> tuple[float, float]:
        return WIDTH / 2 + unit * x, side / 2 - unit * y

    def route(*points: tuple[float, float]) -> str:
        return "M" + "L".join("{:.1f} {:.1f}".format(*point(*each)) for each in points)

    shapes = [
        path(route((at, -reach), (at, reach)) + route((-reach, at), (reach, at)), colour, 1)
        for at, colour in [*((at, "line") for at in range(-reach, reach + 1)), (0, "muted")]
    ]
    for label, (x, y) in rows.items():
        colour, turn = "main" if label == chosen else "ink", math.atan2(y, x)
        tips = [(x - math.cos(turn + a) / 2, y - math.sin(turn + a) / 2) for a in (-0.45, 0.45)]
        if x or y:
            shapes.append(path(route((0, 0), (x, y)) + route(tips[0], (x, y), tips[1]), colour, 2))
        across, down = point(x, y)
        anchor = "start" if x > 0 else "end" if x < 0 else "middle"
        beside = across + 4 * math.cos(turn), min(max(down - 11 * math.sin(turn), 8), side - 8)
        shapes.append(text(*beside, label, 15, anchor, colour, bold=True))
    alt = f"Each row as an arrow: {each_of(rows, map(listed, rows.values()))}"
    table = [("name", "first", "second"), *((label, *row) for label, row in rows.items())]
    return Drawing(alt, WIDTH, side, shapes, lambda: [*table], tallest=side, fills=False)


def cut_words(words: Sequence[Sequence[str]]) -> Drawing:
    """Each word as its tokens."""
    shapes = []
    for at, pieces in enumerate(words):
        left, middle = 60.0, ROW * (at + 0.5)
        for piece in pieces:
            width, is_new = 14 + 11 * len(piece), len(piece) > 1
            colours = ("tint", "main") if is_new else ("panel", "line")
            shapes += [
                box(left, middle - 14, width, 28, *colours),
                text(left + width / 2, middle, piece, 17, bold=is_new),
            ]
            left += width + 4
        shapes.append(text(280, middle, len(pieces), 15, "end", "muted"))
    cuts = [" ".join(pieces) for pieces in words]
    height = ROW * len(words)
    return Drawing(
        f"The words as tokens: {', '.join(cuts)}",
        WIDTH,
        height,
        shapes,
        lambda: [("tokens",), *((cut,) for cut in cuts)],
        tallest=height,
        fills=False,
    )
