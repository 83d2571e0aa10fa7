"""The Exercises tab, with its question about the visitor's own sentence."""

import re

from engine.analysis import embeddings
from engine.analysis.embeddings import Word
from engine.figures.markup import chip, fill, joined
from ui.server import passes
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz


def predict(page: Page) -> None:
    word = Word(page.labels[page.token], (page.shown_ids[page.token],), True)
    nearest, *others = passes.compute(embeddings.neighbours, page.model, word, 200)
    others = [each for each in others if re.fullmatch("·?[A-Za-z]+", page.label(each[0]))] or others
    options = sorted({nearest, *(others[at * (len(others) - 1) // 9] for at in (1, 4, 9))})

    def reveal() -> tuple[int, object]:
        each = (fill("{} {:.2f}", chip(page.label(id_)), cosine) for id_, cosine in options)
        return options.index(nearest), fill(
            "Their likeness, where 1 is the most: {}.", joined(each, ", ")
        )

    quiz(
        page,
        fill("Which token's numbers are most like those of {}?", page.chip),
        [page.label(id_) for id_, _ in options],
        reveal,
    )


EXERCISES = exercises_tab(predict)
