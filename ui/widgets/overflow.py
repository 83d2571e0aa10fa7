"""What stands in for a figure whose numbers have overflowed."""

from engine.analysis.overflow import LARGEST_SQUARABLE
from engine.figures import charts
from engine.figures.markup import figure

from ..stages import STAGES
from ..view.page import Page
from . import chart, controls
from .text import lesson, takeaway


def where(page: Page) -> str:
    assert page.overflow
    layer = f"layer {page.overflow.layer}"
    return f"the encoder's {layer}" if page.overflow.in_encoder else layer


def show(page: Page) -> None:
    assert page.overflow
    lesson(
        STAGES[page.lesson.name].label, "With these parts off, the numbers grow too large to use."
    )
    largest = page.overflow.largest
    limit = largest.new_full(largest.shape, LARGEST_SQUARABLE)
    series = {"largest number": largest, "the limit": limit}
    down = charts.size_axis("largest number", largest, limit)
    across = charts.numbered_axis("entering layer")
    chart.show("overflow", charts.curves("How the numbers grow", series, across, down, height=300))
    takeaway(
        "The largest number is {} on entering {}. There the numbers <b>overflow</b>: beyond about "
        "{}, their products no longer fit in a 32-bit float.",
        figure(float(largest[-1])),
        where(page),
        figure(LARGEST_SQUARABLE),
    )
    if page.lesson.hero_reads == "one layer" and page.overflow.layer:
        controls.layer(page)
