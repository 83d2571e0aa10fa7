"""The Exercises tab, with its question about the visitor's own sentence."""

from engine.analysis import attention
from engine.figures.markup import fill, percent
from ui.server import passes
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz

from .focus import focus


def predict(page: Page) -> None:
    at, layer = focus(page), (page.layer + 1) % page.trace.n_layers
    weights = passes.compute(attention.head_steps, page.trace, layer, page.head, at.cross).weights
    best = attention.favourite_key(weights, page.token)
    last = page.token if page.trace.causal and not at.cross else len(at.keys) - 1
    options = sorted({0, best, max(0, last - 1), last, last // 2})

    def reveal() -> tuple[int, object]:
        return options.index(
            best
        ), f"It gets {percent(float(weights[page.token, best]))} of the attention."

    asked = fill(
        "In block {}, head {}: which token will {} look at most?", layer, page.head, page.chip
    )
    quiz(page, asked, [f"{at.keys[key]} (place {key})" for key in options], reveal)


EXERCISES = exercises_tab(predict)
