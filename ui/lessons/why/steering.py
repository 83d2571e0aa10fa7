"""Steer it: add one direction to every token's vector, and compare what the model writes."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from markupsafe import Markup

from engine import Trace
from engine.analysis import steering
from engine.analysis.prediction import best_of
from engine.analysis.steering import Direction
from engine.figures import steering as figures
from engine.figures.markup import (
    action,
    button,
    card,
    chip,
    counted,
    event,
    fill,
    joined,
    percent,
    quiet,
    row,
    tag,
    verbatim,
)
from engine.run.generation import Step
from engine.run.resuming import shared_length
from engine.run.sampling import Sampling
from ui.server import passes, traces
from ui.view.lesson import Experiment
from ui.view.page import Page
from ui.view.shared import LAYER, SEED, STACK, TAB
from ui.widgets import chart, continuation, controls, first_screen, layout
from ui.widgets.switches import compared, predicted_place
from ui.widgets.text import aside, html, notice, question, takeaway

from .steering_settings import (
    AWAY,
    NEURON,
    NEURON_LAYER,
    STEER_BY,
    STEER_HEAT,
    STEER_LAYER,
    STRENGTH,
    TOWARDS,
    examples,
    steered_stack,
)

TOKENS_WRITTEN = 20
PROMPT_SHOWN = 80  # characters, from its end
LEAST_MOVE = 0.005  # of a chance


def _phrase_boxes(page: Page) -> None:
    for setting in (TOWARDS, AWAY):
        with st.container(width=300):
            controls.line(page, setting)
    if pairs := examples(page).items():
        each = (button(name, event({TOWARDS: a, AWAY: b})) for name, (a, b) in pairs)
        with st.container(width="content"):
            html(row("Try:", *each))


def _neuron_boxes(page: Page) -> None:
    if page.can.read_source:
        first_screen.pills(page, STACK)
    first_screen.stepper(page, NEURON_LAYER)
    first_screen.stepper(page, NEURON)
    there = {TAB: "one_neuron", LAYER: NEURON_LAYER(page), NEURON: NEURON(page)}
    with st.container(width="content"):
        html(button("What is this neuron for? →", event(there, page="feed_forward")))


def _direction(page: Page) -> Direction:
    layer = STEER_LAYER(page)
    if STEER_BY(page) == "neuron":
        neuron = steered_stack(page), NEURON_LAYER(page), NEURON(page)
        return passes.compute(steering.of_neuron, *neuron, layer)
    phrases = TOWARDS(page), AWAY(page)
    if unknown := page.model.tokenizer.unknown_text(" ".join(phrases)):
        words = joined((chip(word[:30]) for word in [*dict.fromkeys(unknown)][:6]), " ")
        notice(fill("This model doesn't know {}, and reads UNK (unknown) instead.", words))
    return passes.compute(steering.between, page.whole, *phrases, layer)


def _text_card(page: Page, title: str, beside: Sequence[Step], steps: Sequence[Step]) -> Markup:
    """From where it parts from the text `beside` it, it is marked."""
    words: list[str] = [step for step in steps if step.stop != "end"]
    if page.can.read_source and page.model.tokenizer.kind != "word":
        before = page.model.tokenizer.decode(continuation.begun(page))
    elif page.can.read_source:  # word by word, each with its gloss
        before = " ".join(page.labels_of(continuation.begun(page)))
        words = [f" {page.answer(step.id)}" for step in steps[: len(words)]]
    else:
        before = page.model.tokenizer.decode(page.ids[page.n_added : page.position + 1])
        before = before if len(before) <= PROMPT_SHOWN else f"…{before[-PROMPT_SHOWN:]}"
    same = _shared(beside, steps) if beside else len(words)
    new = tag("b", *words[:same], tag("ins", *words[same:]) if words[same:] else None)
    has_ended = len(words) < len(steps) and not page.can.read_source
    return card(
        title, verbatim(joined([before, new])), quiet("It ends here.") if has_ended else None
    )


def _shared(first: Sequence[Step], second: Sequence[Step]) -> int:
    return shared_length([step.id for step in first], [step.id for step in second])


def _written(page: Page, direction: Direction) -> tuple[list[Step], list[Step]]:
    count, sampling = continuation.fitting(page, TOKENS_WRITTEN), Sampling(STEER_HEAT(page))
    left, right = st.columns(2, gap="medium")
    with left:
        draw = partial(_text_card, page, "Without the push", [])
        plain = continuation.continued(page, "unsteered", sampling, count, draw=draw)
        html(draw(plain))
    with right:
        draw, push = partial(_text_card, page, "With the push", plain), (direction, STRENGTH(page))
        pushed = continuation.continued(page, "steered", sampling, count, push, draw)
        html(draw(pushed))
    return plain, pushed


def _only_repeats(steps: list[Step]) -> bool:
    return len({step.id for step in steps}) <= len(steps) // 4


def _about_the_texts(plain: list[Step], pushed: list[Step]) -> Markup:
    same = _shared(plain, pushed)
    if same == len(plain) == len(pushed):
        return fill("<b>The writing doesn't change.</b> Try a stronger push, or another block.")
    where = f"after {counted(same, 'token')}" if same else "from the start"
    repeats = _only_repeats(pushed) and not _only_repeats(plain)
    more = " With the push it only repeats itself: try a gentler one." if repeats else ""
    return fill("The two texts <b>differ {}</b>.{}", where, more)


def _about_the_guesses(page: Page, place: Markup, shift: steering.Shift) -> Markup:
    old, new, gainer = (chip(page.answer(it.id)) for it in (shift.old, shift.new, shift.gainer))
    if shift.old.id != shift.new.id:
        return fill(
            "For {}, the best guess changes from {} to {}, whose chance goes from {} to <b>{}</b>.",
            place,
            old,
            new,
            *map(percent, shift.new[1:]),
        )
    if shift.largest < LEAST_MOVE:
        return fill("For {}, no chance moves by as much as {:.1%}.", place, LEAST_MOVE)
    return fill(
        "For {}, the best guess is still {}. The push helps {} most, from {} to <b>{}</b>.",
        place,
        old,
        "it" if shift.gainer.id == shift.old.id else gainer,
        *map(percent, shift.gainer[1:]),
    )


def _guessing(page: Page, texts: tuple[list[Step], list[Step]] | None) -> tuple[Trace, int, Markup]:
    """Where the guesses are compared. A translation's first word is seldom the one that changes."""
    if not (texts and page.can.read_source):
        return page.whole, page.position, predicted_place(page)
    same = [step.id for step in texts[0][: _shared(*texts)]]
    output = [*continuation.begun(page), *(same if len(same) < len(texts[0]) else [])]
    trace = traces.trace(page.model, page.ids, page.edits, output, is_second=True)
    return trace, len(output), fill("token {} of what it writes", len(output) + 1)


def _dice(page: Page) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=320):
            controls.slider(page, STEER_HEAT)
        if STEER_HEAT(page):
            with st.container(width=170):
                controls.number(page, SEED)
            with st.container(width="content"):
                html(button("Write both again", action("next_seed")))
    aside(
        "Both texts get the same dice, from one [[seed]]. Even a slight push can tip a roll, so "
        "try several before you believe a difference."
        if STEER_HEAT(page)
        else "At [[temperature]] 0 it always takes its best guess, so no difference is luck."
    )


def _results(page: Page, direction: Direction) -> None:
    strength = STRENGTH(page)
    texts = _written(page, direction) if page.can.write and continuation.room(page) else None
    trace, position, place = _guessing(page, texts)
    subject = trace, direction, position
    both = passes.compute(steering.logits, *subject, (0, strength))
    shift = steering.shift(*both)
    if not strength:
        takeaway("At strength 0 nothing is added, so <b>nothing changes</b>.")
    else:
        about_texts = _about_the_texts(*texts) if texts else None
        takeaway("{}", joined([about_texts, _about_the_guesses(page, place, shift)], " "))
    if not texts:
        why = "There is no room to write" if page.can.write else "This model doesn't write"
        aside("{}, so there are guesses to compare, but no texts.", why)
    narrow, wide = st.columns([2, 3], gap="medium")
    with narrow:
        before, after = (best_of(scores, 3 if page.presenting else 5) for scores in both)
        html(compared(page, {"Guesses without it": before, "Guesses with it": after}))
        if texts:
            _dice(page)
    aside(
        "<b>What it can't show.</b> A push that works shows that the model responds to this "
        "pattern, not that it uses it when left alone. The pattern mixes {}, and a strong push of "
        "any kind makes nonsense.",
        "all of the neuron's jobs"
        if STEER_BY(page) == "neuron"
        else "all that sets the phrases apart",
    )
    with wide:  # last, as it takes longest
        tried = figures.strengths(len(trace))
        parts = steering.groups(trace, tried)
        scores = layout.in_parts("Trying other strengths", parts, steering.logits, *subject)
        lines = steering.leaders(scores, [shift.old.id, shift.new.id], figures.LINES)
        labels = [page.answer(id_) for id_ in lines]
        chart.show("steering", figures.by_strength(labels, [*lines.values()], tried, strength))


def steer(page: Page) -> None:
    by_neuron = STEER_BY(page) == "neuron"
    question(
        "Can you push it towards an idea?",
        "Inside the model, each [[token]] is a list of numbers, and an idea is a pattern in them. "
        + (
            "A [[neuron]] adds one pattern when it fires. "
            if by_neuron
            else "Subtract one phrase's numbers from another's to get one. "
        )
        + "Add that to every token{} after one [[block]], and see what changes. At strength 1, the "
        "push is as large as a token's own numbers. Below 0 it pushes the other way.",
        " of your sentence" if steered_stack(page).is_encoder else "",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first_screen.pills(page, STEER_BY)
        (_neuron_boxes if by_neuron else _phrase_boxes)(page)
    left, right = st.columns(2, gap="medium")
    with left:
        controls.slider(page, STRENGTH)
    with right:
        controls.slider(page, STEER_LAYER)
    with st.container():
        direction = _direction(page)
    _results(page, direction)


STEER = Experiment("steer", "Steer it", steer)
