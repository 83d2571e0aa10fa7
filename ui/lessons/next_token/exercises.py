"""The Exercises tab, with its question about the visitor's own sentence."""

from engine.figures.markup import chip, exact_percent, fill, percent
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz

from .odds import odds_at


def predict(page: Page) -> None:
    best = page.guesses(1)[0]

    def reveal() -> tuple[int, object]:
        _, hot = odds_at(page, 3.0)
        first, second = hot.chances[:2].tolist()
        return (
            int(first < second),
            f"It has {exact_percent(first)} and the runner-up {exact_percent(second)}: closer, but "
            "in the same order.",
        )

    asked = fill(
        "{} leads with a chance of {}. At a high temperature of 3, is it still the likeliest?",
        chip(page.answer(best.id)),
        percent(best.probability),
    )
    quiz(page, asked, ["Yes", "No"], reveal)


EXERCISES = exercises_tab(predict)
