"""The first screen: one question to a model before and after fine-tuning, and what differs."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis import assistants
from engine.figures import assistants as figures
from engine.figures.film.words import spoken
from engine.figures.glossary import explained
from engine.figures.markup import (
    button,
    card,
    cards,
    chip,
    counted,
    event,
    fill,
    joined,
    quiet,
    row,
    table,
    tag,
)
from engine.run.branching import Scored
from engine.run.generation import Step
from engine.tokenizers import display
from engine.tuning.examples import Example, text_before_reply
from ui.server import passes
from ui.view.page import Page
from ui.widgets import chart, controls, first_screen
from ui.widgets.text import answer, aside, headline, html, notice, question, takeaway

from . import pair, writing
from .pair import Pair
from .settings import GAP, MOST_REPLY, QUESTION, questions
from .writing import Ask, Texts

SIDES = {"Before": "gf-base", "After": "gf-tuned"}
MARKED = 3  # tokens
CELL_LINES = 3
CLOSE = 0.05  # two chances that are nearer than this don't differ much


def _question(page: Page) -> str:
    if not (asked := QUESTION(page).strip()):
        raise InputError("Type a question first, or pick one.")
    return asked


def _asks(both: Pair, asked: str) -> list[Ask]:
    """Each model as it is meant to be used: with its chat template, if it has one."""
    models, example = (both.before, both.after), Example(asked, "")
    return [writing.ask(it, text_before_reply(it, example), MOST_REPLY) for it in models]


def _reply(both: Pair, steps: Sequence[Step]) -> list[Step]:
    """The toy has never met an end token, so only its first sentence is taken."""
    return [*steps] if both.after.chat_template else writing.first_sentence(steps)


def _chances(read: Ask, reply: Sequence[Step]) -> assistants.Chances:
    text = Scored((*read.ids, *(step.id for step in reply)), len(read.ids))
    return passes.compute(assistants.chances, read.model, [text])[0]


def _asking(page: Page) -> None:
    with first_screen.pickers():
        with st.container(width=400):
            controls.line(page, QUESTION)
        with st.container(width="content"):
            others = [it for it in questions(page) if it != QUESTION.typed(page)][:3]
            html(row("Try:", *(button(it, event({QUESTION: it})) for it in others)))


def _replies(both: Pair, texts: Texts) -> Markup:
    wrapped = "your words inside its [[chat template]]"
    reads = "your words alone", wrapped if both.after.chat_template else "your words alone"
    sides = (
        tag(
            "div",
            tag("h3", f"{when}: {title} ", tag("small", explained(f"reads {read}")), aria_level=2),
            writing.shown(_reply(both, steps)),
            class_=f"gf-card {style}",
        )
        for (when, style), title, read, steps in zip(
            SIDES.items(), both.titles, reads, texts, strict=True
        )
    )
    return tag(
        "div",
        cards(*sides),
        class_="gf-replies" if both.after.chat_template else "gf-replies gf-short",
    )


def _gaps(page: Page, both: Pair, read: Ask, reply: list[Step]) -> None:
    before = _chances(read._replace(model=both.before), reply)
    after, ids = [step.probability for step in reply], [step.id for step in reply]
    order, tokenizer = assistants.widest_gaps(before, after), both.after.tokenizer
    at = order[0] if GAP.raw(page) is None else min(GAP(page), len(reply) - 1)
    labels = display.labels(tokenizer, ids)
    labels[-1] = "(it stops)" if reply[-1].stop == "end" else labels[-1]
    events = [event({GAP: place}) for place in range(len(reply))]
    legend = explained(
        "Each [[token]]'s chance, <b class='gf-base'>before</b> and <b class='gf-tuned'>after</b>. "
        "For these bars, both get {} and the blue card's reply, so only the [[weights]] differ.",
        "the chat template" if both.after.chat_template else "your words",
    )
    rows = zip(labels, before, after, strict=True)
    marked = [place for place in order[:MARKED] if abs(after[place] - before[place]) >= CLOSE]
    html(
        tag("p", legend, class_="gf-legend"),
        figures.gaps(labels, before, after, marked, events, at),
        chart.numbers_button("before_and_after", lambda: [("token", "before", "after"), *rows]),
    )
    (instead,) = writing.written([Ask(both.before, (*read.ids, *ids[:at]), 1)])[0]
    would = fill("it would have picked {} instead", chip(display.label(tokenizer, instead.id)))
    widest = "They differ most at" if marked else "They hardly differ, even at"
    answer(
        "{} {}: its chance went from <b class='gf-base'>{}</b> to <b class='gf-tuned'>{}</b>. "
        "Before fine-tuning, {}.",
        widest if at == order[0] else "At",
        chip(labels[at]),
        spoken(before[at]),
        spoken(after[at]),
        would if instead.id != ids[at] else "it was already the best guess",
    )


def _toy_note(page: Page, both: Pair, asked: str) -> None:
    why, way = pair.way_to_real(page)
    if unknown := writing.unknown_words(both.before, asked):
        notice(unknown)
    said = fill(
        "This is the toy, fine-tuned here on {} examples such as “{}” → “{}”. {}",
        len(pair.TOY_EXAMPLES),
        *(text.removesuffix(" .") for text in pair.TOY_EXAMPLES[0]),
        "" if page.presenting else why,
    )
    html(tag("div", quiet(said), None if page.presenting else way, class_="gf-row gf-toy"))


def hero(page: Page) -> None:
    headline(
        page,
        "How does a text predictor become an assistant?",
        "An [[LLM]] such as GPT first learns only to continue text. [[Fine-tuning]] on good "
        "replies makes it an assistant such as ChatGPT.",
    )
    _asking(page)
    both, asked = pair.opened(page), _question(page)
    asks = _asks(both, asked)
    texts = writing.written(asks, lambda texts: _replies(both, texts))
    _gaps(page, both, asks[1], _reply(both, texts[1]))
    if not pair.is_real(page):
        _toy_note(page, both, asked)


def _cell(steps: Sequence[Step], chance: float | None) -> Markup:
    if chance is None:
        return writing.shown(steps, CELL_LINES)
    goes_on = f"Its real output: it hadn't stopped after {counted(len(steps), 'token')}."
    return joined(
        [
            writing.shown(steps, CELL_LINES),
            quiet(goes_on) if steps[-1].stop != "end" else "",
            tag("p", fill("Gives the assistant's reply <b>{}</b> a token", spoken(chance))),
        ]
    )


def _which(neither: float, template: float, weights: float, together: float) -> str:
    """A change counts if, alone, it brings half of what the two bring."""
    if together - neither < CLOSE:
        return "Neither adds much here."
    half = (neither + together) / 2
    if template < half:
        return "It takes both." if weights < half else "Mostly the weights."
    return "Mostly the template." if weights < half else "Either does much of it."


def template_or_weights(page: Page) -> None:
    question(
        "Is it the template, or the weights?",
        "Two things differ between before and after: what the model reads, and its [[weights]]. "
        "Change one at a time to tell them apart.",
    )
    both, asked = pair.opened(page), _question(page)
    if not both.after.chat_template:
        why, way = pair.way_to_real(page)
        said = f"The toy has no chat template, so all that differs there is its weights. {why}"
        notice(said, *filter(None, [way]))
        return
    bare, wrapped = _asks(both, asked)
    grid = [read._replace(model=it) for it in (both.before, both.after) for read in (bare, wrapped)]

    def chances(texts: Texts) -> list[float]:
        return [assistants.typical(_chances(read, texts[-1])) for read in grid]

    def drawn(texts: Texts, typical: Sequence[float | None] = (None,) * len(grid)) -> Markup:
        cells = [*map(_cell, texts, typical)]
        rows = [(tag("b", both.titles[at]), *cells[2 * at : 2 * at + 2]) for at in (0, 1)]
        headings = ["", fill("Reading “<bdi>{}</bdi>” alone", asked), "Inside the chat template"]
        return tag("div", table(headings, rows), class_="gf-four")

    typical = chances(writing.written(grid, drawn, lambda texts: drawn(texts, chances(texts))))
    neither, template, weights, together = map(spoken, typical)
    takeaway(
        "<b>{}</b> A typical token of the assistant's reply (bottom right) has a chance of {}. "
        "With the template alone it has {}, with the new weights alone {}, and with neither {}.",
        _which(*typical),
        *(together, template, weights, neither),
    )
    if page.presenting:
        return
    aside("The template's [[special tokens]] mark who is speaking. Only fine-tuning taught them.")
    html(
        card(
            "What the assistant reads",
            tag("div", both.after.tokenizer.decode(wrapped.ids), class_="gf-code", tabindex=0),
        )
    )
