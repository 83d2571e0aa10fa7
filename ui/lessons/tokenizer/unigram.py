"""How a Unigram tokenizer chooses among the ways to spell a word."""

import math

import streamlit as st
from markupsafe import Markup

from engine.analysis import tokenizing
from engine.figures.markup import chip, figure, joined, row, table
from engine.tokenizers import display
from engine.tokenizers.hub import HubTokenizer
from ui.view.page import Page
from ui.widgets import controls, offers
from ui.widgets.arithmetic import Line, show_worked
from ui.widgets.text import aside, html, notice, question, takeaway

from .settings import WORD

CUTS_SHOWN = 5


def one_in(log_chance: float) -> str:
    times = math.exp(min(-log_chance, 700))  # any more would overflow
    return f"1 in {times:,.0f}" if 10 <= times < 1000 else f"1 in {figure(times)}"


def shown(piece: str) -> Markup:
    return chip(display.visible(piece))


def likeliest_cut(page: Page) -> None:
    question(
        "How does T5 cut one word?",
        "It glues nothing. Each piece in its list has a chance, by how common it is. Of all the "
        "ways to spell a word, it takes the one whose chances multiply to most: [[Unigram]].",
    )
    tokenizer = page.model.tokenizer
    if not isinstance(tokenizer, HubTokenizer) or not tokenizer.log_chances:
        offers.not_here(page, "This model's tokenizer works in another way.", "flan-t5")
        return
    controls.line(page, WORD)
    chunk = tokenizing.first_chunk(WORD(page))
    word = "".join(map(tokenizer.token, tokenizer.encode(chunk)))  # as it is tidied before cutting
    cuts = tokenizing.likeliest_cuts(word, tokenizer.log_chances, CUTS_SHOWN)
    if not word or not cuts or tokenizer.unknown_text(chunk):
        notice("Type a word that this tokenizer has the letters for.")
        return
    if chunk != WORD(page):
        aside("It cuts one word at a time, so this is only {}.", shown(chunk))
    ways, chosen = st.columns([3, 2], gap="medium")
    with ways:
        rows = [(row(*map(shown, cut.pieces)), one_in(cut.log_chance)) for cut in cuts]
        html(table(["Ways to spell it, likeliest first", "Chance"], rows))
    with chosen:
        best = cuts[0]
        lines: list[Line] = [
            (shown(it), "", one_in(tokenizer.log_chances[it])) for it in best.pieces
        ]
        show_worked("The winner's chance", [*lines, ("Multiplied", "", one_in(best.log_chance))])
    takeaway(
        "It takes {}. Every further piece multiplies in another small chance, so a cut into few "
        "pieces usually wins.",
        joined(map(shown, best.pieces), " "),
    )
