"""Each token, alone, through a small network."""

from bisect import bisect

import streamlit as st

from engine import Edit
from engine.analysis import feed_forward
from engine.model.feed_forward import FeedForward
from engine.tokenizers import display
from ui import passes, state, wording
from ui.components import chart, controls, layout
from ui.components.arithmetic import products, show_worked
from ui.components.quiz import quiz
from ui.components.switches import switches
from ui.components.text import aside, lesson, myth, notice, question, takeaway
from ui.figures import charts
from ui.figures import feed_forward as figures
from ui.figures.base import axis
from ui.figures.embeddings import closest
from ui.frame import open_page
from ui.markup import chip, figure, fill, percent, placed_chip
from ui.page import Page

NEURONS_SHOWN = 96


def chosen_neuron(page: Page) -> int:
    strongest = feed_forward.strongest_neuron(page.trace, page.layer, page.token)
    return state.integer("neuron", 0, page.config.d_ff - 1, strongest)


def activation_name(page: Page) -> str:
    return (
        "no activation"
        if page.trace.probe(page.layer).off("activation")
        else wording.activation(page.config)
    )


def hero(page: Page) -> None:
    config, trace, layer = page.config, page.trace, page.layer
    lesson(
        "Feed-forward",
        "Each token, on its own, is widened from {} numbers to {:,} “neurons”; {} {}; then they "
        "are narrowed back.",
        config.d_model,
        config.d_ff,
        wording.activation(config),
        wording.activation_effect(config),
    )
    wide, narrow = layout.beside()
    neuron = chosen_neuron(page)
    with narrow:
        controls.layer(page)
        steps = feed_forward.neuron_steps(trace, layer, page.token, neuron)
        bare = wording.ACTIVATIONS[config.activation] if config.gated else activation_name(page)
        lines = [
            ("Its vector · the neuron's weights", products(steps.expanded), steps.expanded.total),
            (f"After {bare}", "", steps.activated),
        ]
        if steps.gated:
            lines.append(("The second value", products(steps.gated), steps.gated.total))
            lines.append(("Their product", "", steps.output))
        show_worked(fill("{}, neuron {}", page.chip, neuron), lines)
        order = controls.choose(
            "Neurons shown",
            "show",
            {"active": "Most active", "near": "Its neighbours"},
            "active" if len(trace) > 2 else "near",
        )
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
            before, after, numbers, page.labels, page.token, neuron, activation_name(page)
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
    titles = {
        "input": "Input",
        "expanded": "Expanded",
        "activated": "Activated",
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
        name = wording.ACTIVATIONS[page.config.activation]
        chart.show(
            "activation", figures.activation(*feed_forward.activation_curve(page.trace), name)
        )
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


def one_neuron(page: Page) -> None:
    question(
        "What is one neuron for?", "Where it fires, and which tokens' scores its output pushes up."
    )
    trace, layer = page.trace, page.layer
    left, right = st.columns([3, 2], gap="medium")
    with right:
        neuron = controls.whole_number(
            "Neuron", "neuron", 0, page.config.d_ff - 1, chosen_neuron(page)
        )
        promoted = passes.compute(feed_forward.promoted, trace, layer, neuron, 8)
        names, pushes = [page.label(id_) for id_, _ in promoted], [push for _, push in promoted]
        if page.in_encoder:
            aside("An encoder's neurons reach the scores only through cross-attention.")
        else:
            chart.show("promoted", closest(names, pushes, "push on the score"))
    with left:
        other = controls.second_prompt(page)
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
    token, output = feed_forward.peak(trace, layer, neuron)
    takeaway(
        "Neuron {} is strongest on {}, at {}.{}",
        neuron,
        placed_chip(page.labels, token),
        figure(output),
        ""
        if page.in_encoder or not output
        else fill(" That pushes most towards {}.", chip(names[0])),
    )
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
    switches(page, page.edit("activation"), Edit("activation"), page.edit("feed_forward"))


def no_mixing(page: Page) -> None:
    token = page.token if state.get("token") else len(page.trace) // 3
    question(
        "Do tokens mix here?",
        "Blank out {} on its way into each part of layer {}, and see whose output moves.",
        placed_chip(page.labels, token),
        page.layer,
    )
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
    layout.maths_and_code([rf"\mathrm{{FFN}}(x) = {inner}\,W_2{b2}"], [FeedForward.forward], shapes)


with open_page("feed_forward") as opened:
    layout.sections(
        opened,
        hero,
        {
            "One token": one_token,
            "How many fire?": sparsity,
            "One neuron": one_neuron,
            "No activation": no_activation,
            "No mixing": no_mixing,
            "Predict": predict,
            "The maths and the code": maths,
        },
    )
