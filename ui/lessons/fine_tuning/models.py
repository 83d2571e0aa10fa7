"""Choosing a model on a page that has no picker in its header."""

import streamlit as st
from markupsafe import Markup

from engine.checkpoints import catalogue
from engine.figures.markup import button, event, row
from engine.run.reading import Start
from ui.server import stock
from ui.view.page import Page
from ui.view.settings import Choice
from ui.view.shared import TALK
from ui.widgets import controls, offers
from ui.widgets.text import html

CHATBOT = "smollm2"
OFFERED = ("tiny", "gpt2", CHATBOT)


def _is_here(name: str) -> bool:
    return stock.fits(name) and stock.is_ready(name)


def favourite() -> str | None:
    return CHATBOT if _is_here(CHATBOT) else None


def larger(page: Page) -> list[Markup]:
    return [offers.offer(page, CHATBOT)] if stock.fits(CHATBOT) else []


def buttons(page: Page) -> None:
    names = {name: catalogue.title(name) for name in OFFERED if _is_here(name)}
    names |= {page.choice: catalogue.title(page.model.name), "tiny": "tiny (a toy)"}
    each = (
        button(title, event(), aria_pressed="true")
        if name == page.choice
        else button(title, offers.choosing(name), aria_pressed="false")
        for name, title in names.items()
    )
    html(row("Model:", *each, *([] if CHATBOT in names else larger(page))))


def picker(page: Page, beside: Choice) -> bool:
    """False if the chosen model can't continue a text."""
    if not page.can.write or page.can.read_source:
        offers.not_here(page, "This needs a model that continues a text.", stock.default_name())
        return False
    if not Start(page.model, ()).is_causal:
        offers.not_here(page, "This needs a model with the causal mask.", stock.default_name())
        return False
    if page.presenting and TALK(page):
        return True
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width="stretch"):
            controls.choose(page, beside)
        with st.container(width="content"):
            buttons(page)
    return True
