"""The page's main figure and its experiments."""

from bisect import bisect

import streamlit as st
from markupsafe import Markup

from engine import Edit
from engine.analysis import feed_forward
from engine.figures import charts, wording
from engine.figures import feed_forward as figures
from engine.figures.base import axis
from engine.figures.embeddings import closest
from engine.figures.markup import (
    chip,
    figure,
    fill,
    joined,
    percent,
    placed_chip,
)
from engine.model.feed_forward import FeedForward
from engine.tokenizers import display
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import (
    TOKEN,
)
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import products, show_worked
from ui.widgets.quiz import quiz
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, lesson, myth, notice, question, takeaway

from . import settings
from .settings import NEURON, OTHER, SHOW

NEURONS_SHOWN = 96


def after_activation(page: Page) -> str:
    if not page.is_off("activation"):
        return f"After {wording.activation(page.config)}"
    return (
        "After the gate, with the activation off"
        if page.config.gated
        else "With the activation off"
    )


def hero(page: Page) -> None:
    config, trace, layer = page.config, page.trace, page.layer
    lesson(
        "Feed-forward",
        "Each token, on its own, is widened from {} numbers to {:,} “neurons”; {}; then they "
        "are narrowed back.",
        config.d_model,
        config.d_ff,
        "the activation is switched off"
        if page.is_off("activation")
        else f"{wording.activation(config)} {wording.activation_effect(config)}",
    )
    say_if_off(page, "feed_forward")
    wide, narrow = layout.beside()
    neuron = NEURON(page)
    with narrow:
        controls.layer(page)
        steps = feed_forward.neuron_steps(trace, layer, page.token, neuron)
        activated = f"After {wording.ACTIVATIONS[config.activation]}", ""
        if page.is_off("activation"):
            activated = "Unchanged", "the activation is switched off"
        lines = [
            ("Its vector · the neuron's weights", products(steps.expanded), steps.expanded.total),
            (*activated, steps.activated),
        ]
        if steps.gated:
            lines.append(("The second value", products(steps.gated), steps.gated.total))
            lines.append(("Their product", "", steps.output))
        show_worked(fill("{}, neuron {}", page.chip, neuron), lines)
        order = controls.choose(page, SHOW)
    if order == "active":
        numbers = sorted({*feed_forward.most_active(trace, layer, NEURONS_SHOWN), neuron})
    else:
        first = neuron // NEURONS_SHOWN * NEURONS_SHOWN
        numbers = list(range(first, min(first + NEURONS_SHOWN, config.d_ff)))
    with wide:
        before, after = (
            feed_forward.stage(trace, layer, name) for name in ("expanded", "activated")
        )
        plot = figures.neurons(
            before, after, numbers, page.labels, page.token, neuron, after_activation(page)
        )
        plot.caption = (
            f"{len(numbers)} of {config.d_ff:,} neurons in layer {layer}. Click a cell. "
            + plot.caption
        )
        chart.show("neurons", plot)


def one_token(page: Page) -> None:
    question(
        "Expand, activate, compress", "All the numbers of {} in layer {}.", page.chip, page.layer
    )
    say_if_off(page, "feed_forward")
    titles = {
        "input": "Input",
        "expanded": "Expanded",
        "activated": after_activation(page) if page.is_off("activation") else "Activated",
        "output": "Compressed",
    }
    steps = {
        title: feed_forward.stage(page.trace, page.layer, name)[page.token]
        for name, title in titles.items()
    }
    wide, narrow = layout.beside()
    with wide:
        chart.show("one-token", figures.one_token(steps))
    with narrow:
        name = (
            "no activation"
            if page.is_off("activation")
            else wording.ACTIVATIONS[page.config.activation]
        )
        curve = feed_forward.activation_curve(page.trace, page.layer)
        chart.show("activation", figures.activation(*curve, name))
        share = float(feed_forward.firing_share(page.trace, page.layer)[page.token])
        takeaway("<b>{}</b> of the neurons are above zero for this token.", percent(share))


def sparsity(page: Page) -> None:
    question("How many neurons fire?", "A neuron fires when its input is above zero.")
    means, own = feed_forward.firing_by_layer(page.trace, page.token)
    chart.show("sparsity", figures.sparsity(means, own, page.labels[page.token]))
    takeaway(
        "Over all tokens, as few as <b>{}</b> fire in layer {}, and as many as <b>{}</b> in layer "
        "{}.",
        percent(float(means.min())),
        int(means.argmin()),
        percent(float(means.max())),
        int(means.argmax()),
    )


def verdict(page: Page, neuron: int, favourite: Markup) -> Markup:
    peak = feed_forward.peak(page.trace, page.layer, neuron)
    if peak is None:
        found = fill(
            "Neuron {} <b>doesn't fire on this text</b>: its input is never above zero.", neuron
        )
    else:
        where = placed_chip(page.labels, peak[0])
        found = fill("Neuron {} is strongest on {}, at {}.", neuron, where, figure(peak[1]))
    if page.in_encoder:
        return found
    if page.is_off("feed_forward"):
        push = "This network is switched off, so it pushes nothing. When on, it would favour {}."
    elif peak is None:
        push = "Where it does fire, it pushes most towards {}."
    else:
        push = "That pushes most towards {}."
    return joined([found, fill(push, favourite)], " ")


def one_neuron(page: Page) -> None:
    question(
        "What is one neuron for?", "Where it fires, and which tokens' scores its output pushes up."
    )
    trace, layer = page.trace, page.layer
    left, right = st.columns([3, 2], gap="medium")
    with right:
        controls.number(page, NEURON)
        neuron = NEURON(page)
        promoted = passes.compute(feed_forward.promoted, trace, layer, neuron, 8)
        names, pushes = [page.label(id_) for id_, _ in promoted], [push for _, push in promoted]
        if page.in_encoder:
            aside("An encoder's neurons reach the scores only through cross-attention.")
        else:
            chart.show("promoted", closest(names, pushes, "push on the score"))
    with left:
        other = controls.traced(page, OTHER)
        traces = {"neuron": trace} | ({"neuron-second": page.in_stack(other)} if other else {})
        for key, each in traces.items():
            outputs = feed_forward.stage(each, layer, "activated")[:, neuron]
            labels = display.labels(page.model.tokenizer, each.ids)
            chart.show(
                key,
                charts.token_bars(
                    "One neuron's output",
                    labels,
                    {"output": outputs},
                    axis("its output"),
                    each is trace,
                    height=310 if not other else 200,
                ),
            )
    takeaway("{}", verdict(page, neuron, chip(names[0])))
    aside(
        "A push ignores everything that comes after this layer, so it means most in the last ones."
    )


def no_activation(page: Page) -> None:
    question(
        "What is the activation for?",
        "It bends the numbers. Without it{}, the two matrices merge into one, which can only do "
        "straight-line maths.",
        " and the gate" * page.config.gated,
    )
    found = passes.compute(feed_forward.collapse, page.trace, page.layer, page.token)
    chart.show("collapse", figures.collapse(found))
    takeaway(
        "Without the activation{}, the two matrices and the merged one differ by at most "
        "<b>{}</b>, which is rounding. As trained, they differ by up to <b>{}</b>.",
        " and the gate" * page.config.gated,
        figure(found.gap_without),
        figure(found.gap_with),
    )
    if page.config.gated:
        notice(
            "This model also multiplies two expansions together, which bends things even without "
            "SiLU. The orange dots lack both; the switches remove only SiLU."
        )
    myth(
        "Without ReLU the feed-forward network adds nothing.",
        "it becomes one matrix and a bias, which still act. And ReLU is the paper's choice: GPT-2 "
        "and BERT use GELU, and SmolLM2 SwiGLU.",
    )


def no_mixing(page: Page) -> None:
    token = page.token if TOKEN.raw(page) else len(page.trace) // 3
    question(
        "Do tokens mix here?",
        "Blank out {} on its way into each part of layer {}, and see whose output moves.",
        placed_chip(page.labels, token),
        page.layer,
    )
    say_if_off(page, "attention", "feed_forward")
    found = passes.compute(feed_forward.influence, page.trace, page.layer, token)
    series = {wording.SUBLAYERS[name]: moved for name, moved in found.items()}
    plot = charts.token_bars(
        "How far each token's output moves",
        page.labels,
        series,
        axis("how far its output moves"),
        height=300,
    )
    for bars, name in zip(plot.data, found, strict=True):
        bars["marker"]["color"] = f"@{name}"
    chart.show("mixing", plot)
    moved = {name: feed_forward.others_moved(values, token) for name, values in found.items()}
    takeaway(
        "Other tokens that move: <b>{}</b> through attention, <b>{}</b> through the feed-forward "
        "network.",
        moved["attention"],
        moved["feed_forward"],
    )
    if page.trace.causal and token == len(page.trace) - 1:
        aside("Under a causal mask nothing reads the last token. Click an earlier one.")


def predict(page: Page) -> None:
    layer = page.trace.n_layers // 2

    def reveal() -> tuple[int, object]:
        share = float(feed_forward.firing_share(page.trace, layer)[page.token])
        return bisect((0.1, 0.3, 0.6), share), f"{percent(share)} of them are."

    asked = fill(
        "For {} in layer {}, what share of the {:,} neurons are above zero?",
        page.chip,
        layer,
        page.config.d_ff,
    )
    quiz(page, asked, ["Under 10%", "10% to 30%", "30% to 60%", "Over 60%"], reveal)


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
        page, [rf"\mathrm{{FFN}}(x) = {inner}\,W_2{b2}"], [FeedForward.forward], shapes
    )


LESSON = Lesson(
    "feed_forward",
    hero,
    [
        Experiment("one_token", "One token", one_token),
        Experiment("sparsity", "How many fire?", sparsity),
        Experiment("one_neuron", "One neuron", one_neuron),
        Experiment(
            "no_activation",
            "No activation",
            no_activation,
            lambda page: [page.edit("activation"), Edit("activation"), page.edit("feed_forward")],
        ),
        Experiment("no_mixing", "No mixing", no_mixing),
        *closing(predict, maths),
    ],
    settings,
    hero_reads="one layer",
)
