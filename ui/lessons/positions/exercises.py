"""The Exercises tab, with its question about the visitor's own sentence."""

from engine import InputError
from engine.analysis import positions
from engine.figures.glossary import explained
from engine.figures.markup import fill
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz

from .reordering import SAME, reordered
from .settings import SWAP


def predict(page: Page) -> None:
    def reveal() -> tuple[int, object]:
        masked = (page.whole.encoder or page.whole).causal
        variants = reordered(page, positions.with_same_tokens(page.model.tokenizer, SWAP))[1]
        if not variants:
            raise InputError("This model cuts those two sentences into different tokens.")
        found = next(each for each in variants if not each.positions and each.masked == masked)
        change = float(found.change.max())
        if change < SAME:
            return 1, "Every token ends up with the same numbers in both orders."
        return (
            0,
            explained(
                "Numbers differ by up to {:.0%}: the [[causal mask]] gives order away.", change
            ),
        )

    asked = fill(
        "Take away the {}. Can {} still tell “{}” from “{}”?",
        "numbers for distances" if page.config.positions == "relative" else "marks for places",
        page.model.name,
        *SWAP,
    )
    quiz(page, asked, ["Yes", "No"], reveal)


EXERCISES = exercises_tab(predict)
