"""What stands in for a figure whose numbers have overflowed."""

from engine.analysis.overflow import LARGEST_SQUARABLE
from engine.figures import charts
from engine.figures.markup import figure, fill

from ..view.page import Page
from . import chart, controls
from .text import answer, headline


def where(page: Page) -> str:
    assert page.overflow
    block = f"block {page.overflow.layer}"
    return f"the encoder's {block}" if page.overflow.in_encoder else block


def show(page: Page) -> None:
    assert page.overflow
    headline(
        page,
        "Why is there nothing to show?",
        "With these parts switched off, the model's numbers grow too large for a computer to hold.",
    )
    largest = page.overflow.largest
    limit = largest.new_full(largest.shape, LARGEST_SQUARABLE)
    series = {"largest number": largest, "the most that fits": limit}
    down = charts.size_axis("largest number", largest, limit)
    across = charts.numbered_axis("on entering this block")
    chart.show("overflow", charts.curves("How the numbers grow", series, across, down, height=300))
    answer(
        "The largest number is {} on entering {}, and inside it the numbers [[overflow]].",
        figure(float(largest[-1])),
        where(page),
        then=fill("Beyond about {}, two can no longer be multiplied.", figure(LARGEST_SQUARABLE)),
    )
    if page.lesson.hero_reads == "one layer" and page.overflow.layer:
        controls.layer(page)
