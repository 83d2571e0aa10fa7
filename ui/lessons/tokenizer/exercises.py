"""The Exercises tab, with its question about the visitor's own sentence."""

from bisect import bisect

from engine.figures.markup import chip, fill, joined
from engine.tokenizers import display
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz


def predict(page: Page) -> None:
    tokenizer, word = page.model.tokenizer, "Unbelievably"

    def reveal() -> tuple[int, object]:
        ids = tokenizer.encode(word)
        answer = 0 if tokenizer.unknown_text(word) else bisect((1, 2, 6), len(ids))
        return answer, fill(
            "It becomes {}", joined((chip(label) for label in display.labels(tokenizer, ids)), " ")
        )

    options = ["Unknown", "One token", "Two to five pieces", "Six or more pieces"]
    quiz(
        page, fill("What does {}'s tokenizer make of “{}”?", page.model.name, word), options, reveal
    )


EXERCISES = exercises_tab(predict)
