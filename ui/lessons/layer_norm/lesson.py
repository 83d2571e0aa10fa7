"""The page's main figure and its experiments."""

from bisect import bisect

import streamlit as st
from markupsafe import Markup

from engine import Edit, InputError
from engine.analysis import norms
from engine.figures import charts
from engine.figures import norms as figures
from engine.figures.base import axis
from engine.figures.markup import (
    counted,
    figure,
    fill,
    percent,
)
from engine.model.norm import Norm
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import show_worked, signed
from ui.widgets.quiz import quiz
from ui.widgets.switches import say_if_off
from ui.widgets.text import lesson, myth, question, takeaway

from . import settings
from .settings import DIMENSION, OTHER, PADDING, SUBLAYER, THROUGH


def arithmetic(page: Page) -> None:
    steps = norms.norm_steps(page.trace, page.layer, SUBLAYER(page))
    if "normalised" not in steps:
        say_if_off(page, "norm")
        return
    norm, dimension = (
        norms.norm_part(page.trace, page.layer, SUBLAYER(page)),
        DIMENSION(page),
    )
    at = {
        name: float(values[page.token, min(dimension, values.size(1) - 1)])
        for name, values in steps.items()
    }
    gamma, x = float(norm.gamma[dimension]), figure(at["before_norm"])
    lines: list[tuple[object, object, object]] = [(f"Number {dimension}", "", at["before_norm"])]
    if norm.beta is not None:
        lines.append(("Mean", f"of its {page.config.d_model} numbers", at["mean"]))
        x = f"({x} − {signed(at['mean'])})"
    shift = "" if norm.beta is None else f" + {signed(float(norm.beta[dimension]))}"
    lines += [
        ("Variance" if norm.beta is not None else "Mean square", "", at["variance"]),
        ("Normalised", f"{x} ÷ √({figure(at['variance'])} + {norm.eps:g})", at["normalised"]),
        (
            "× γ + β" if shift else "× γ",
            f"{figure(at['normalised'])} × {signed(gamma)}{shift}",
            at["after_norm"],
        ),
    ]
    show_worked(fill("The token {}", page.chip), lines)


def hero(page: Page) -> None:
    centres = page.config.norm == "layer"
    does = (
        "shifted to a mean of 0 and scaled to a spread of 1, then given a learned stretch (γ) and "
        "shift (β)"
        if centres
        else "scaled to size 1, then given a learned stretch (γ). This is RMSNorm: no mean, no β"
    )
    when = "While this norm is on" if page.is_off("norm") else "To keep them in range"
    lesson("Layer norm", "{}, each token's numbers are {}.", when, does)
    wide, narrow = layout.beside()
    with narrow:
        controls.layer(page)
        place = "before" if page.config.norm_position == "pre" else "after"
        controls.choose(page, SUBLAYER, f"The norm {place}")
        arithmetic(page)
    with wide:
        chart.show(
            "statistics",
            figures.statistics(
                norms.norm_steps(page.trace, page.layer, SUBLAYER(page)),
                page.labels,
                page.token,
                centres,
            ),
        )


def step_by_step(page: Page) -> None:
    question(
        "One token, step by step",
        "All the numbers of {}. Normalising keeps their pattern and changes the scale. What was "
        "learned then changes each dimension by its own amount. Click one to see its sum above.",
        page.chip,
    )
    with st.container(width=260):
        controls.number(page, DIMENSION)
    steps = norms.norm_steps(page.trace, page.layer, SUBLAYER(page))
    titles = {
        "before_norm": "Before",
        "centred": "Less the mean",
        "normalised": "Divided by the spread",
        "stretched": "Times γ",
        "after_norm": "Plus β",
    }
    if page.config.norm == "rms":
        titles = {
            "before_norm": "Before",
            "normalised": "Divided by the RMS",
            "after_norm": "Times γ",
        }
    if "normalised" not in steps:
        raise InputError("This norm is switched off.")
    chart.show(
        "norm-steps",
        figures.one_token({title: steps[name][page.token] for name, title in titles.items()}),
    )
    vectors = [steps[name][page.token] for name in ("before_norm", "normalised", "after_norm")]
    if page.config.norm == "rms":
        takeaway(
            "Its size (RMS) goes from {} to <b>{}</b>, and after γ is {}. The mean is not removed.",
            *(figure(float(norms.root_mean_square(vector))) for vector in vectors),
        )
        return
    takeaway(
        "Mean {:z.3f} and spread {:.3f} become mean <b>{:z.3f}</b> and spread <b>{:.3f}</b>. "
        "After γ and β they are {:z.3f} and {:.3f}.",
        *(float(each) for vector in vectors for each in norms.mean_and_spread(vector)),
    )


def by_depth(page: Page) -> None:
    question("How big do the numbers get?", "The spread of what reaches this norm, in every layer.")
    spreads = norms.spread_by_depth(page.trace, SUBLAYER(page))
    first, rest = norms.first_and_rest(spreads)
    left, right = st.columns(2, gap="medium")
    with left:
        chart.show("spread-map", figures.by_depth(spreads, page.labels, (page.token, page.layer)))
    with right:
        series = {"first token": first} | ({} if rest is None else {"median of the others": rest})
        chart.show(
            "spread-depth",
            charts.curves(
                "Spread by layer",
                series,
                charts.numbered_axis("layer"),
                charts.size_axis("spread", *series.values()),
            ),
        )
    others = (
        "" if rest is None else f", and the other tokens' median at {figure(float(rest.max()))}"
    )
    takeaway(
        "The first token's spread peaks at <b>{}</b>{}. A norm's "
        "job is to bring each of them to 1.",
        figure(float(first.max())),
        others,
    )


def learned(page: Page) -> None:
    if page.config.norm == "rms":
        question("What did γ learn?", "One γ for each dimension, shared by every token. No β.")
    else:
        question("What did γ and β learn?", "A pair for each dimension, shared by all tokens.")
    norm = norms.norm_part(page.trace, page.layer, SUBLAYER(page))
    say_if_off(page, "norm")
    chart.show("gamma-beta", figures.learned(norm.gamma, norm.beta))
    takeaway(
        "Here γ runs from <b>{}</b> to <b>{}</b>.",
        figure(float(norm.gamma.min())),
        figure(float(norm.gamma.max())),
    )
    spreads = norms.spread_by_depth(page.trace, SUBLAYER(page))[page.layer]
    myth(
        "Layer norm can learn to undo itself.",
        "what it learns is the same for all tokens, so it can't give each one back its own mean "
        "and spread. Your tokens arrive here with spreads from {} to {}.",
        figure(float(spreads.min())),
        figure(float(spreads.max())),
    )


def batch_norm(page: Page) -> None:
    question(
        "Why not batch norm?",
        "Batch norm averages each dimension over all tokens in the batch. See what happens to "
        "yours when others join.",
    )
    wide, narrow = layout.beside(2)
    with narrow:
        other = controls.traced(page, OTHER)
        controls.slider(page, PADDING)
    moved = norms.normalised_in_company(
        page.trace, other and page.in_stack(other), PADDING(page), page.layer, SUBLAYER(page)
    )
    with wide:
        series = {f"{kind} norm": values for kind, values in moved.items()}
        chart.show(
            "batch-norm",
            charts.token_bars(
                "How far each result moves",
                page.labels,
                series,
                axis("how far its result moves"),
                height=300,
            ),
        )
    with narrow:
        takeaway(
            "Your tokens move by up to <b>{}</b> under batch norm, and <b>{}</b> under layer norm.",
            figure(float(moved["batch"].max())),
            figure(float(moved["layer"].max())),
        )
    myth(
        "Batch norm can't generate one token at a time.",
        "it can, with averages kept from training. Its real trouble is this leak, between "
        "sentences, positions and padding.",
    )


def no_norms(page: Page) -> None:
    question(
        "A deep stack without norms",
        "Each block adds to what it is given. With nothing to reset the size, growth can feed on "
        "itself.",
    )
    deep = controls.choose(page, THROUGH) == "deep"
    pair = passes.compute(norms.growth, page.in_stack(page.recorded), deep)
    chart.show(
        "growth",
        figures.with_and_without(
            "Vector length by depth", "norms", pair, "blocks passed", "median vector length"
        ),
    )

    def ending(blocks: int, size: float) -> Markup:
        overflows = ", and then the arithmetic overflows" * (blocks < len(pair[0]) - 1)
        return fill("<b>{}</b> after {}{}", figure(size), counted(blocks, "block"), overflows)

    ends = (ending(*norms.last_finite(sizes)) for sizes in pair)
    takeaway("With norms the length is {}. Without them it is {}.", *ends)


def predict(page: Page) -> None:
    def reveal() -> tuple[int, object]:
        change = norms.change_when_scaled(page.trace, page.layer, SUBLAYER(page), page.token, 100)
        return bisect((0.25, 5), change), f"The output changes by {percent(change)} of its length."

    asked = fill(
        "Multiply every number of {} by 100 just before this norm. What happens to the output?",
        page.chip,
    )
    quiz(
        page, asked, ["It hardly changes", "It roughly doubles", "It grows many times over"], reveal
    )


def maths(page: Page) -> None:
    layer = [
        r"\mu = \mathrm{mean}(x) \quad \sigma^2 = \mathrm{mean}\big((x - \mu)^2\big)",
        r"y = \gamma\,\frac{x - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta",
    ]
    rms = [r"y = \gamma\,\frac{x}{\sqrt{\mathrm{mean}(x^2) + \epsilon}}"]
    shapes = {
        "x": list(page.trace["final"].shape),
        "variance": [len(page.trace), 1],
        "γ": [page.config.d_model],
    }
    layout.maths_and_code(
        page,
        layer if page.config.norm == "layer" else rms,
        [Norm.step_by_step, Norm.forward],
        shapes,
    )


LESSON = Lesson(
    "layer_norm",
    hero,
    [
        Experiment("step_by_step", "Step by step", step_by_step),
        Experiment("by_depth", "By depth", by_depth),
        Experiment("learned", "γ and β", learned),
        Experiment("batch_norm", "Batch norm", batch_norm),
        Experiment(
            "no_norms", "No norms", no_norms, lambda page: [page.edit("norm"), Edit("norm")]
        ),
        *closing(predict, maths),
    ],
    settings,
    hero_reads="one layer",
)
