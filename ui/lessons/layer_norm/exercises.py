"""The Exercises tab, with its question about the visitor's own sentence."""

from bisect import bisect

from engine.analysis import norms
from engine.figures.markup import fill, percent
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz

from .settings import SUBLAYER


def predict(page: Page) -> None:
    def reveal() -> tuple[int, object]:
        change = norms.change_when_scaled(page.trace, page.layer, SUBLAYER(page), page.token, 100)
        return bisect((0.25, 5), change), f"The result changes by {percent(change)} of its size."

    asked = fill(
        "Multiply every number of {} by 100 just before this norm. What happens to the result?",
        page.chip,
    )
    quiz(
        page, asked, ["It hardly changes", "It roughly doubles", "It grows many times over"], reveal
    )


EXERCISES = exercises_tab(predict)
