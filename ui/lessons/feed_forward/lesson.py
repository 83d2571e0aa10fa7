"""The page's main figure and its experiments."""

import streamlit as st
from markupsafe import Markup

from engine import Edit
from engine.analysis import feed_forward, norms
from engine.figures import charts, wording
from engine.figures import feed_forward as figures
from engine.figures.base import Table, axis
from engine.figures.embeddings import closest
from engine.figures.film.frame import Frame
from engine.figures.film.reel import Words
from engine.figures.glossary import explained
from engine.figures.markup import (
    Event,
    button,
    chip,
    event,
    figure,
    fill,
    joined,
    percent,
    placed_chip,
    tag,
)
from engine.figures.steps.feed_forward import Network
from engine.model.feed_forward import FeedForward
from ui.server import passes
from ui.view import state
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import TOKEN
from ui.widgets import chart, controls, film, first_screen, layout
from ui.widgets.arithmetic import Line, products, show_worked
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, headline, html, myth, question, takeaway

from . import passages, settings
from .exercises import EXERCISES
from .settings import DETAIL, NEURON, OTHER, SHOW, STEP

NEURONS_SHOWN = 96


def after_activation(page: Page) -> str:
    if page.is_off("activation"):
        return "What it passes on, with the activation off"
    return "What it passes on"


def neuron_arithmetic(page: Page, neuron: int) -> None:
    steps = feed_forward.neuron_steps(page.trace, page.layer, page.token, neuron)
    total = explained("the token's numbers × its [[weights]]: {}", products(steps.expanded))
    rule = explained("the [[activation]]")
    activated = f"After {wording.ACTIVATIONS[page.config.activation]}", rule
    if page.is_off("activation"):
        activated = "Unchanged", explained("the [[activation]] is switched off")
    lines: list[Line] = [("Its total", total, steps.expanded.total), (*activated, steps.activated)]
    if steps.gated:
        lines.append(("Its second total", products(steps.gated), steps.gated.total))
        lines.append(("The two multiplied", explained("this is a [[gate]]"), steps.output))
    show_worked(fill("Neuron {} tests {}", neuron, page.chip), lines)


def neurons_shown(page: Page, neuron: int) -> list[int]:
    if SHOW(page) == "active":
        return sorted({*feed_forward.most_active(page.trace, page.layer, NEURONS_SHOWN), neuron})
    first = neuron // NEURONS_SHOWN * NEURONS_SHOWN
    return list(range(first, min(first + NEURONS_SHOWN, page.config.d_ff)))


def every_token(page: Page) -> None:
    question(
        "Do different tokens wake different neurons?",
        "A row is a token, and a column is a [[neuron]]. Click a cell to choose both.",
    )
    neuron = NEURON(page)
    numbers = neurons_shown(page, neuron)
    before, after = (
        feed_forward.stage(page.trace, page.layer, it) for it in ("expanded", "activated")
    )
    plot = figures.neurons(
        before, after, numbers, page.labels, page.token, neuron, after_activation(page)
    )
    shown = f"{len(numbers)} of {page.config.d_ff:,} neurons"
    plot.caption = f"{shown}. Red is above zero, and blue below. {plot.caption}"
    chart.show("neurons", plot)
    controls.choose(page, SHOW)


def network_film(page: Page) -> None:
    name = page.quoted_token
    network = Network(page.trace, page.layer, page.token, name, NEURON(page), True, DETAIL(page))

    def whole(frame: Frame) -> Words:
        network.narrow(frame)
        if page.is_off("activation"):
            return Words(
                explained(
                    "For {} in [[block]] {}, every neuron passes its total on.", name, page.layer
                ),
                explained(
                    "The [[activation]], which would quieten the poor fits, is switched off."
                ),
            )
        is_rescaled = norms.reads_through_a_norm(page.trace, page.layer)
        firing = feed_forward.firing_share(page.trace, page.layer)[page.token]
        return Words(
            explained(
                "For {} in [[block]] {}, <b>{}</b> of the neurons fire.",
                name,
                page.layer,
                percent(float(firing)),
            ),
            explained(
                "Red is above zero, blue below, and faint near zero. A neuron multiplies the "
                "{}vector by [[learned numbers|weight]], and fires if the total is "
                "above zero. This is the [[feed-forward network]].",
                explained("[[rescaled|norm]] ") if is_rescaled else "",
            ),
        )

    def table() -> Table:
        steps = ("input", "expanded", "activated", "output", "sum")
        rows = ((step, *pair) for step in steps for pair in enumerate(network.own(step).tolist()))
        return [("step", "number", "value"), *rows]

    beats = {"all": whole, "test": network.widen, "filter": network.quieten, "add": network.narrow}
    film.steps(page, "network", STEP, beats, [network.neuron, network.is_ringed], table)


def hero(page: Page) -> None:
    headline(
        page,
        "What does the model notice in each word?",
        "Each [[token]] is a list of numbers, its [[vector]]. To make use of the clues in it, the "
        "[[model]] tests it with {:,} small detectors called [[neurons]].",
        page.config.d_ff,
    )
    say_if_off(page, "feed_forward")
    network_film(page)
    with first_screen.pickers():
        first_screen.blocks(page)
        first_screen.opener(page, DETAIL)
    if DETAIL(page):
        with st.container(horizontal_alignment="center"), st.container(width=560):
            neuron_arithmetic(page, NEURON(page))


def one_token(page: Page) -> None:
    question(
        "What happens to one token's numbers?",
        "The [[vector]] of {} is widened into one total for each [[neuron]], filtered by the "
        "[[activation]], and narrowed back to its old size. This is block {}.",
        page.chip,
        page.layer,
    )
    say_if_off(page, "feed_forward")
    titles = {
        "input": "What comes in",
        "expanded": "Widened",
        "activated": "Activation off" if page.is_off("activation") else "Filtered",
        "output": "Narrowed back",
    }
    steps = {
        title: feed_forward.stage(page.trace, page.layer, name)[page.token]
        for name, title in titles.items()
    }
    wide, narrow = layout.beside()
    with wide:
        chart.show("one-token", figures.one_token(steps))
    with narrow:
        name = wording.ACTIVATIONS[page.config.activation]
        curve = feed_forward.activation_curve(page.trace, page.layer)
        if page.is_off("activation"):
            chart.show("activation", figures.activation(*curve, "no activation"))
            takeaway("With the activation off, every total gets through as it is.")
        else:
            chart.show("activation", figures.activation(*curve, name))
            takeaway(
                "This model's filter is {}. It {}.", name, wording.activation_effect(page.config)
            )


def sparsity(page: Page) -> None:
    question(
        "How many neurons fire in each block?",
        "A [[neuron]] fires when its total is above zero. Every [[block]] has {:,} of its own.",
        page.config.d_ff,
    )
    means, own = feed_forward.firing_by_layer(page.trace, page.token)
    chart.show("sparsity", figures.sparsity(means, own, page.labels[page.token]))
    takeaway(
        "For the average token, as few as <b>{}</b> fire in block {}, and as many as <b>{}</b> in "
        "block {}.",
        percent(float(means.min())),
        int(means.argmin()),
        percent(float(means.max())),
        int(means.argmax()),
    )


def verdict(page: Page, neuron: int, favourite: Markup) -> Markup:
    peak = feed_forward.peak(page.trace, page.layer, neuron)
    if peak is None:
        found = fill(
            "Neuron {} <b>doesn't fire on this text</b>: its total is never above zero.", neuron
        )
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
    left, right = st.columns([3, 2], gap="medium")
    with right:
        promoted = passes.compute(feed_forward.promoted, page.trace, page.layer, neuron, 8)
        names, pushes = [page.label(id_) for id_, _ in promoted], [push for _, push in promoted]
        if page.in_encoder:
            aside("The [[encoder]] writes nothing itself, so its neurons push no answer directly.")
        else:
            html(tag("h3", "The answers that it pushes towards"))
            chart.show("promoted", closest(names, pushes, "how much it raises this answer's score"))
            aside(
                "This ignores what later blocks do with the push, so it means most in the last.{}",
                " The push is for the next word, so see what follows a shaded one."
                if page.can.write
                else "",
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


def no_activation(page: Page) -> None:
    without = explained(
        "Without the [[activation]] and the [[gate]]"
        if page.config.gated
        else "Without the [[activation]]"
    )
    question(
        "Why filter the neurons at all?",
        "Filtering lets the model say “only if”. {}, widening and narrowing could be merged into "
        "one step, a single [[matrix]], which can only scale numbers and add them up.",
        without,
    )
    found = passes.compute(feed_forward.collapse, page.trace, page.layer, page.token)
    chart.show("collapse", figures.collapse(found))
    takeaway(
        "{}, the two steps and the merged one differ by at most <b>{}</b>, which is only rounding. "
        "As the model was trained, they differ by up to <b>{}</b>.",
        without,
        figure(found.gap_without),
        figure(found.gap_with),
    )
    if page.config.gated:
        aside(
            "This model's [[gate]] filters too. The orange dots lack both filters, while the "
            "switches remove only the activation."
        )
    myth(
        "Without its activation, the feed-forward network adds nothing.",
        "it becomes one [[matrix]] and a [[bias]], which still change the token.",
    )


def no_mixing(page: Page) -> None:
    token = page.token if TOKEN.raw(page) else len(page.trace) // 3
    question(
        "Do tokens affect each other here?",
        "Set the numbers of {} to zero on their way into each step of block {}, and see which "
        "tokens notice.",
        placed_chip(page.labels, token),
        page.layer,
    )
    say_if_off(page, "attention", "feed_forward")
    found = passes.compute(feed_forward.influence, page.trace, page.layer, token)
    series = {wording.SUBLAYERS[name]: moved for name, moved in found.items()}
    alt, down = "How far each token's result moves", axis("how far its result moves")
    plot = charts.token_bars(alt, page.labels, series, down, height=300)
    for bars, name in zip(plot.data, found, strict=True):
        bars["marker"]["color"] = f"@{name}"
    chart.show("mixing", plot)
    moved = {name: feed_forward.others_moved(values, token) for name, values in found.items()}
    takeaway(
        "Other tokens that notice: <b>{}</b> through [[attention]], <b>{}</b> through the "
        "[[feed-forward network]].",
        moved["attention"],
        moved["feed_forward"],
    )
    if page.trace.causal and token == len(page.trace) - 1:
        aside("Tokens can look only backwards, so none sees the last. Click an earlier one.")


def maths(page: Page) -> None:
    config = page.config
    name = wording.ACTIVATIONS[config.activation].split()[0]
    b1, b2 = (" + b_1", " + b_2") if config.feed_forward_bias else ("", "")
    inner = rf"\mathrm{{{name}}}(xW_1{b1})"
    inner = rf"\big({inner} \odot xW_3\big)" if config.gated else inner
    shapes = {
        name: feed_forward.stage(page.trace, page.layer, name).shape
        for name in ("input", "expanded", "output")
    }
    layout.maths_and_code(
        page,
        [rf"\mathrm{{FFN}}(x) = {inner}\,W_2{b2}"],
        [FeedForward.forward],
        shapes,
        "The token's [[vector]] x is widened by a learned [[matrix]], W₁, filtered by the "
        "[[activation]], and narrowed by W₂. A b is a [[bias]], and ⊙ multiplies number by "
        "number.",
    )


LESSON = Lesson(
    "feed_forward",
    hero,
    [
        Experiment("one_token", "One token", one_token),
        Experiment("every_token", "Every token", every_token),
        Experiment("sparsity", "How many fire?", sparsity),
        Experiment("one_neuron", "One neuron", one_neuron),
        Experiment(
            "no_activation",
            "Why filter?",
            no_activation,
            lambda page: [page.edit("activation"), Edit("activation"), page.edit("feed_forward")],
        ),
        Experiment("no_mixing", "Each token alone", no_mixing),
        *closing(EXERCISES, maths),
    ],
    settings,
    actions={"upload_passages": passages.upload},
    hero_reads="one layer",
)
