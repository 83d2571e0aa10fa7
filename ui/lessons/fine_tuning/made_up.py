"""Why it makes things up: a real subject beside an invented one, and then the fact is given."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from engine import InputError, chat
from engine.analysis import assistants
from engine.analysis.story import LEAST_EFFECT, LEAST_SHARE
from engine.figures.film.words import chance, quoted, spoken
from engine.figures.markup import action, button, card, cards, chips, event, fill, quiet, row, tag
from engine.run.generation import Step
from ui.server import passes, traces
from ui.server.limits import prompt_tokens
from ui.view.lesson import Experiment
from ui.view.page import Page
from ui.view.shared import BOS, HEAD, IDS, LAYER, OFF, SEED, TAB, TEXT, TOKEN
from ui.widgets import controls
from ui.widgets.switches import odds
from ui.widgets.text import aside, html, myth, notice, question, takeaway

from . import models, writing
from .settings import FACT, INVENTED, TOLD, TOPIC, topic
from .writing import Ask, Texts

SAMPLES, SAMPLE_TOKENS, REPLY_TOKENS, TEMPERATURE = 4, 8, 24, 0.8
CLEARLY = 1.5  # times as likely


class Case(NamedTuple):
    title: str
    fact: str  # put before the rest, if it isn't empty
    opening: str
    asked: str  # the same, as a question to a chatbot

    @property
    def text(self) -> str:
        return f"{self.fact} {self.opening}".strip()


def _cases(page: Page) -> list[Case]:
    about, name, answer = topic(page), INVENTED(page).strip(), FACT(page).strip()
    if not name or (TOLD(page) and not answer):
        raise InputError("Type a name, and where it belongs.")

    def case(title: str, subject: str, fact: str = "") -> Case:
        return Case(title, fact, about["opening"].format(subject), about["asked"].format(subject))

    told = [case("Invented, and told", name, about["fact"].format(name, answer))]
    return [case("Real", about["real"]), case("Invented", name), *(told if TOLD(page) else [])]


def _asks(page: Page, case: Case) -> list[Ask]:
    """The samples, and then a chat model's reply."""
    model, seeds = page.model, range(SEED(page) * SAMPLES, (SEED(page) + 1) * SAMPLES)
    asks = [writing.ask(model, case.text, SAMPLE_TOKENS, TEMPERATURE, seed) for seed in seeds]
    if model.chat_template:
        said = f"{case.fact} {case.asked}".strip()
        asks.append(
            writing.ask(
                model, chat.render(model, [{"role": "user", "content": said}]), REPLY_TOKENS
            )
        )
    return asks


def _card(page: Page, case: Case, texts: Sequence[list[Step]]) -> Markup:
    read = tag("p", tag("ins", case.fact) if case.fact else None, f" {case.opening} …", dir="auto")
    parts = [read, odds(page, texts[0][0].rivals[:3]) if texts[0] else None]
    written = [writing.shown(writing.first_sentence(steps)) for steps in texts]
    parts += [quiet(f"{SAMPLES} tries at going on:"), *written[:SAMPLES]]
    if written[SAMPLES:]:
        parts += [quiet(fill("In a chat, asked “<bdi>{}</bdi>”:", case.asked)), written[SAMPLES]]
    return card(case.title, *parts)


def _verdict(page: Page, real: Texts, invented: Texts) -> None:
    truth, (sure, unsure) = topic(page)["truth"], (it[0][0].rivals[0][1] for it in (real, invented))
    tries = (writing.words(writing.first_sentence(steps)) for steps in real[:SAMPLES])  # as shown
    right = sum(truth.lower() in words.lower() for words in tries)
    ways = len({tuple(writing.words(steps).split()[:1]) for steps in invented[:SAMPLES]})
    takeaway(
        "{} of {} tries name {} for the real one. The invented one gets {}, just as fluently. Its "
        "best guess has <b>{}</b>, against <b>{}</b>: {}.",
        right,
        SAMPLES,
        quoted(truth),
        f"{ways} different answers" if ways > 1 else "the same answer each time",
        spoken(unsure),
        spoken(sure),
        "the doubt is in the chances, which a reader never sees"
        if sure > CLEARLY * unsure
        else "here not even the chances give it away",
    )


def _found(page: Page, untold: Case, told: Case) -> None:
    model, answer, limit = page.model, FACT(page).strip(), prompt_tokens(page.model)
    if model.tokenizer.unknown_text(answer):
        notice(writing.unknown_words(model, answer), *models.larger(page))
        return
    tests = [assistants.with_answer(model, it.text, answer, limit) for it in (untold, told)]
    before, after = map(assistants.all_of, passes.compute(assistants.chances, model, tests))
    lead_up = topic(page)["fact"].rpartition(" {}")[0].format(INVENTED(page).strip())
    stated = assistants.with_answer(model, lead_up, answer, limit)
    ids, start = tests[1]
    trace = traces.trace(model, [*ids[:start]], frozenset())
    fact = range(stated.start, len(stated.ids))
    found = passes.compute(assistants.finding, trace, fact, ids[start])
    head = f"block {found.layer}, head {found.head}"
    view = {TEXT: told.text, LAYER: found.layer, HEAD: found.head}
    opens = event(view | dict.fromkeys([IDS, TOKEN, OFF, BOS, TAB]), page="attention")
    shares = [chance(share) if share >= 0.005 else "\u00a0" for share in found.shares]
    html(
        card(
            fill("Which earlier words it uses <small>(one attention head: {})</small>", head),
            chips(model.tokenizer, trace.ids, under=shares, shares=found.shares),
            None
            if page.presenting
            else row(button("Open this head on the attention page →", opens)),
        )
    )
    reads = found.on_fact >= LEAST_SHARE and found.effect >= LEAST_EFFECT
    takeaway(
        "With the fact in the prompt, the chance of {} goes from {} to <b>{}</b>. {} {} of its "
        "[[attention]] on it.",
        quoted(answer),
        spoken(before),
        spoken(after),
        "The head that helps most spends" if reads else "No head makes much of it: the best spends",
        spoken(found.on_fact),
    )
    aside("A chatbot that searches the web works like this: what it finds is put in its prompt.")


def made_up(page: Page) -> None:
    question(
        "Why does it make things up?",
        "Some [[token]] has to come next, whether or not the model has ever read about the "
        "subject. A fluent, false answer is called a [[hallucination]].",
    )
    if not models.picker(page, TOPIC):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for setting in (INVENTED, FACT) if TOLD(page) else (INVENTED,):
            with st.container(width=250):
                controls.line(page, setting)
        with st.container(width="content"):
            controls.toggle(page, TOLD)
        with st.container(width="content"):
            html(button("Draw again", action("next_seed")))
    cases = _cases(page)[-2:] if page.presenting else _cases(page)  # three are too many to read
    asks = [_asks(page, case) for case in cases]

    def by_case(texts: Texts) -> list[Texts]:
        return [texts[at : at + len(asks[0])] for at in range(0, len(texts), len(asks[0]))]

    def drawn(texts: Texts) -> Markup:
        each = (_card(page, *case) for case in zip(cases, by_case(texts), strict=True))
        return tag("div", cards(*each), class_="gf-cases")

    texts = by_case(writing.written([it for own in asks for it in own], drawn))
    if TOLD(page):
        _found(page, *cases[-2:])
    else:
        _verdict(page, *texts)
    if unknown := writing.unknown_words(page.model, cases[-1].opening):
        html(unknown)
    myth(
        "A chatbot looks facts up, or knows when it doesn't know.",
        "Without a search tool, it only continues a text. Larger ones are taught to say “I don't "
        "know”, and still slip.",
    )


MADE_UP = Experiment("made_up", "Why it makes things up", made_up)
