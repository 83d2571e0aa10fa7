"""The Exercises tab, with its question about the visitor's own sentence."""

from engine.figures.markup import chip, exact_percent, fill, percent
from engine.run.edits import PARTS
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz
from ui.widgets.switches import chance_without


def predict(page: Page) -> None:
    edits, best = (
        [page.edit("attention"), page.edit("feed_forward"), page.edit("residual")],
        page.guesses(1)[0],
    )

    def reveal() -> tuple[int, object]:
        left = [chance_without(page, edit, best.id) for edit in edits]
        each = ", ".join(
            f"{exact_percent(chance)} without the {PARTS[edit.part]}"
            for edit, chance in zip(edits, left, strict=True)
        )
        return left.index(min(left)), f"It is left with {each}."

    asked = fill(
        "The model gives {} a chance of {}. Losing which part of block {} lowers that most?",
        chip(page.answer(best.id)),
        percent(best.probability),
        page.layer,
    )
    quiz(page, asked, ["Attention", "Feed-forward", "Residual connections"], reveal)


EXERCISES = exercises_tab(predict)
