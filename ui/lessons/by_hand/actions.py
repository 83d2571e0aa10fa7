"""Each adds to the list of edits as it stands, so quick clicks all count."""

from engine import InputError
from engine.by_hand import Setup, edits
from engine.exercises.numbers import readings
from engine.figures.by_hand.spreadsheet import spreadsheet
from ui.server import passes
from ui.view import state, url
from ui.view.lesson import Action
from ui.view.page import Page

from .settings import BEFORE_RESET, EDITS, RATE

LONGEST_IN_A_LINK = url.LONGEST_QUERY - 1000  # the other settings need room too


def _setup(page: Page) -> Setup:
    return passes.compute(edits.history, EDITS(page))[-1]


def _add(page: Page, edit: str) -> None:
    """One that is refused, or that changes nothing, leaves the list as it was."""
    longer = ",".join([*edits.listed(EDITS(page)), edit])
    if len(url.query({EDITS.name: longer})) > LONGEST_IN_A_LINK:
        raise InputError("The link is full. Undo some edits, or reset.")
    if not passes.compute(edits.history, longer)[-1].equals(_setup(page)):
        page.set({EDITS: longer})


def _type(page: Page, argument: str) -> None:
    """`cell=what was typed into it`."""
    cell, _, typed = argument.partition("=")
    grid, row, *_ = *cell.split("."), ""
    if grid == "word":
        _add(page, edits.written(f"word.{row}", typed.strip()))
        return
    name = {"id": f"id.{row}", "target": "target"}.get(grid, cell)
    try:
        number = readings(typed)[0]
    except InputError as error:
        raise InputError(f"{url.quoted(typed)} was not taken. {error}") from error
    _add(page, edits.written(name, f"{number:.12g}"))


def _nudge(page: Page, argument: str) -> None:
    """`cell=how much to add to it`."""
    cell, _, amount = argument.partition("=")
    numbers = passes.compute(edits.worked, EDITS(page)).plain
    try:
        grid, row, column = cell.split(".")
        value = numbers[grid][int(row)][int(column)] + float(amount)
    except (ValueError, LookupError) as error:
        raise InputError("That number is no longer on the page.") from error
    _type(page, f"{cell}={value:.6g}")


def _lengthen(page: Page, longer: str) -> None:
    _add(page, edits.written("tokens", len(_setup(page).ids) + (1 if longer else -1)))


def _undo(page: Page, _: str) -> None:
    if listed := edits.listed(EDITS(page)):
        page.set({EDITS: ",".join(listed[:-1]) or None})
    else:
        page.set({EDITS: BEFORE_RESET(page) or None, BEFORE_RESET: None})


def _reset(page: Page, _: str) -> None:
    if EDITS(page):
        page.set({EDITS: None, BEFORE_RESET: EDITS(page)})


def _download(page: Page, _: str) -> None:
    done = passes.compute(edits.worked, EDITS(page))
    state.send_file("transformer-by-hand.xlsx", passes.compute(spreadsheet, done))


ACTIONS: dict[str, Action] = {
    "edit": _add,
    "type": _type,
    "nudge": _nudge,
    "lengthen": _lengthen,
    "learn": lambda page, _: _add(page, edits.written("learn", RATE(page))),
    "undo_edit": _undo,
    "reset": _reset,
    "spreadsheet": _download,
}
