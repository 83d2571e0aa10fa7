"""Predict, then reveal. The answer is worked out from the live model."""

import zlib
from collections.abc import Callable, Sequence

from markupsafe import Markup

from engine.figures.markup import button, event, row, tag

from ..view.page import Page
from ..view.shared import GUESS
from .text import html, takeaway


def quiz(
    page: Page, asked: Markup, options: Sequence[str], reveal: Callable[[], tuple[int, object]]
) -> None:
    """`reveal` gives the right option and why. A guess holds only for the view it was made on."""
    view = repr((page.model.name, page.text, sorted(map(str, page.edits)), asked))
    marks = [f"{zlib.crc32(view.encode()):x}.{number}" for number in range(len(options))]
    guess = GUESS(page)
    choices = (
        button(tag("bdi", option), event({GUESS: mark}), aria_pressed=str(mark == guess).lower())
        for option, mark in zip(options, marks, strict=True)
    )
    html(tag("h2", "Make a guess, then see the answer"), tag("p", asked))
    html(row(*choices))
    if guess in marks:
        right, why = reveal()
        verdict = "Right." if marks[right] == guess else f"Not this time: it is “{options[right]}”."
        takeaway("<b>{}</b> {}", verdict, why)
