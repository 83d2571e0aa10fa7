"""Worksheets and their answer key, each as one HTML file that prints on A4 or Letter."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urljoin

from markupsafe import Markup

from ..errors import InputError
from ..figures.glossary import without_definitions
from ..figures.markup import fill, joined, tag
from .catalogue import STAGES, for_stage
from .kinds import Exercise, Goal, Predict, WorkOut

LETTERS = "ABCD"
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{}</title><link rel="icon" href="data:,"><style>{}</style>
<body><nav><button onclick="print()">Print</button></nav><main>{}</main></body></html>
"""


class Parts(NamedTuple):
    """One stage of one copy. They are made together, as drawing the numbers is the slow part."""

    questions: Markup
    answer_rows: Markup
    workings: Markup


Work = Callable[..., Parts]  # `work(function, *arguments)`, which a server queues and remembers


def title_of(stage: str) -> str:
    return stage.replace("feed_", "feed-").replace("_", " ").capitalize()


@cache
def _styles() -> Markup:
    return Markup(Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))


def _numbered(stage: str, seed: int) -> Iterator[tuple[str, Exercise]]:
    for number, exercise in enumerate(for_stage(stage, seed).values(), 1):
        yield f"{title_of(stage)} {number}", exercise


def _section(label: str, exercise: Exercise, seed: int, *parts: object) -> Markup:
    """Each names its set, as pages get parted from each other."""
    about = tag("small", f"{exercise.kind} · Set {seed}")
    return without_definitions(
        tag("section", tag("h2", f"{label}. {exercise.title}", about), *parts)
    )


def _blanks(exercise: Exercise) -> Markup:
    if isinstance(exercise, Predict):
        options = zip(LETTERS, exercise.options, strict=False)
        ticks = (tag("span", tag("i", class_="tick"), f"{it}. {option}") for it, option in options)
        return tag("p", *ticks, class_="blanks")
    assert isinstance(exercise, WorkOut | Goal)
    labels = exercise.boxes if isinstance(exercise, Goal) else [f"Answer, {exercise.wanted}"]
    return tag("p", *(tag("span", f"{label}:", tag("i")) for label in labels), class_="blanks")


def _questions(stage: str, seed: int) -> Markup:
    sections, told = [], dict[Markup, str]()
    for label, exercise in _numbered(stage, seed):
        first = told.setdefault(exercise.story, label)
        story = exercise.story if first == label else f"The rule is as in {first}."
        asked, sketch = [exercise.asked], None
        if isinstance(exercise, Goal):
            asked.append(fill(" Use {}.", exercise.takes.wanted))
            sketch = exercise.sketch and tag("div", exercise.sketch.spec()["svg"], class_="sketch")
        prompt = "Why?" if isinstance(exercise, Predict) else "Your working"
        room, blanks = tag("div", prompt, class_="room"), _blanks(exercise)
        parts = (
            tag("p", story),
            tag("p", *asked, class_="asked"),
            tag("div", exercise.tables(), sketch, tag("div", room, blanks), class_="desk"),
        )
        sections.append(_section(label, exercise, seed, *parts))
    return joined(sections)


def _answer(exercise: Exercise) -> Markup:
    if isinstance(exercise, Predict):
        return tag("b", f"{LETTERS[[*exercise.options].index(exercise.right)]}. {exercise.right}")
    if isinstance(exercise, WorkOut) and exercise.form != "whole":
        ends = (exercise.written(exercise.answer + side * exercise.tolerance) for side in (-1, 1))
        return fill("<b>{}</b> (accept {} to {})", exercise.solved, *ends)
    return tag("b", exercise.solved)


def _answer_rows(stage: str, seed: int) -> Markup:
    return joined(
        tag("tr", tag("th", label, scope="row"), tag("td", it.title), tag("td", _answer(it)))
        for label, it in _numbered(stage, seed)
    )


def _workings(stage: str, seed: int) -> Markup:
    sections = []
    for label, exercise in _numbered(stage, seed):
        mistakes = None
        if isinstance(exercise, WorkOut):
            rows = (
                tag("tr", tag("th", exercise.written(value), scope="row"), tag("td", hint))
                for value, hint in exercise.mistakes
            )
            mistakes = tag("table", tag("caption", "If they wrote…"), *rows, class_="mistakes")
        parts = tag("p", exercise.asked, class_="asked"), exercise.tables(), exercise.working()
        sections.append(_section(label, exercise, seed, *parts, mistakes))
    return joined(sections)


def _parts(stage: str, seed: int) -> Parts:
    return Parts(_questions(stage, seed), _answer_rows(stage, seed), _workings(stage, seed))


def _way_to_check(stage: str, seed: int, app: str) -> tuple[Markup, Markup | None]:
    """Words, and a QR code if the app has an address."""
    said = fill(
        "To check your answers and get hints, open the stage in Glassformer, choose "
        "<b>Exercises</b>, and enter set <b>{}</b>.",
        seed,
    )
    if not app:
        return tag("p", said), None
    import segno

    view = {"tab": "predict", "exercise": next(iter(STAGES[stage])), "set": seed}
    link = f"{urljoin(app, stage)}?{urlencode(view)}"
    code = segno.make(link, micro=False).png_data_uri(scale=6, border=0)
    return tag("p", said, " ", tag("a", link, href=link)), tag("img", src=code, alt="QR code")


def _document(
    title: str, stages: Sequence[str], seeds: Sequence[int], copies: Iterator[Markup]
) -> str:
    if not stages or not seeds:
        raise InputError("Choose at least one stage and one set.")
    sets = f"set {seeds[0]}" if len(seeds) == 1 else f"sets {seeds[0]} to {seeds[-1]}"
    return str(fill(_PAGE, f"{title}, {sets}", _styles(), joined(copies)))


def worksheet(
    stages: Sequence[str], seeds: Sequence[int], app: str = "", work: Work = operator.call
) -> str:
    """A copy for each seed, each from a new page. `app` is where students can check answers."""

    def copy(seed: int) -> Markup:
        questions = [work(_parts, stage, seed).questions for stage in stages]
        said, code = _way_to_check(stages[0], seed, app)
        title = tag("h1", "Inside a Transformer", tag("small", f"Set {seed}"))
        name = tag("p", tag("span", "Name:", tag("i")), class_="blanks name")
        return tag("article", tag("header", tag("div", title, name, said), code), *questions)

    return _document("Worksheet", stages, seeds, map(copy, seeds))


def answer_key(
    stages: Sequence[str], seeds: Sequence[int], brief: bool = False, work: Work = operator.call
) -> str:
    """For each seed, the answers. Unless `brief`, also the worked steps and the usual mistakes."""

    def copy(seed: int) -> Markup:
        parts = [work(_parts, stage, seed) for stage in stages]
        return tag(
            "article",
            tag("h1", "Answer key", tag("small", f"Set {seed}")),
            tag("p", "A goal has many right answers. To check another, enter it in the app."),
            tag("table", *(it.answer_rows for it in parts), class_="answers"),
            *(() if brief else (it.workings for it in parts)),
            class_="key brief" if brief else "key",
        )

    return _document("Answer key", stages, seeds, map(copy, seeds))
