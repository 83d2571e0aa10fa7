"""The bill for one token, from this model up to published ones."""

from markupsafe import Markup

from engine.analysis.inference.bill import Bill, bill
from engine.figures.inference import plots
from engine.figures.inference.amounts import duration, in_bytes, times
from engine.figures.inference.published import PUBLISHED
from engine.figures.markup import card, cards, counted, short_count, tag
from ui.view.page import Page
from ui.widgets import chart, first_screen
from ui.widgets.text import aside, html, question, takeaway

from .cache import measured
from .running import can_write, is_small
from .settings import CONTEXT, STORED, VERSUS

WORKED_OUT = "worked out"


def _receipt(
    page: Page, name: str, own: Bill, time: tuple[str, str] | None, counted_here: int = 0
) -> Markup:
    """`counted_here` is how many weights a model that is running has been found to hold."""
    lines = [
        ("Weights", "counted" if counted_here else "", short_count(counted_here or own.parameters)),
        ("Operations for one token", "", short_count(own.operations)),
        ("Memory for the weights, shared by all", "", in_bytes(own.weight_bytes)),
        ("Cache for each conversation", "", in_bytes(own.cache_bytes)),
        *([("Time for one token", *time)] if time else []),
    ]
    each = (
        tag(
            "div",
            tag("span", what, " ", tag("small", how or WORKED_OUT)),
            tag("b", amount),
            class_="gf-measured" if how and not how.startswith(WORKED_OUT) else None,
        )
        for what, how, amount in lines
    )
    limit = " (its limit)" if own.tokens < CONTEXT(page) else ""
    heading = f"{name}, at {counted(own.tokens, 'token')}{limit}"
    return card(heading, tag("div", *each, class_="gf-sums gf-receipt"))


def the_bill(page: Page) -> None:
    if not can_write(page):
        return
    question(
        "What does one token cost a really large model?",
        "Each [[weight]] that a token uses costs two operations: a multiplication and an addition. "
        "Looking back over the text costs more, the longer it gets.",
    )
    bits, source = int(STORED(page)), len(page.ids) if page.can.read_source else 0
    models = [(page.model_title, page.config), *PUBLISHED.values()]
    chart.show("bill", plots.bills(models, CONTEXT(page), bits, source))
    with first_screen.pickers():
        first_screen.pills(page, VERSUS)
        first_screen.pills(page, STORED)
    last = measured(page)[-1]
    name, config = PUBLISHED[VERSUS(page)]
    own, other = bill(page.config, CONTEXT(page), bits, source), bill(config, CONTEXT(page), bits)
    pace = last.cached.seconds / bill(page.config, last.afresh.tokens, bits, source).operations
    scaled = f"{WORKED_OUT}, at {page.model_title}'s pace here", duration(pace * other.operations)
    timed = "measured on your own text", duration(last.cached.seconds)
    receipts = (
        _receipt(page, page.model_title, own, timed, page.model.n_parameters),
        # A small model's time goes on starting each step, so it says nothing of a large one's.
        _receipt(page, name, other, None if is_small(page) else scaled),
    )
    if not page.presenting:
        html(cards(*receipts))
    aside(
        "Real services are quick because they use many graphics chips, and fetch the weights once "
        "for a whole [[batch]] of conversations. Mixtral uses 2 of its 8 [[experts]] for a token. "
        "Half of GPT-3's blocks look at only part of the text, and are counted as looking at all."
    )
    takeaway(
        "After {}, one more from {} takes <b>{} operations</b>, {} as many as from {}{}. Its "
        "weights fill {}, and each such conversation adds {}.",
        counted(other.tokens, "token"),
        name,
        short_count(other.operations),
        times(other.operations / own.operations),
        page.model_title,
        "" if own.tokens == other.tokens else f" after {own.tokens:,}",
        in_bytes(other.weight_bytes),
        in_bytes(other.cache_bytes),
    )
