"""The Exercises tab, with its question about the visitor's own sentence."""

from bisect import bisect

from engine.analysis import experts, feed_forward
from engine.figures.markup import fill, percent
from ui.view.page import Page
from ui.widgets.exercises import exercises_tab
from ui.widgets.quiz import quiz


def predict(page: Page) -> None:
    layer = page.trace.n_layers // 2

    def reveal() -> tuple[int, object]:
        share = float(feed_forward.firing_share(page.trace, layer)[page.token])
        return bisect((0.1, 0.3, 0.6), share), f"{percent(share)} of them do."

    asked = fill(
        "For {} in block {}, how many of the {:,} neurons{} fire?",
        page.chip,
        layer,
        experts.neurons_used(page.trace, layer),
        " of its experts" if page.config.n_experts else "",
    )
    quiz(page, asked, ["Under 10%", "10% to 30%", "30% to 60%", "Over 60%"], reveal)


EXERCISES = exercises_tab(predict)
