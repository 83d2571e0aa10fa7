"""An explanation as a single picture, for notebooks and files."""

from markupsafe import Markup

from ...analysis.why import patching
from ...analysis.why.parts import Shares
from ...analysis.why.words import Integrated, Replaced
from ..film.frame import WIDE, Frame
from ..film.shapes import Area
from ..film.words import sentences as together
from ..markup import fill
from ..saved import TabledPicture
from ..stills import still
from . import grids, prompts, sentences, tables
from .subject import Subject, share, signed

FADING, ERASING = "Fading all the tokens in (integrated gradients)", "Erasing one at a time"
ROOM = 360  # for a grid's rows


def words(subject: Subject, one: Replaced, other: Integrated, steps: int) -> TabledPicture:
    def draw(frame: Frame) -> float:
        return prompts.compared(frame, subject, {ERASING: one.effects, FADING: other.effects})

    said = (
        sentences.agreement(subject, one, other),
        together(
            fill("Each number is what a token adds to {}.", subject.lead(sentences.OTHERS)),
            sentences.completeness(other, steps),
            sentences.first_kept(subject),
        ),
    )
    tests = {"replaced": one.effects, "gradients": other.effects}
    height = draw(Frame(WIDE))
    return still(
        subject.trace, "which words?", height, draw, said, lambda: tables.words(subject, tests)
    )


def _height(grid: grids.Grid) -> float:
    return max(ROOM, 20 * len(grid.rows)) + 60


def _grid(frame: Frame, grid: grids.Grid, left: float, right: float) -> None:
    area = Area(left, 4, right - left, _height(grid) - 60)
    rows, columns = grid.values.shape
    tips = [tip for row in grid.tips for tip in row]
    frame.cells("grid", area, grid.values, grid.limit, "line", tips=tips)
    for at, label in enumerate(grid.rows):
        name = f"block {label}" if grid.down else label
        y = area.cell(1, 0, rows, at).middle[1]
        frame.text(f"row {at}", left - 10, y, name, anchor="end", room=190)
    for at, label in enumerate(grid.columns):
        frame.text(f"column {at}", area.cell(columns, at).middle[0], area.bottom + 16, label)
    frame.text("across", area.middle[0], area.bottom + 42, grid.across, "muted")
    write = share if grid.are_shares else signed
    is_large = grid.values.abs() > max(0.3 * grid.limit, 0.005)
    for row, column in is_large.nonzero().tolist() if area.width / columns >= 46 else ():
        cell, value = area.cell(columns, column, rows, row), float(grid.values[row, column])
        ink = "page" if abs(value) > 0.7 * grid.limit else "ink"
        frame.text(f"cell {row} {column}", *cell.middle, write(value), ink, room=cell.width - 2)


def parts(subject: Subject, found: Shares) -> TabledPicture:
    grid, terms = grids.of_parts(subject, found), grids.terms(subject, found)

    def draw(frame: Frame) -> None:
        for at, (label, value, colour, _) in enumerate(terms):
            y, bold = 20 + 32 * at, at == len(terms) - 1
            frame.text(f"term {at}", 4, y, label, colour, frame.medium, "start", bold=bold)
            frame.text(f"value {at}", 260, y, signed(value), "ink", frame.medium, "end", bold=bold)
        _grid(frame, grid, 400, frame.width - 6)

    lead = sentences.capitalised(subject.lead(sentences.AVERAGE))
    said = (
        fill("{} is {}, and this is its sum.", lead, signed(found.lead)),
        together(sentences.leading_parts(subject, found), sentences.held(subject)),
    )
    height = _height(grid)
    return still(
        subject.trace, "which parts?", height, draw, said, lambda: tables.parts(subject, found)
    )


def patches(subject: Subject, other: Subject, found: patching.Restored) -> TabledPicture:
    grid = grids.of_patches(subject, other, found)
    changed = patching.changed_lanes(subject.trace, other.trace, subject.question.position)
    said: tuple[Markup, Markup] = (
        sentences.travel(subject, found, changed),
        fill(
            "The change takes {} from {} to {}. Each cell shows how much comes back when that one "
            "piece is copied from the first prompt's pass.",
            subject.lead(sentences.OTHERS),
            signed(found.clean_lead),
            signed(found.corrupted_lead),
        ),
    )
    return still(
        subject.trace,
        "where does the clue travel?",
        _height(grid),
        lambda frame: _grid(frame, grid, 210, frame.width - 6),
        said,
        lambda: tables.patches(subject, found),
    )
