"""The page's shorter experiments, and the list of all of them."""

from engine import Edit
from engine.analysis import experts, feed_forward
from engine.figures import charts, wording
from engine.figures import feed_forward as figures
from engine.figures.base import axis
from engine.figures.glossary import explained
from engine.figures.markup import figure, percent, placed_chip
from engine.model.feed_forward import FeedForward
from engine.model.variants.experts import Experts
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import TOKEN
from ui.widgets import chart, controls, layout
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, myth, question, takeaway

from . import passages, settings
from .exercises import EXERCISES
from .experts import EXPERTS
from .network import hero
from .neuron import one_neuron
from .settings import NEURON, SHOW

NEURONS_SHOWN = 96


def after_activation(page: Page) -> str:
    if page.is_off("activation"):
        return "What it passes on, with the activation off"
    return "What it passes on"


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
    idle = " A neuron counts as 0 for a token that isn't sent to its expert."
    shown += f". Red is above zero, and blue below.{idle if page.config.n_experts else ''}"
    plot.caption = f"{shown} {plot.caption}"
    chart.show("neurons", plot)
    controls.choose(page, SHOW)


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
        if page.config.n_experts:
            aside(
                "The flat stretches are the [[experts]] that this token isn't sent to, if any. In "
                "the third row, each neuron has also been multiplied by its expert's share."
            )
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
    if page.config.n_experts:
        aside("Only the neurons of a token's own [[experts]] are counted. The rest do no work.")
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
    if page.config.n_experts:
        aside(
            "The merged step is for this token's [[experts]] and their shares. The [[router]] "
            "says “only if” too: a token that it sends elsewhere gets another matrix."
        )
    becomes = "one [[matrix]], which still changes the token."
    if page.config.feed_forward_bias:
        becomes = "one [[matrix]] and a [[bias]], which still change the token."
    myth(
        "Without its activation, the feed-forward network adds nothing.",
        f"{'with no filter of any kind, ' if page.config.gated or page.config.n_experts else ''}"
        f"it becomes {becomes}",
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
    words = [
        "The token's [[vector]] x is widened by a learned [[matrix]], W₁, filtered by the "
        "[[activation]], and narrowed by W₂."
    ]
    if config.feed_forward_bias:
        words.append("A b is a [[bias]].")
    if config.gated:
        words.append("W₃ makes the [[gate]]'s second totals, and ⊙ multiplies number by number.")
    formulas = [rf"\mathrm{{FFN}}(x) = {inner}\,W_2{b2}"]
    code = [Experts.forward, Experts.route] if config.n_experts else [FeedForward.forward]
    if config.n_experts:
        formulas = [
            rf"E(x) = {inner}\,W_2",
            rf"s = \mathrm{{softmax}}\big(\mathrm{{best}}_{{{config.experts_used}}}(xW_r)\big)",
            r"\mathrm{FFN}(x) = \sum_e s_e\,E_e(x)",
        ]
        words.append(
            "Each [[expert]], E, does that with its own matrices. The [[router]]'s, Wᵣ, scores "
            "them, and [[softmax]] turns the best scores into shares, s. Σ adds up the results."
        )
        shapes["router_shares"] = experts.shares(page.trace, page.layer).shape
    layout.maths_and_code(page, formulas, code, shapes, " ".join(words))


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
        EXPERTS,
        Experiment("no_mixing", "Each token alone", no_mixing),
        *closing(EXERCISES, maths),
    ],
    settings,
    actions={"upload_passages": passages.upload},
    hero_reads="one layer",
)
