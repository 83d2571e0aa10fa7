"""A corner of one matrix, as its weights move to fewer and fewer levels."""

from functools import partial

from ...analysis.inference.rounding import FULL, GROUP, WIDTHS, Corner
from ..base import Table
from ..film.frame import Frame, straight
from ..film.parts import limit_of
from ..film.reel import Beat, Words
from ..film.shapes import Area
from ..glossary import explained as say
from ..markup import figure, percent

HEIGHT = 250
MOST_LINES = 16


def _matrices(frame: Frame, corner: Corner, bits: int) -> None:
    limit, tip = limit_of(corner.weights[FULL]), "Row {row}, column {column}: {value}"
    for at, width in enumerate((FULL, bits)):
        area = frame.pick(Area(4, 28 + 124 * at, 460, 94), Area(4, 26 + 112 * at, 352, 78))
        title = f"In {width} bits" if at else "A corner of one matrix"
        frame.text(f"title {at}", area.x, area.y - 15, title, anchor="start", bold=True)
        frame.cells(f"matrix {at}", area, corner.weights[width], limit, tip=tip)
        frame.box(f"first row {at}", area.cell(1, 0, len(corner.weights[FULL])), "", "ink", 2)


def _first_row(frame: Frame, corner: Corner, bits: int) -> None:
    area = frame.pick(Area(590, 36, 566, 204), Area(56, 262, 302, 178))
    before, after = (corner.weights[width][0].tolist() for width in (FULL, bits))
    low, high = min(before), max(before)

    def height(value: float) -> float:
        return area.bottom - area.height * (value - low) / (high - low or 1)

    title = "Its first row" + ("" if bits == FULL else f", on {2**bits} levels (rings: before)")
    frame.text("row", frame.pick(area.x, 4), area.y - 23, title, anchor="start", bold=True)
    for name, value in (("lowest", low), ("highest", high)):
        words = f"{value:.2f}".replace("-", "−")
        frame.text(name, area.x - 8, height(value), words, "muted", anchor="end", room=48)
    if len(corner.levels[bits]) > MOST_LINES:
        frame.box("levels", area, "panel", radius=0)
    else:
        for at, level in enumerate(corner.levels[bits]):
            y = min(max(height(level), area.y), area.bottom)
            frame.line(f"level {bits} {at}", straight((area.x, y), (area.right, y)), "line")
    frame.cue_the_rest(0.05, 0.35)
    size = frame.pick(11, 7)
    for at, (was, now) in enumerate(zip(before, after, strict=True)):
        x, y = area.cell(len(before), at).middle[0], min(max(height(now), area.y), area.bottom)
        frame.line(f"move {at}", straight((x, height(was)), (x, y)), "muted")
        frame.box(f"was {at}", Area.around(x, height(was), size, size), "page", "muted")
        colour, tip = "negative" if now < 0 else "positive", f"{figure(was)} → {figure(now)}"
        frame.box(f"weight {at}", Area.around(x, y, size, size), colour, tip=tip)
    frame.cue_the_rest(0.35, 0.9)


def _beat(corner: Corner, bits: int, frame: Frame) -> Words:
    _matrices(frame, corner, bits)
    _first_row(frame, corner, bits)
    before, after = corner.weights[FULL], corner.weights[bits]
    if bits == FULL:
        return Words(
            say("In {} bits, a weight can be almost any number.", bits),
            say(
                "These are {} of the {:,} × {:,} weights of a [[matrix]] in block 0. Red is above "
                "0, and blue below.",
                before.numel(),
                *corner.shape,
            ),
        )
    moved = float((after - before).abs().mean() / before.abs().mean().clamp(min=1e-30))
    return Words(
        say("{} bits can name {} levels, and each weight moves to the nearest.", bits, 2**bits),
        say(
            "Each group of {} neighbours has its own levels, from its lowest weight to its "
            "highest. On average these moved by {} of their size.",
            GROUP,
            percent(moved),
        ),
    )


def beats(corner: Corner) -> dict[str, Beat]:
    return {str(bits): partial(_beat, corner, bits) for bits in WIDTHS}


def table(corner: Corner) -> Table:
    rows: Table = [("bits", "row", "column", "weight")]
    for bits, weights in corner.weights.items():
        for row, values in enumerate(weights.tolist()):
            rows += [(bits, row, *pair) for pair in enumerate(values)]
    return rows
