"""One model before and after fine-tuning: SmolLM2's two, or else the toy, taught on the spot."""

from dataclasses import dataclass

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from engine import InputError, Model, tuning
from engine.checkpoints import catalogue
from engine.checkpoints.catalogue import BUNDLED, DOWNLOADED
from engine.figures.markup import action, button, event
from engine.training.world import LANDS
from ui.server import downloads, library, passes, stock
from ui.view import state
from ui.view.page import Page
from ui.view.shared import MODEL, OWN
from ui.widgets import offers
from ui.widgets.text import notice

REAL = BASE, TUNED = "smollm2-base", "smollm2"
TOY, TOY_STEPS = "tiny", 20
_ABOUT_COUNTRIES = [
    (f"write a sentence about {land.country} .", f"in {land.country} people eat {land.dish} .")
    for land in LANDS
]
LEFT_OUT = _ABOUT_COUNTRIES[::4]  # so that a reply about one shows more than a good memory
TOY_EXAMPLES = [each for each in _ABOUT_COUNTRIES if each not in LEFT_OUT]


@dataclass(frozen=True)
class Pair:
    before: Model
    after: Model
    titles: tuple[str, str]


def is_real(page: Page) -> bool:
    """Whoever has chosen a bundled model gets the toy, and so needs no large one."""
    chosen = page.base.name
    is_there = all(map(stock.is_ready, REAL)) and chosen not in BUNDLED
    return is_there and stock.fits(*REAL, *{chosen} & DOWNLOADED.keys())


def _taught(toy: Model) -> Model:
    return tuning.teach(toy, TOY_EXAMPLES, steps=TOY_STEPS).on(toy)


def _open(name: str, place: DeltaGenerator) -> Model:
    if not library.is_open(name):
        when = "before" if name == BASE else "after"
        with place:
            notice(f"Opening {catalogue.title(name)}, the model {when} fine-tuning…")
    return library.open_model(name)


def opened(page: Page) -> Pair:
    if is_real(page):
        place = st.empty()
        before, after = (_open(name, place) for name in REAL)
        place.empty()
        return Pair(before, after, (catalogue.title(BASE), catalogue.title(TUNED)))
    if state.view().is_saving and page.choice in REAL:  # a file holds no stand-in's numbers
        raise InputError(f"It needs both SmolLM2 models. {way_to_real(page)[0]}")
    toy = library.open_model(TOY)
    return Pair(toy, passes.compute(_taught, toy), (TOY, f"{TOY}, fine-tuned"))


def way_to_real(page: Page) -> tuple[str, Markup | None]:
    """Why SmolLM2's two aren't shown, and the button that would show them."""
    if not stock.fits(*REAL):
        return "This server has too little memory for SmolLM2 before and after.", None
    missing = [name for name in REAL if not stock.is_ready(name)]
    if not missing:
        return "A real chatbot is ready.", button("Use SmolLM2", offers.choosing(TUNED), True)
    if all(map(downloads.is_running, missing)):
        return "", button("SmolLM2 is on its way", event(), disabled=True)
    failure = next(filter(None, map(downloads.failure, missing)), None)
    size = sum(DOWNLOADED[name].megabytes for name in missing)
    getting = button(f"Get SmolLM2 before and after ({size} MB)", action("get_pair"), True)
    return str(failure or "A real chatbot needs a download."), getting


def fetch(page: Page, _: str) -> None:
    for name in REAL:
        if not stock.is_ready(name):
            stock.start_download(name, page.visitor)
    page.set({MODEL: TUNED, OWN: None})
