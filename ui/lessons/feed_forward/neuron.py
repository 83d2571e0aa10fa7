"""The One neuron tab: where a neuron fires, and which answers it favours."""

import streamlit as st
from markupsafe import Markup

from engine.analysis import experts, feed_forward
from engine.figures import charts
from engine.figures.base import axis
from engine.figures.embeddings import closest
from engine.figures.markup import Event, button, chip, event, figure, fill, joined, placed_chip, tag
from ui.server import passes
from ui.view import state
from ui.view.page import Page
from ui.widgets import chart, controls, first_screen
from ui.widgets.text import aside, html, question, takeaway

from . import passages
from .settings import NEURON, OTHER


def verdict(page: Page, neuron: int, favourite: Markup) -> Markup:
    peak = feed_forward.peak(page.trace, page.layer, neuron)
    if peak is None:
        why = "its total is never above zero"
        if not experts.shares(page.trace, page.layer)[:, experts.owner(page.config, neuron)].any():
            why = "none of the tokens is sent to its expert"
        found = fill("Neuron {} <b>doesn't fire on this text</b>: {}.", neuron, why)
    else:
        where = placed_chip(page.labels, peak[0])
        found = fill(
            "Neuron {} responds most to {}, passing on {}.", neuron, where, figure(peak[1])
        )
    if page.in_encoder:
        return found
    if page.is_off("feed_forward"):
        push = "This network is switched off, so it pushes nothing. When on, it would favour {}."
    elif peak is None:
        push = "Where it does fire, it pushes most towards the answer {}."
    else:
        push = "That pushes most towards the answer {}."
    return joined([found, fill(push, favourite)], " ")


def on_the_prompt(page: Page, neuron: int) -> None:
    html(tag("h3", "On your own prompt"))
    other = controls.traced(page, OTHER)
    traces = {"neuron": page.trace} | ({"neuron-second": page.in_stack(other)} if other else {})
    for key, each in traces.items():
        plot = charts.token_bars(
            "One neuron's output",
            page.labels_of(each.ids),
            {"output": feed_forward.stage(each, page.layer, "activated")[:, neuron]},
            axis("what it passes on"),
            key == "neuron",
            height=200 if other else 240,
        )
        chart.show(key, plot)


def steering_by(page: Page, neuron: int) -> Event:
    """It pushes the way that it does on this prompt, which for a gated neuron may be below zero."""
    peak = feed_forward.peak(page.trace, page.layer, neuron)
    view = {"tab": "steer", "steer_by": "neuron", "neuron_layer": page.layer, "neuron": neuron}
    strength = -0.5 if peak and peak[1] < 0 else None
    return event(view | {"steer_layer": None, "strength": strength}, page="why")


def where_it_counts(page: Page) -> Markup | str:
    if page.can.classify:
        return fill(
            " The label is read from {}, so a push there counts most.", chip(page.labels[0])
        )
    return (
        " The push is for the next word, so see what follows a shaded one."
        if page.can.write
        else ""
    )


def one_neuron(page: Page) -> None:
    question(
        "What is this neuron for?",
        "Nobody gave the [[neurons]] their jobs, but there are clues. Let the model read many "
        "sentences, and see where this one fires: the deeper a [[token]] is shaded, the harder. "
        "Then see which answers it makes likelier.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if page.presenting or state.view().is_embed:  # the main figure's own choice is not shown
            first_screen.blocks(page)
        first_screen.stepper(page, NEURON)
        neuron = NEURON(page)
        with st.container(width="content"):
            html(button("Steer with this neuron →", steering_by(page, neuron)))
    if page.config.n_experts:
        aside(
            "It belongs to [[expert]] {}, so it can fire only on the tokens that are sent there.",
            experts.owner(page.config, neuron),
        )
    left, right = st.columns([3, 2], gap="medium")
    with right:
        promoted = passes.compute(feed_forward.promoted, page.trace, page.layer, neuron, 8)
        names, pushes = [page.answer(id_) for id_, _ in promoted], [push for _, push in promoted]
        if page.in_encoder:
            aside("The [[encoder]] writes nothing itself, so its neurons push no answer directly.")
        else:
            html(tag("h3", "The answers that it pushes towards"))
            chart.show("promoted", closest(names, pushes, "how much it raises this answer's score"))
            aside(
                "This ignores what later blocks do with the push, so it means most in the last.{}",
                where_it_counts(page),
            )
    if page.config.gated:
        aside(
            "Through its [[gate]], a neuron can pass on a number below zero, and then pushes the "
            "opposite way. The answers are for its strongest firing on your prompt, if it has one."
        )
    aside(
        "<b>What it can't show.</b> These are the strongest cases in one small text. Many neurons "
        "do several unrelated jobs, and the cause may lie in the words {} the coloured one. So "
        "test your idea, on sentences of your own.",
        "before" if page.trace.causal else "around",
    )
    if not page.presenting:  # a projector has room for one idea
        on_the_prompt(page, neuron)
        takeaway("{}", verdict(page, neuron, chip(names[0])))
    with left:  # last, as it takes longest
        passages.show(page, neuron)
