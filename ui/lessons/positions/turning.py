"""Rotary positions: turning queries and keys, and slowing that for long texts."""

from engine.analysis import places, positions
from engine.figures import positions as figures
from engine.figures.markup import figure
from engine.model.config import Slowing
from ui.view.page import Page
from ui.widgets import chart, controls, layout, offers
from ui.widgets.text import aside, notice, question, takeaway

from .settings import KEY, PAIR, SHIFT


def rotation(page: Page) -> None:
    question(
        "How can turning mark a place?",
        "To decide where to look, a token matches its [[query]] with another's [[key]]. Many newer "
        "models read each pair of their numbers as an arrow, and turn it further the later its "
        "token stands. These are [[rotary positions]].",
    )
    if f"{page.layer}.attention.unrotated_queries" not in page.trace:
        if page.config.positions == "rotary":
            notice("Positions are switched off, so nothing is turned.")
        else:
            offers.not_here(page, "This model doesn't turn anything.", "smollm2")
        return
    wide, narrow = layout.beside(2)
    with narrow:
        controls.number(page, KEY)
        controls.number(page, PAIR)
        key, pair = KEY(page), PAIR(page)
        aside("The query is that of {}, in {}.", page.chip, page.chosen_head)
        if (turned := page.config.turned_width) < page.config.d_k:
            said = "This model turns {} pairs. A head's other {} numbers stay as they are."
            aside(said, turned // 2, page.config.d_k - turned)
    turns = [
        positions.turned(page.trace, page.layer, page.head, page.token, key, pair, shift)
        for shift in range(41)
    ]
    with wide:
        chart.show("rotation", figures.rotation(turns, SHIFT(page)))
    with narrow:
        takeaway(
            "Their [[match|dot product]] is {} where they stand, and {} forty places "
            "later. So only the distance between two tokens counts.",
            figure(turns[0].product),
            figure(turns[-1].product),
        )
    if page.config.rotary_slowing:
        show_slowing(page, page.config.rotary_slowing)


def show_slowing(page: Page, slowing: Slowing) -> None:
    question(
        "How does it cope with very long texts?",
        "This model first learned on texts of {:,} tokens, and now reads {:,}. Slow pairs never "
        "got all the way round in those, so a longer text would turn them to angles that it had "
        "never met. So they are slowed down.",
        slowing.trained_context,
        page.config.context,
    )
    found = places.full_turns(page.config)
    chart.show("slowing", figures.slowing(found, slowing.trained_context))
    takeaway(
        "<b>{} of the {} pairs</b> are slowed, by up to {:.3g} times. The fastest tell neighbours "
        "apart, so they are slowed least.",
        found.n_slowed,
        len(found.plain),
        float((found.slowed / found.plain).max()),
    )
