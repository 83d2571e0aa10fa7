"""One token's way through one block: across on a wide screen, and downwards on a phone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup
from torch import Tensor

from ..analysis.arithmetic import length
from .base import Drawing, Table
from .markup import Event, event, figure, joined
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
    side_by_side: bool = False  # every part reads what came in
    shares: Tensor | None = None  # in a mixture, each expert's share of this token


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
    part_width: int = 156
    labels_below: bool = False  # on a phone, where a strip has no room beside it

    def at(self, along: float, across: float) -> tuple[float, float]:
        return (across, along) if self.downwards else (along, across)

    def route(self, *corners: tuple[float, float]) -> str:
        return "M" + "L".join("{} {}".format(*self.at(*corner)) for corner in corners)


_ACROSS = _Layout(False, 56, 505, 66, (118, 246, 380, 438), (412, 158, 290, 346), 62, 176, 18)
_DOWNWARDS = _Layout(True, 24, 272, 36, (74, 136, 196, 234), (228, 82, 142, 180), 46, 196, 15)
# For parts side by side: each has a branch of its own, and then a sum of its own.
_ABREAST_ACROSS = [
    replace(_ACROSS, span=1010, fork=110, norm_first=(230, 420, 620, join), branch=branch)
    for join, branch in ((760, 150), (860, 250))
]
_ABREAST_DOWNWARDS = [
    replace(_DOWNWARDS, span=380, norm_first=(80, 144, 204, join), branch=branch, part_width=132)
    for join, branch in ((282, 148), (326, 290))
]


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
    if on.labels_below:
        drawn += box(x - 50, y + 21, 100, 40, "page")  # over the branch's line
        drawn += text(x, y + 31, name, on.font, colour="muted")
        return drawn + text(x, y + 50, size, on.font, bold=True)
    if on.downwards:
        drawn += text(x + 50, y - 9, name, on.font, "start", "muted")
        return drawn + text(x + 50, y + 9, size, on.font, "start", bold=True)
    drawn += text(x, y - 30, name, on.font, colour="muted")
    return drawn + text(x, y + 32, size, on.font, bold=True)


def _experts(x: float, y: float, width: float, shares: Tensor) -> Iterator[Markup]:
    """A mark for each expert, lit if the router chose it."""
    pitch = min(16.0, width / len(shares))
    left = x - pitch * len(shares) / 2
    for n, share in enumerate(shares.tolist()):
        mark = left + (n + 0.12) * pitch, y - 8, 0.76 * pitch, 16
        yield box(*mark, "feed_forward" if share > 0 else "line", rx=1.5)


def _part(on: _Layout, x: float, y: float, name: str, opens: Event, found: Wiring) -> Markup:
    width, colour = (on.part_width, name) if name in SUBLAYERS else (78, "ink")
    is_off = name in found.off
    title, job = SUBLAYERS.get(name, "Norm"), "off" if is_off else JOBS.get(name, "rescales")
    area, dashes = (x - width / 2, y - 25, width, 50), "4 4" if is_off else None
    under = text(x, y + 11, job, on.font, colour="muted")
    if name == "feed_forward" and found.shares is not None and not is_off:
        under = joined(_experts(x, y + 11, width - 16, found.shares))
    return (
        box(*area, "page", colour, 10, stroke_width=2, stroke_dasharray=dashes)
        + text(x, y - 10, title, on.font, colour=colour, bold=True)
        + under
        + target(*area, opens, f"Open {title}")
    )


def _places(on: _Layout, found: Wiring, start: int) -> list[int]:
    places = on.norm_first if found.norm_first else on.norm_last
    return [start + place for place in (on.fork, *places)]


def _lane(on: _Layout, found: Wiring, start: int) -> Iterator[Markup]:
    """The token's own numbers, which pass a branch by."""
    fork, _, part, _, join = _places(on, found, start)
    lane, is_cut = on.lane, "residual" in found.off
    yield path(on.route((start, lane), (fork, lane)), "main", 5)
    yield path(on.route((join, lane), (start + on.span, lane)), "main", 5)
    skip = on.route((fork, lane), (join, lane))
    yield path(skip, "main", 5, stroke_dasharray="3 9" if is_cut else None)
    kept = "dropped" if is_cut else "kept"
    if on.downwards:
        along = join - 78 if found.side_by_side else part  # clear of the nearer branch
        yield text(lane + 9, along, kept, on.font, "start", "main")
    else:
        yield text((fork + join) / 2, lane - 18, f"its numbers are {kept}", on.font, colour="main")


def _branch(on: _Layout, found: Wiring, name: str, start: int) -> Iterator[Markup]:
    fork, norm, part, change, join = _places(on, found, start)
    lane, branch = on.lane, on.branch
    corners = (fork, lane), (fork, branch), (join, branch), (join, lane + 19)
    tip = on.route((join - 6, lane + 28), (join, lane + 18), (join + 6, lane + 28))
    yield path(on.route(*corners) + tip, name, 2.5, stroke_linejoin="round")  # its own colour
    yield _part(on, *on.at(part, branch), name, OPENS[name], found)
    named = replace(on, labels_below=on.downwards and found.side_by_side)
    yield _strip(named, change, branch, found.points[f"{name}.output"], "its change", name)
    opens = event({"sublayer": name}, page="layer_norm")
    where = on.at(norm, branch if found.norm_first else lane)
    yield _part(on, *where, "norm", opens, found)
    x, y = on.at(join, lane)
    circle = x - 15, y - 15, 30, 30
    yield box(*circle, "tint" if name == found.chosen else "page", "ink", 15, stroke_width=2)
    yield text(x, y - 1, "+", 24, bold=True)
    if found.has_sums:
        asks = event({"sublayer": name, "detail": 1})
        yield target(*circle, asks, f"Show the sum after {SUBLAYERS[name]}")


def _streams(on: _Layout, found: Wiring, after: Sequence[str]) -> Iterator[Markup]:
    """The token's numbers as they come in, and after each of these sublayers."""
    points = [f"{found.sublayers[0]}.stream_in", *(f"{name}.stream_out" for name in after)]
    titles = ["comes in", *["so far"] * (len(after) - 1), "goes out"]
    for at, (point, title) in enumerate(zip(points, titles, strict=True)):
        yield _strip(on, on.start + at * on.span, on.lane, found.points[point], title, "main")


def _in_turn(on: _Layout, found: Wiring) -> tuple[int, list[Markup]]:
    """How far the drawing runs, and its shapes."""
    drawn = list[Markup]()
    for at, name in enumerate(found.sublayers):
        start = on.start + at * on.span
        drawn += [*_lane(on, found, start), *_branch(on, found, name, start)]
    drawn += _streams(on, found, found.sublayers)
    return 2 * on.start + on.span * len(found.sublayers), drawn


def _abreast(layouts: Sequence[_Layout], found: Wiring) -> tuple[int, list[Markup]]:
    last = layouts[-1]
    drawn = [*_lane(last, found, last.start)]
    for on, name in reversed([*zip(layouts, found.sublayers, strict=True)]):
        drawn += _branch(on, found, name, on.start)
    return 2 * last.start + last.span, [*drawn, *_streams(last, found, found.sublayers[-1:])]


def wiring(found: Wiring) -> Drawing:
    def numbers() -> Table:
        rows = [(name, *it) for name, x in found.points.items() for it in enumerate(x.tolist())]
        return [("point", "dimension", "value"), *rows]

    alt = "The wiring of one block"
    if found.side_by_side:
        (wide, across), height = _abreast(_ABREAST_ACROSS, found), 296
        tall, downwards = _abreast(_ABREAST_DOWNWARDS, found)
    else:
        (wide, across), height = _in_turn(_ACROSS, found), 226
        tall, downwards = _in_turn(_DOWNWARDS, found)
    caption = (
        f"A strip is a list's first {CELLS} numbers, on its own scale: red above zero, blue below. "
        "Length is how big the numbers are overall."
    )
    if found.shares is not None and "feed_forward" not in found.off:
        caption += " Each lit mark is a chosen expert."
    phone = Drawing(alt, 360, tall, downwards, numbers, "", tall)
    return Drawing(alt, wide, height, across, numbers, caption, max(260, height), narrow=phone)
