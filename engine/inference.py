"""Other ways to write than one token after another: beam search, and guessing ahead."""

from dataclasses import dataclass

from .errors import InputError, whole
from .language_model import Model, Prompt, require_model
from .run import beams as searching
from .run import drafts
from .run.edits import Edits
from .run.reading import Start


@dataclass(frozen=True)
class Beam:
    text: str
    ids: list[int]  # with the end token, if it came to one
    log_chance: float
    score: float  # log_chance / len(ids) ** length_penalty


@dataclass(frozen=True)
class Drafted:
    text: str
    ids: list[int]
    rounds: list[drafts.Round]  # one for each pass of the model that checks


def _start(
    model: Model, text: Prompt, count: int | None, edits: Edits, bos: bool
) -> tuple[Start, int]:
    """It takes and refuses the same as `generate`."""
    require_model(model)
    begun = model.generate(text, count, edits=edits, bos=bos)
    if begun.patches:
        raise InputError("Only edits that switch a part off work here, and not Replace or Add.")
    if not begun.left:
        raise InputError("max_new_tokens must be 1 or more here.")
    return Start(model, tuple(begun.source or begun.ids), begun.edits), begun.left


def beams(
    model: Model,
    text: Prompt,
    max_new_tokens: int | None = None,
    width: int = 4,
    *,
    length_penalty: float = 1.0,
    edits: Edits = (),
    bos: bool = False,
) -> list[Beam]:
    """The `width` best continuations that beam search finds, the best first."""
    start, count = _start(model, text, max_new_tokens, edits, bos)
    *_, found = searching.search(start, count, whole("width", width), length_penalty)
    return [
        Beam(start.text_of(it.ids), [*it.ids], it.log_chance, it.score(length_penalty))
        for it in found.finished
    ]


def guess_ahead(
    model: Model,
    drafter: Model,
    text: Prompt,
    max_new_tokens: int | None = None,
    ahead: int = 4,
    *,
    edits: Edits = (),
    bos: bool = False,
) -> Drafted:
    """The model's greedy text, of which `drafter` guesses up to `ahead` tokens at a time."""
    require_model(drafter, "drafter")
    start, count = _start(model, text, max_new_tokens, edits, bos)
    rounds = [*drafts.rounds(start, drafter, count, whole("ahead", ahead))]
    ids = [id_ for each in rounds for id_ in each.ids]
    return Drafted(start.text_of(ids), ids, rounds)
