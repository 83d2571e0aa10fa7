"""One token's way through one block: across on a wide screen, and downwards on a phone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup
from torch import Tensor

from ..analysis.arithmetic import length
from .base import Drawing, Table
from .markup import Event, event, figure
from .shapes import box, path, target, text
from .wording import SUBLAYERS

CELLS, CELL = 8, 10  # numbers on a strip, and the width of each
JOBS = {
    "attention": "gathers clues",
    "cross_attention": "reads your text",
    "feed_forward": "examines it",
}
OPENS = {
    "attention": event({"kind": "self"}, page="attention"),
    "cross_attention": event({"kind": "cross"}, page="attention"),
    "feed_forward": event(page="feed_forward"),
}


@dataclass(frozen=True)
class Wiring:
    points: dict[str, Tensor]  # the token's vector at each, by name
    sublayers: Sequence[str]
    norm_first: bool
    off: set[str]
    chosen: str | None = None  # the sublayer whose sum is worked out
    has_sums: bool = True  # that can be asked for


@dataclass(frozen=True)
class _Layout:
    """Places along the token's way. The tuples give the norm, the part, its change and the sum."""

    downwards: bool
    start: int
    span: int
    fork: int
    norm_first: tuple[int, int, int, int]
    norm_last: tuple[int, int, int, int]
    lane: int
    branch: int
    font: int

    def at(self, along: float, across: float) -> tuple[float, float]:
        return (across, along) if self.downwards else (along, across)

    def route(self, *corners: tuple[float, float]) -> str:
        return "M" + "L".join("{} {}".format(*self.at(*corner)) for corner in corners)


_ACROSS = _Layout(False, 56, 505, 66, (118, 246, 380, 438), (412, 158, 290, 346), 62, 176, 18)
_DOWNWARDS = _Layout(True, 24, 272, 36, (74, 136, 196, 234), (228, 82, 142, 180), 46, 196, 15)


def _strip(
    on: _Layout, along: float, across: float, vector: Tensor, name: str, edge: str
) -> Markup:
    (x, y), first = on.at(along, across), vector[:CELLS]
    left, largest = x - CELLS * CELL / 2, float(first.abs().max()) or 1.0
    drawn = box(left - 3, y - 15, CELLS * CELL + 6, 30, "page", edge, 6, stroke_width=1.5)
    for n, value in enumerate(first.tolist()):
        sign, strength = "negative" if value < 0 else "positive", abs(value) / largest
        drawn += box(left + n * CELL + 0.5, y - 12, CELL - 1, 24, sign, rx=2, opacity=strength)
    size = f"length {figure(float(length(vector)))}"
    if on.downwards:
        drawn += text(x + 50, y - 9, name, on.font, "start", "muted")
        return drawn + text(x + 50, y + 9, size, on.font, "start", bold=True)
    drawn += text(x, y - 30, name, on.font, colour="muted")
    return drawn + text(x, y + 32, size, on.font, bold=True)


def _part(on: _Layout, x: float, y: float, name: str, opens: Event, is_off: bool) -> Markup:
    width, colour = (156, name) if name in SUBLAYERS else (78, "ink")
    title, job = SUBLAYERS.get(name, "Norm"), "off" if is_off else JOBS.get(name, "rescales")
    area, dashes = (x - width / 2, y - 25, width, 50), "4 4" if is_off else None
    return (
        box(*area, "page", colour, 10, stroke_width=2, stroke_dasharray=dashes)
        + text(x, y - 10, title, on.font, colour=colour, bold=True)
        + text(x, y + 11, job, on.font, colour="muted")
        + target(*area, opens, f"Open {title}")
    )


def _sublayer(on: _Layout, found: Wiring, name: str, start: int) -> Iterator[Markup]:
    places = on.norm_first if found.norm_first else on.norm_last
    fork, norm, part, change, join = (start + place for place in (on.fork, *places))
    lane, branch, is_cut = on.lane, on.branch, "residual" in found.off
    yield path(on.route((start, lane), (fork, lane)), "main", 5)
    yield path(on.route((join, lane), (start + on.span, lane)), "main", 5)
    skip = on.route((fork, lane), (join, lane))
    yield path(skip, "main", 5, stroke_dasharray="3 9" if is_cut else None)
    kept = "dropped" if is_cut else "kept"
    if on.downwards:
        yield text(lane + 9, part, kept, on.font, "start", "main")
    else:
        yield text((fork + join) / 2, lane - 18, f"its numbers are {kept}", on.font, colour="main")
    corners = (fork, lane), (fork, branch), (join, branch), (join, lane + 19)
    tip = on.route((join - 6, lane + 28), (join, lane + 18), (join + 6, lane + 28))
    yield path(on.route(*corners) + tip, name, 2.5, stroke_linejoin="round")  # its own colour
    yield _part(on, *on.at(part, branch), name, OPENS[name], name in found.off)
    yield _strip(on, change, branch, found.points[f"{name}.output"], "its change", name)
    opens = event({"sublayer": name}, page="layer_norm")
    where = on.at(norm, branch if found.norm_first else lane)
    yield _part(on, *where, "norm", opens, "norm" in found.off)
    x, y = on.at(join, lane)
    circle = x - 15, y - 15, 30, 30
    yield box(*circle, "tint" if name == found.chosen else "page", "ink", 15, stroke_width=2)
    yield text(x, y - 1, "+", 24, bold=True)
    if found.has_sums:
        asks = event({"sublayer": name, "detail": 1})
        yield target(*circle, asks, f"Show the sum after {SUBLAYERS[name]}")


def _drawn(on: _Layout, found: Wiring) -> list[Markup]:
    drawn, names = list[Markup](), found.sublayers
    for at, name in enumerate(names):
        drawn += _sublayer(on, found, name, on.start + at * on.span)
    points = [f"{names[0]}.stream_in", *(f"{name}.stream_out" for name in names)]
    titles = ["comes in", *["so far"] * (len(names) - 1), "goes out"]
    for at, (point, title) in enumerate(zip(points, titles, strict=True)):
        drawn.append(
            _strip(on, on.start + at * on.span, on.lane, found.points[point], title, "main")
        )
    return drawn


def wiring(found: Wiring) -> Drawing:
    def numbers() -> Table:
        rows = [(name, *it) for name, x in found.points.items() for it in enumerate(x.tolist())]
        return [("point", "dimension", "value"), *rows]

    alt = "The wiring of one block"
    wide, tall = (2 * on.start + on.span * len(found.sublayers) for on in (_ACROSS, _DOWNWARDS))
    caption = (
        f"A strip is a list's first {CELLS} numbers, on its own scale: red above zero, blue below. "
        "Length is how big the numbers are overall."
    )
    phone = Drawing(alt, 360, tall, _drawn(_DOWNWARDS, found), numbers, "", tall)
    return Drawing(alt, wide, 226, _drawn(_ACROSS, found), numbers, caption, 260, narrow=phone)
