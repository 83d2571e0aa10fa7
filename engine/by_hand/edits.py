"""What a visitor has done to the small model, as a list that fits in a link.

    query0.3.0=2    a weight, by its grid, row and column
    id.0=1          the first token's id; `tokens=4` is the sentence's length
    target=6        the right answer
    word.5=pasta    a word's spelling, percent-encoded
    mask=off        a switch
    learn=0.05      one step of gradient descent, at that rate

They are joined by commas, and done in order. Undoing is dropping the last. Those that are joined
by semicolons count as one.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, reduce
from unicodedata import category
from urllib.parse import quote, unquote

from ..errors import InputError
from .design import FEWEST_TOKENS, INTENDED, MOST_TOKENS, START, SWITCHES, Setup
from .working import Worked, work_out

MOST_EDITS = 300
LARGEST_WEIGHT = 99
LONGEST_WORD = 20


def listed(edits: str) -> list[str]:
    return [edit for edit in edits.split(",") if edit]


def written(name: str, value: object) -> str:
    return f"{name}={quote(str(value), safe='')}"


def parts(edit: str) -> tuple[str, str]:
    name, _, value = edit.partition("=")
    return name, unquote(value)


def rate_of(edit: str) -> float | None:
    """Its learning rate, if it is one learning step and nothing else."""
    name, value = parts(edit)
    return float(value) if name == "learn" and ";" not in edit else None


def _whole(text: str, what: str, low: int, high: int) -> int:
    if text not in map(str, range(low, high + 1)):
        raise InputError(f"{what} is a whole number from {low} to {high}, not “{text[:20]}”.")
    return int(text)


def _number(text: str, what: str, low: float, high: float) -> float:
    try:
        if low <= (number := float(text)) <= high:
            return number
    except ValueError:
        pass
    raise InputError(f"{what} is a number from {low} to {high}, not “{text[:20]}”.")


def _renamed(setup: Setup, id_: int, word: str) -> Setup:
    if not 0 < len(word.strip()) <= len(word) <= LONGEST_WORD:
        raise InputError(f"A word has from 1 to {LONGEST_WORD} characters.")
    if any(category(character) in ("Cc", "Cs", "Cn") for character in word):
        raise InputError("That word has a character that can't be printed.")
    if word in setup.words and setup.words[id_] != word:
        raise InputError(f"The model already has the word “{word}”.")
    return replace(setup, words=(*setup.words[:id_], word, *setup.words[id_ + 1 :]))


def _with_weight(setup: Setup, name: str, row: str, column: str, value: str) -> Setup:
    grid = setup.weights[name].clone()
    at = _whole(row, "Its row", 0, len(grid) - 1), _whole(column, "Its column", 0, grid.size(1) - 1)
    grid[at] = _number(value, "A weight", -LARGEST_WEIGHT, LARGEST_WEIGHT)
    return replace(setup, weights={**setup.weights, name: grid})


def _with_ids(setup: Setup, ids: tuple[int, ...]) -> Setup:
    return replace(setup, ids=ids, target=INTENDED.get(ids, setup.target))


def _learned(setup: Setup, rate: float) -> Setup:
    weights, gradients = setup.weights, work_out(setup).gradients
    nudged = {name: weights[name] - rate * slope for name, slope in gradients.items()}
    if not all(grid.abs().max() <= LARGEST_WEIGHT for grid in nudged.values()):
        raise InputError(
            f"That step would throw a weight past {LARGEST_WEIGHT}. Try a lower learning rate."
        )
    return replace(setup, weights={**weights, **nudged})


@lru_cache(maxsize=2000)  # each visitor's list is gone through again whenever it grows
def _after(setup: Setup, edit: str) -> Setup:
    name, value = parts(edit)
    last_id = len(setup.words) - 1
    match name.split("."):
        case ["learn"]:
            return _learned(setup, _number(value, "The learning rate", 0, 10))
        case ["target"]:
            return replace(setup, target=_whole(value, "An id", 0, last_id))
        case ["tokens"]:  # a new token repeats the last
            count = _whole(value, "The sentence's length", FEWEST_TOKENS, MOST_TOKENS)
            return _with_ids(setup, (setup.ids + setup.ids[-1:] * count)[:count])
        case ["id", place]:
            ids = list(setup.ids)
            ids[_whole(place, "A place", 0, len(ids) - 1)] = _whole(value, "An id", 0, last_id)
            return _with_ids(setup, tuple(ids))
        case ["word", id_]:
            return _renamed(setup, _whole(id_, "An id", 0, last_id), value)
        case [switch] if value in SWITCHES.get(switch, ()):
            return replace(setup, switches={**setup.switches, switch: value})
        case [grid, row, column] if grid in setup.weights:
            return _with_weight(setup, grid, row, column, value)
    raise InputError(f"“{edit[:40]}” is not an edit that this model takes.")


def _replayed(edits: str) -> Iterator[Setup]:
    setup, count = START, 0
    yield setup
    for edit in listed(edits):
        if (count := count + edit.count(";") + 1) > MOST_EDITS:
            raise InputError(f"A link holds {MOST_EDITS} edits. Undo some, or reset.")
        yield (setup := reduce(_after, edit.split(";"), setup))


def history(edits: str) -> list[Setup]:
    """The start, and then the model after each edit."""
    return [*_replayed(edits)]


def usable(edits: str) -> tuple[str, str | None]:
    """The edits up to the first that is refused, and why that one is."""
    setups: list[Setup] = []
    try:
        setups.extend(_replayed(edits))
    except InputError as error:
        return ",".join(listed(edits)[: len(setups) - 1]), str(error)
    return edits, None


def worked(edits: str = "") -> Worked:
    """Every number of the model, after these edits."""
    return work_out(history(edits)[-1])
