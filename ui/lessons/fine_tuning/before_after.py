"""The first screen: one question to a model before and after fine-tuning, and what differs."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis import assistants
from engine.figures import assistants as figures
from engine.figures.film.words import spoken
from engine.figures.glossary import explained
from engine.figures.markup import button, card, cards, chip, event, fill, quiet, row, table, tag
from engine.run.branching import Scored
from engine.run.generation import Step
from engine.tokenizers import display
from engine.tuning.examples import Example, text_before_reply
from ui.server import passes
from ui.view.page import Page
from ui.widgets import controls, first_screen
from ui.widgets.text import answer, aside, headline, html, notice, question, takeaway

from . import pair, writing
from .pair import Pair
from .settings import GAP, MOST_REPLY, QUESTION, questions
from .writing import Ask, Texts

MARKED = 3  # tokens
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
            tag("h3", f"{when}: {title} ", tag("small", explained(f"reads {read}"))),
            writing.shown(_reply(both, steps)),
            class_=f"gf-card gf-{when.lower()}",
        )
        for when, title, read, steps in zip(
            ("Before", "After"), both.titles, reads, texts, strict=True
        )
    )
    return tag("div", cards(*sides), class_="gf-replies")


def _gaps(page: Page, both: Pair, read: Ask, reply: list[Step]) -> None:
    before = _chances(read._replace(model=both.before), reply)
    after, ids = [step.probability for step in reply], [step.id for step in reply]
    order, tokenizer = assistants.widest_gaps(before, after), both.after.tokenizer
    at = order[0] if GAP.raw(page) is None else min(GAP(page), len(reply) - 1)
    labels = display.labels(tokenizer, ids)
    labels[-1] = "the end" if reply[-1].stop == "end" else labels[-1]
    events = [event({GAP: place}) for place in range(len(reply))]
    legend = explained(
        "The chance of each [[token]] of that reply, <b class='gf-before'>before</b> and <b "
        "class='gf-after'>after</b>. Here both read the same text, so only their [[weights]] differ."
    )
    html(
        tag("p", legend, class_="gf-legend"),
        figures.gaps(labels, before, after, order[:MARKED], events, at),
    )
    (instead,) = writing.written([Ask(both.before, (*read.ids, *ids[:at]), 1)])[0]
    would = fill(" It would have written {}.", chip(display.label(tokenizer, instead.id)))
    differs = abs(after[at] - before[at]) >= CLOSE
    widest = "They differ most at" if differs else "They hardly differ, even at"
    answer(
        "{} {}: a chance of <b>{}</b> after fine-tuning, and <b>{}</b> before.{}",
        widest if at == order[0] else "At",
        chip(labels[at]),
        spoken(after[at]),
        spoken(before[at]),
        would if instead.id != ids[at] else " It was the best guess even then.",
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
        "An [[LLM]] such as GPT first learns only to continue text. [[Fine-tuning]] on good replies "
        "makes it an assistant such as ChatGPT.",
    )
    _asking(page)
    both, asked = pair.opened(page), _question(page)
    asks = _asks(both, asked)
    texts = writing.written(asks, lambda texts: _replies(both, texts))
    _gaps(page, both, asks[1], _reply(both, texts[1]))
    if not pair.is_real(page):
        _toy_note(page, both, asked)


def template_or_weights(page: Page) -> None:
    question(
        "Is it the template, or the weights?",
        "Two things differ above: what the models read, and their [[weights]]. Change one at a "
        "time to tell them apart.",
    )
    both, asked = pair.opened(page), _question(page)
    if not both.after.chat_template:
        why, way = pair.way_to_real(page)
        said = f"The toy has no chat template, so all that differs there is its weights. {why}"
        notice(said, *filter(None, [way]))
        return
    bare, wrapped = _asks(both, asked)
    grid = [read._replace(model=it) for it in (both.before, both.after) for read in (bare, wrapped)]

    def drawn(texts: Texts) -> Markup:
        cells = [*map(writing.shown, texts)]
        rows = [(tag("b", both.titles[at]), *cells[2 * at : 2 * at + 2]) for at in (0, 1)]
        headings = ["", fill("Reading “<bdi>{}</bdi>” alone", asked), "Inside the chat template"]
        return tag("div", table(headings, rows), class_="gf-four")

    reply = writing.written(grid, drawn)[-1]
    neither, template, weights, together = (
        spoken(assistants.typical(_chances(read, reply))) for read in grid
    )
    takeaway(
        "A typical token of the assistant's reply (bottom right) has a chance of <b>{}</b>. With "
        "the template alone it has {}, with the new weights alone {}, and with neither {}.",
        *(together, template, weights, neither),
    )
    aside("The base model was not trained on the template's [[special tokens]]. It is this text:")
    html(
        card(
            "What the assistant reads",
            tag("div", both.after.tokenizer.decode(wrapped.ids), class_="gf-code", tabindex=0),
        )
    )
