"""Which parts? The lead as a sum, and what one head read."""

import streamlit as st
from markupsafe import Markup

from engine.analysis.why import parts
from engine.figures.film.words import spoken
from engine.figures.markup import Event, button, chips, event, fill, quiet, row, tag
from engine.figures.why import grids, sentences
from engine.figures.why.subject import Subject, signed
from ui.server import passes
from ui.view.page import Page
from ui.view.shared import HEAD, LAYER, STACK, TOKEN
from ui.widgets import chart, controls
from ui.widgets.text import aside, html, question, takeaway

from . import asking
from .settings import PART, PART_LAYER


def shares(subject: Subject) -> parts.Shares:
    return passes.compute(parts.shares, subject.trace, subject.question)


def opening(page: Page, stage: str, layer: int, **view: object) -> Event:
    """That block on its stage's page, at the token that makes the guess."""
    there = {STACK: "decoder", TOKEN: page.position} if page.in_encoder else {}
    return event({LAYER: layer, **there, **view}, page=stage)


def on_attention(page: Page, layer: int, column: int, **view: object) -> Event:
    cross, head = divmod(column, page.config.n_heads)
    kind = {"kind": "cross" if cross else "self"} if page.can.read_source else {}
    return opening(page, "attention", layer, **{HEAD.name: head, **kind, **view})


def _head(page: Page, subject: Subject, layer: int, column: int, name: Markup) -> None:
    cross, head = divmod(column, page.config.n_heads)
    trace = subject.trace
    found = passes.compute(parts.reading, trace, subject.question, layer, head, bool(cross))
    if not found.effects.any():
        takeaway("{} It is switched off, or what it writes is thrown away.", name)
        return
    read, first = (trace.encoder, 0) if cross and trace.encoder else (trace, subject.n_source)
    takeaway(
        "{} The token that gives it most of that is <b>{}</b> ({}), which gets {} of its "
        "[[attention]].",
        name,
        subject.token(first + found.source),
        signed(float(found.effects[found.source])),
        spoken(float(found.shares[found.source])),
    )
    given = found.shares.tolist()
    ids, under = read.ids[: len(given)], [f"{share:.0%}" for share in given]
    shaded = chips(page.model.tokenizer, ids, under=under, shares=given)
    opens = on_attention(page, layer, column, key=found.source, detail=0)
    if not page.presenting:
        said = quiet("How this head shares out its attention:")
        html(said, tag("div", shaded, class_="gf-scroll gf-short", tabindex=0))
    html(row(button("Open this head on the Attention page", opens, primary=True)))


def _network(page: Page, subject: Subject, layer: int, name: Markup) -> None:
    neuron, effect = passes.compute(parts.best_neuron, subject.trace, subject.question, layer)
    takeaway(
        "{} It reads no other token. Of its {:,} [[neurons]], number {} moves the lead most: {}.",
        name,
        page.config.d_ff,
        neuron,
        signed(effect),
    )
    opens = opening(page, "feed_forward", layer, tab="one_neuron", neuron=neuron)
    html(row(button("What is this neuron for?", opens, primary=True)))


def _steppers(page: Page, subject: Subject, layer: int, column: int) -> None:
    with st.container(horizontal=True):
        with st.container(width=170):
            controls.number(page, PART_LAYER, value=str(layer))
        with st.container(width=240):
            options = [(str(at), label) for at, label in enumerate(subject.columns)]
            controls.field(page, PART, "menu", column, options=options)


def which_parts(page: Page) -> None:
    subject = asking.subject(page)
    found = shares(subject)
    question(
        "Which parts wrote the answer?",
        "Every [[head]] and [[feed-forward network]] (FF) adds some numbers to the token that "
        "makes the guess, and the scores are read from the total. So the [[lead]] of {} over {} "
        "is a plain sum, with one share for each part: its [[direct effect]].",
        subject.answer,
        subject.rival or sentences.AVERAGE,
    )
    asking.if_alone(page)
    best = parts.peak(found.heads)
    layer = best[0] if PART_LAYER.raw(page) is None else PART_LAYER(page)
    column = best[1] if PART.raw(page) is None else PART(page)
    left, right = st.columns([1, 1.25], gap="medium")
    with left:
        named = (term.part for term in grids.terms(subject, found))
        picks = [it and event({PART_LAYER: it[0], PART: it[1]}) for it in named]
        chart.show("sum", grids.running_sum(subject, found, picks))
    with right:
        clicks = {"x": PART.name, "y": PART_LAYER.name}
        grid = grids.of_parts(subject, found)
        plot = grids.plot("What each part adds to the lead", grid, (column, layer), meta=clicks)
        plot.caption = "Every part. Red adds to the lead, and blue takes away. Click one."
        chart.show("parts", plot)
    takeaway(
        "The parts add up to {}: <b>{}</b>. {}",
        subject.lead(sentences.AVERAGE),
        signed(found.lead),
        sentences.leading_parts(subject, found),
    )
    if not page.presenting:  # the figures need the room
        _steppers(page, subject, layer, column)
    effect = signed(float(found.table[layer, column]))
    name = fill("<b>{}</b> adds {}.", subject.part(layer, column).capitalize(), effect)
    if column < found.heads.size(1):
        _head(page, subject, layer, column, name)
    else:
        _network(page, subject, layer, name)
    aside(
        "<b>What this can't show.</b> It counts only what a part writes straight into the scores. "
        "One that passes a clue on to a later part gets no credit, however much it is needed.{} {}",
        " The whole encoder works that way." if page.can.read_source else "",
        sentences.held(subject),
    )
