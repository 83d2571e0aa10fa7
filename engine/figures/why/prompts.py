"""The prompt, with each token coloured by what it does for the answer."""

import math
from collections.abc import Callable, Mapping, Sequence

from markupsafe import Markup
from torch import Tensor

from ...analysis.why.question import chance
from ...analysis.why.words import SLIGHT, Replaced
from .. import shapes
from ..base import Drawing, Table
from ..film import words
from ..film.frame import TALL, WIDE, Frame
from ..film.lettering import width_of
from ..film.parts import chip
from ..film.shapes import Area, Box, Text
from ..markup import tag
from .subject import GROUPS, Subject, signed

Draw = Callable[[Frame], float]  # it returns the height that it used
DEEPEST = 0.62  # of a colour, so that a label can be read on it
COLOURS = "Red tokens help the answer, and blue ones work against it."
MOST_SLOTS = 28, 16  # on a wide screen, and on a phone


def _widths(frame: Frame, labels: Sequence[str], size: float) -> list[float]:
    return [min(max(width_of(it, size) + 0.9 * size, 3 * frame.small), 9 * size) for it in labels]


def _lines(widths: Sequence[float], gap: float, room: float) -> list[list[float]]:
    lines: list[list[float]] = [[]]
    for width in widths:
        if lines[-1] and sum(lines[-1]) + gap * len(lines[-1]) + width > room:
            lines.append([])
        lines[-1].append(width)
    return lines


def _laid_out(frame: Frame, labels: Sequence[str]) -> list[tuple[int, Area]]:
    """Each label's line, and its chip's place within that line. Lines are even, and centred."""
    gap, room = frame.pick(7, 4), int(frame.width) - 2
    has_room = len(_lines(_widths(frame, labels, frame.large), gap, room)) == 1
    size = frame.large if has_room else frame.pick(18, 15)
    widths = _widths(frame, labels, size)
    narrower = [_lines(widths, gap, less) for less in range(room, room // 2, -20)]
    lines = [it for it in narrower if len(it) == len(narrower[0])][-1]
    placed = []
    for line, row in enumerate(lines):
        x = (frame.width - sum(row) - gap * (len(row) - 1)) / 2
        for width in row:
            placed.append((line, Area(x, 0, width, 1.7 * size)))
            x += width + gap
    return placed


def _strongest(effects: Tensor, slot: range) -> float:
    """A stretch shows its largest effect. NaN if none of it has been tested."""
    known = [it for it in effects[slot.start : slot.stop].tolist() if not math.isnan(it)]
    return max(known, key=abs, default=math.nan)


def _coloured(
    frame: Frame, name: str, area: Area, label: str, effects: Tensor, effect: float, tip: str
) -> None:
    if not math.isnan(effect):
        limit = max(float(effects.nan_to_num(0).abs().max()), 10 * SLIGHT)
        colour, depth = "positive" if effect > 0 else "negative", DEEPEST * abs(effect) / limit
        frame.box(f"{name} colour", area, colour, opacity=round(depth, 2))
    frame.box(name, area, "", "line", tip=tip)
    ink, size = "muted" if math.isnan(effect) else "ink", area.height / 1.7
    frame.text(name, *area.middle, label, ink, size, room=area.width - 6)


def chances(frame: Frame, subject: Subject, found: Replaced) -> float:
    """Over each token, a bar: the answer's chance with that token erased."""
    slots = subject.slots(found.effects, frame.pick(*MOST_SLOTS))
    labels = [*map(subject.slot_label, slots), "none erased"]
    effects = [*(_strongest(found.effects, slot) for slot in slots), 0.0]
    shares = [chance(found.lead - effect) for effect in effects]
    placed, highest = _laid_out(frame, labels), max(it for it in shares if it == it) or 1.0
    lines = placed[-1][0] + 1
    tall = frame.pick(150, 70) if lines == 1 else max(24, frame.pick(110, 130) / lines)
    pitch = tall + placed[0][1].height + 2 * frame.small
    title = f"The chance of {subject.contest.striptags()} when one token is erased"
    top = frame.note("title", frame.width / 2, frame.small, frame.width, title) - 0.6 * frame.small
    for at, (line, area) in enumerate(placed):
        area, name = area._replace(y=top + (line + 1) * pitch - area.height), f"token {at}"
        is_whole, share = at == len(slots), shares[at]
        if is_whole:
            chip(frame, name, area, labels[at], "faint", frame.small)
        else:
            tip = "" if share != share else f"Without {labels[at]}: {words.chance(share)}"
            _coloured(frame, name, area, labels[at], found.effects, effects[at], tip)
        if share == share:
            height, middle = max(1.5, tall * share / highest), area.middle[0]
            bar = Area(middle - 16, area.y - 4 - height, 32, height)
            colour, opacity = ("second", 1) if is_whole else ("residual", 0.55)
            frame.box(f"{name} bar", bar, colour, radius=3, opacity=opacity)
            y = bar.y - 0.7 * frame.small
            frame.text(f"{name} chance", middle, y, words.chance(share), bold=is_whole)
    return top + lines * pitch + 4


def compared(frame: Frame, subject: Subject, tests: Mapping[str, Tensor]) -> float:
    """The prompt once for each test, under that test's name."""
    sizes = sum(effects.nan_to_num(0).abs() for effects in tests.values())
    assert isinstance(sizes, Tensor)
    slots, y = subject.slots(sizes, frame.pick(*MOST_SLOTS)), 0.0
    labels = [*map(subject.slot_label, slots)]
    placed = _laid_out(frame, labels)
    pitch = placed[0][1].height + 1.7 * frame.small
    for title, effects in tests.items():
        frame.text(title, frame.width / 2, y + frame.small, title, room=frame.width, bold=True)
        y += 2 * frame.small
        for slot, label, (line, area) in zip(slots, labels, placed, strict=True):
            area, name = area._replace(y=y + line * pitch), f"{title} {slot.start}"
            effect = _strongest(effects, slot)
            _coloured(frame, name, area, label, effects, effect, "")
            if not math.isnan(effect):
                under = area.middle[0], area.bottom + 0.75 * frame.small
                frame.text(f"{name} effect", *under, signed(effect), "muted")
        y += (placed[-1][0] + 1) * pitch
    return y


def _as_svg(shape: object) -> Markup:
    if isinstance(shape, Box):
        place = shape.x, shape.y, shape.width, shape.height
        box = shapes.box(*place, shape.fill, shape.stroke, shape.radius, opacity=shape.opacity)
        return tag("g", tag("title", shape.tip), box, pointer_events="all") if shape.tip else box
    assert isinstance(shape, Text)
    lines = (
        shapes.text(
            shape.x,
            shape.y + 1.25 * shape.size * at,
            line,
            shape.size,
            shape.anchor,
            shape.colour,
            shape.bold,
            textLength=shape.room if 0 < shape.room < width_of(line, shape.size) else None,
            lengthAdjust="spacingAndGlyphs",
            pointer_events="none",
        )
        for at, line in enumerate(shape.words.split("\n"))
    )
    return tag("g", *lines)


def drawing(alt: str, subject: Subject, draw: Draw, table: Callable[[], Table]) -> Drawing:
    """For a page, which has a sentence and controls of its own."""

    def on(frame: Frame) -> Drawing:
        height = draw(frame)
        is_grouped = len(subject.labels) > frame.pick(*MOST_SLOTS)
        caption = f"{COLOURS} {GROUPS}" if is_grouped else COLOURS
        svg = [*map(_as_svg, frame.shapes)]
        return Drawing(alt, frame.width, height, svg, table, caption, round(1.05 * height))

    wide = on(Frame(WIDE))
    wide.narrow = on(Frame(TALL))
    return wide
