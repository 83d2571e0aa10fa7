"""The page's main figure and its experiments."""

import streamlit as st

from engine import Edit, InputError
from engine.analysis import attention, flow
from engine.figures import attention as figures
from engine.figures.markup import (
    chip,
    counted,
    figure,
    fill,
    percent,
    placed_chip,
    tag,
)
from engine.model.attention import Attention, attend, attention_weights
from engine.tokenizers import display
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout
from ui.widgets.quiz import quiz
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, html, lesson, question, takeaway

from . import settings
from .focus import cell_arithmetic, focus, parts
from .heads import find, head_and_layer, ranking, switch_off
from .settings import D_K, KIND, OTHER, WHOLE, WIDTHS
from .steps import choose_column, steps

ROUNDING = 5e-3  # the most that float32 rounding moves a final number


def hero(page: Page) -> None:
    at, trace = focus(page), page.trace
    reach = "every token" if not trace.causal else "itself and the tokens before it"
    lesson(
        "Attention",
        "Each token shares out 100% of its attention over {}, and takes information from them in "
        "that proportion. Every head does this in its own way.",
        "the source sentence" if at.cross else reach,
    )
    say_if_off(page, *parts(page))
    left, middle, right = st.columns([1.25, 1.65, 1], gap="small")
    with middle:
        plot = figures.weights(
            at.head, page.labels, at.keys, (at.key, page.token), whole=WHOLE(page)
        )
        writes = " Each row is about to write the next word." * at.cross
        plot.caption = f"Layer {page.layer}, head {page.head}. Click a cell.{writes} {plot.caption}"
        chart.show("attention", plot)
    with left:
        thumbnails = passes.compute(attention.thumbnails, trace, at.cross, 32)
        heads = figures.all_heads(thumbnails, page.layer, page.head)
        if (
            not at.cross
            and not page.overflow
            and passes.compute(attention.many_park_on_first, trace)
        ):
            heads.caption += " Many park spare attention on the first token, whatever it is."
        chart.show("all-heads", heads)
    with right:
        if trace.encoder:
            controls.choose(page, KIND)
        controls.layer_and_head(page)
        if len(page.labels) > figures.MOST_TOKENS:
            controls.toggle(page, WHOLE)
        cell_arithmetic(page, at)
        if (group := page.config.n_heads // page.config.kv_heads) > 1:
            aside(
                "Grouped-query attention: every head has its own queries, but each group of {} "
                "shares keys and values, which saves memory.",
                group,
            )


def arcs(page: Page) -> None:
    at = focus(page)
    question("Who reads whom?", "The same weights, drawn over the sentence.")
    say_if_off(page, *parts(page))
    chart.show(
        "arcs",
        figures.arcs(
            at.head,
            page.labels,
            at.keys,
            flow.window(len(page.labels), page.token, 18),
            page.token,
            at.cross,
        ),
    )
    best = attention.favourite_key(at.head.weights, page.token)
    takeaway(
        "In layer {}, head {}, {} reads most from {}: {}.",
        page.layer,
        page.head,
        page.chip,
        placed_chip(at.keys, best),
        percent(float(at.head.weights[page.token, best])),
    )


def masks(page: Page) -> None:
    question(
        "Two masks, two reasons",
        "The <b>causal</b> mask hides the future. The <b>padding</b> mask hides the filler that "
        "makes a batch's rows equally long. Coloured cells may be looked at; the rest are "
        "hidden.{}",
        " Neither is the [MASK] token, which is a blank to fill in." * (page.can.fill_blanks),
    )
    filler = min(3, page.config.context - len(page.trace))
    if not filler:
        raise InputError("This prompt fills the model's context, which leaves no room for padding.")
    found = passes.compute(attention.masks, page.trace, filler)
    titles = {
        "causal": "A causal mask",
        "padding": "A padding mask",
        "used": f"What this {'self-attention' if page.can.read_source else 'model'} uses",
    }
    for column, (name, title) in zip(st.columns(3), titles.items(), strict=True):
        with column:
            plot = figures.mask(found, name, [*page.labels, *["PAD"] * filler])
            plot.caption = "The last tokens." * (len(page.labels) + filler > figures.MASK_TOKENS)
            html(tag("h3", title))
            chart.show(f"mask-{name}", plot)
    effects = [
        "changes nothing" if change < ROUNDING else f"moves their numbers by up to {figure(change)}"
        for change in (found.change_with_mask, found.change_without)
    ]
    takeaway(
        "Adding {} after the real tokens <b>{}</b> with the padding mask, and <b>{}</b> without.{}",
        counted(filler, "PAD token"),
        *effects,
        " The causal mask already hides filler at the end." * page.trace.causal,
    )


def scaling(page: Page) -> None:
    question(
        "Why divide by √d_k?",
        "Longer vectors give larger dot products, and softmax then puts everything on one key. "
        "Its gradient, the signal that training follows, fades away.",
    )
    asked = D_K(page)
    d_k = min(WIDTHS, key=lambda width: abs(width - asked))
    found = passes.compute(attention.saturation, WIDTHS)
    left, right = st.columns(2, gap="medium")
    with left:
        chart.show("saturation", figures.saturation(WIDTHS, found, d_k))
    with right:
        chart.show("fading-gradient", figures.fading_gradient(WIDTHS, found, d_k))
    aside("These figures use seeded random queries and keys, like a model's before training.")


def compare(page: Page) -> None:
    question("The same head on another sentence")
    say_if_off(page, *parts(page))
    at = focus(page)
    other = controls.traced(page, OTHER)
    if other is None:
        return
    trace, tokenizer = page.in_stack(other), page.model.tokenizer
    head, labels = (
        passes.compute(attention.head_steps, trace, page.layer, page.head, at.cross),
        display.labels(tokenizer, trace.ids),
    )
    keys = display.labels(tokenizer, trace.encoder.ids) if trace.encoder and at.cross else labels
    sides = (("first", at.head, page.labels, at.keys), ("second", head, labels, keys))
    for column, (name, shown, queries, looked_at) in zip(st.columns(2), sides, strict=True):
        with column:
            chart.show(f"compare-{name}", figures.weights(shown, queries, looked_at, None, 340))
            best = attention.favourite_key(shown.weights, -1)
            takeaway(
                "The last token, {}, reads most from {}: {}.",
                chip(queries[-1]),
                placed_chip(looked_at, best),
                percent(float(shown.weights[-1, best])),
            )


def predict(page: Page) -> None:
    at, layer = focus(page), (page.layer + 1) % page.trace.n_layers
    weights = passes.compute(attention.head_steps, page.trace, layer, page.head, at.cross).weights
    best = attention.favourite_key(weights, page.token)
    last = page.token if page.trace.causal and not at.cross else len(at.keys) - 1
    options = sorted({0, best, max(0, last - 1), last, last // 2})

    def reveal() -> tuple[int, object]:
        return options.index(
            best
        ), f"It gets {percent(float(weights[page.token, best]))} of the attention."

    asked = fill(
        "In layer {}, head {}: which token will {} read most?", layer, page.head, page.chip
    )
    quiz(page, asked, [f"{at.keys[key]} (place {key})" for key in options], reveal)


def maths(page: Page) -> None:
    at, source = focus(page), page.trace.encoder
    head, read = at.head, "m" if at.cross else "x"
    bias = {name: f" + b_{name}" * page.config.attention_bias for name in "QKVO"}
    mask = r" + \text{mask}" * (page.trace.causal and not at.cross)
    memory = (
        {"m, the encoder's final vectors": source["final"].shape} if source and at.cross else {}
    )
    layout.maths_and_code(
        page,
        [
            rf"Q = xW_Q{bias['Q']}",
            rf"K = {read}W_K{bias['K']} \qquad V = {read}W_V{bias['V']}",
            r"\text{head} = \mathrm{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}}"
            + mask
            + r"\right) V",
            r"\text{output} = [\text{head}_1, \dots, \text{head}_h]\, W_O" + bias["O"],
        ],
        [attention_weights, attend, Attention.forward],
        {
            "x": page.trace["final"].shape,
            **memory,
            "Q, one head": head.queries.shape,
            "K and V, one head": head.keys.shape,
            "weights, one head": head.weights.shape,
        },
    )


LESSON = Lesson(
    "attention",
    hero,
    [
        Experiment("arcs", "Arcs", arcs),
        Experiment("steps", "Step by step", steps),
        Experiment("masks", "Masks", masks, lambda page: [Edit("mask")]),
        Experiment("scaling", "Why √d_k?", scaling, lambda page: [Edit("score_scale")]),
        Experiment("find", "Find heads", find),
        Experiment("switch_off", "Switch heads off", switch_off, head_and_layer, ranking),
        Experiment("compare", "Compare", compare),
        *closing(predict, maths),
    ],
    settings,
    actions={"column": choose_column},
    hero_reads="one layer",
)
