"""The page's main figure and its experiments."""

import math
from bisect import bisect

import streamlit as st

from engine import Edit, InputError
from engine.analysis import flow, residual
from engine.figures import block as figures
from engine.figures import wording
from engine.figures.markup import (
    chip,
    exact_percent,
    figure,
    fill,
    joined,
    percent,
    placed_chip,
)
from engine.figures.norms import with_and_without
from engine.model.block import Block
from engine.run.edits import HEAD_PARTS, PARTS, WHOLE_MODEL_PARTS
from engine.tokenizers import display
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import show_worked, signed
from ui.widgets.quiz import quiz
from ui.widgets.switches import chance_without, compared, say_if_off
from ui.widgets.text import aside, html, lesson, myth, notice, question, takeaway

from . import settings
from .settings import DIMENSION, OTHER, SCOPE, SUBLAYER, THROUGH

LENS_TOKENS = 10


def normalises_last(page: Page) -> bool:
    return page.config.norm_position == "post" and not page.is_off("norm")


def hero(page: Page) -> None:
    lesson(
        "Block",
        "A token's vector runs straight through the block, as the “residual stream”. Attention "
        "and the feed-forward network {}{}.",
        "would add to it" if page.is_off("residual") else "add to it",
        ", and each sum is normalised" if normalises_last(page) else "",
    )
    say_if_off(page, "residual")
    trace, norm_first = page.trace, page.config.norm_position == "pre"
    own, other = (
        passes.compute(residual.wiring, trace, page.layer, page.token, wired)
        for wired in (norm_first, not norm_first)
    )
    name = SUBLAYER(page)
    wide, narrow = layout.beside(5 if trace.encoder else 3.1)
    with wide:
        off = {part for part in PARTS if trace.is_off(part, page.layer)}
        chart.show("wiring", figures.wiring(own, other, trace.sublayers, norm_first, off, name))
    with narrow:
        controls.layer(page)
        controls.number(page, DIMENSION)
        dimension = DIMENSION(page)
        stream, update, total, out = (
            float(own[f"{name}.{point}"][dimension])
            for point in ("stream_in", "output", "sum", "stream_out")
        )
        how = (
            "the stream is dropped" if "residual" in off else f"{figure(stream)} + {signed(update)}"
        )
        lines = [
            ("The stream", "", stream),
            (f"{wording.SUBLAYERS[name]} gives", "switched off" if name in off else "", update),
            ("Sum", how, total),
        ]
        show_worked(
            fill("{}, number {}", page.chip, dimension),
            [*lines, ("After the norm", "", out)] if normalises_last(page) else lines,
        )


def contributions(page: Page) -> None:
    question(
        "What does each part add?",
        "The length of each update to {}, beside the length of the stream.",
        page.chip,
    )
    say_if_off(page, "residual")
    found = residual.contributions(page.trace, page.token)
    chart.show("contributions", figures.contributions(found))
    sizes = {name: figure(float(values[page.layer])) for name, values in found.items()}
    updates = (
        fill("<b>{}</b> from {}", sizes[name], wording.SUBLAYERS[name].lower())
        for name in page.trace.sublayers
    )
    takeaway(
        "The stream enters layer {} with length {}. Its updates have length {}.",
        page.layer,
        sizes["stream"],
        joined(updates, " and "),
    )
    myth(
        "A block adds, then normalises.",
        "the paper and BERT do. GPT-2 and SmolLM2 normalise first, let the stream grow, and end "
        "with one final norm.",
    )


def require_decoder(page: Page) -> None:
    if page.in_encoder:
        raise InputError(
            "The encoder makes no prediction of its own. Choose “Decoder writes” above."
        )


def lens(page: Page) -> None:
    question(
        "When does the prediction form?",
        "The “logit lens” stops after each layer and reads off the best guess so far. Early "
        "layers were never trained to be read like this.",
    )
    require_decoder(page)
    other = controls.traced(page, OTHER)
    shown = {"lens": (page.trace, page.token)} | (
        {"lens-second": (other, page.usual_token(other.ids))} if other else {}
    )
    for key, (trace, token) in shown.items():
        tokens = flow.window(len(trace), token, LENS_TOKENS)
        found = passes.compute(residual.logit_lens, trace, tokens)
        guesses = [[page.label(id_) for id_ in row] for row in found.ids.tolist()]
        labels, column = display.labels(page.model.tokenizer, trace.ids), tokens.index(token)
        masked = page.can.fill_blanks
        chart.show(key, figures.lens(found, guesses, labels[tokens.start : tokens.stop], masked))
        depth = residual.settles_at(found, column)
        since = f"from layer {depth - 1} onwards" if depth else "from the embedding onwards"
        takeaway(
            "At {}, the final guess {} ({}) leads <b>{}</b>.",
            placed_chip(labels, token),
            chip(guesses[-1][column]),
            percent(float(found.chances[-1, column])),
            "only in the last layer" if depth == trace.n_layers else since,
        )


def gradients(page: Page) -> None:
    question(
        "What are residual connections for?",
        "Training sends a signal, the gradient, back through the layers. It works best if that "
        "signal keeps its size, and residual connections give it a direct road.",
    )
    require_decoder(page)
    deep = controls.choose(page, THROUGH) == "deep"
    pair = passes.compute(residual.gradient_sizes, page.trace, page.position, deep)
    chart.show(
        "gradients",
        with_and_without("Gradient size by depth", "residuals", pair, "layer", "gradient size"),
    )
    kept, lost = map(residual.first_over_last, pair)
    gain = residual.steadier_by(kept, lost)
    if math.isnan(gain):
        notice("No gradient gets through these layers, so there is nothing to compare.")
    else:
        verdicts = ("Here it is steadier without them.", "Here they make little difference to it.")
        takeaway(
            "The gradient at the first layer is <b>{}</b> times that at the last with residuals, "
            "and <b>{}</b> times without. {}",
            figure(kept),
            figure(lost),
            (*verdicts, "With them its size changes less.")[bisect((2 / 3, 3 / 2), gain)],
        )
    aside(
        "The loss is the cross-entropy of its own top guess. Without residuals, gradients can "
        "explode as well as vanish.{}",
        " The untrained layers are pre-norm, with seeded random weights." * deep,
    )


def switchboard(page: Page) -> None:
    question(
        "The switchboard",
        "Every part that can be switched off. Heads are chosen on the Attention page.",
    )
    left, right = st.columns([1, 3])
    with left:
        html(compared(page, {"As it is now": None if page.overflow else page.guesses(4)}))
    with right:
        controls.choose(page, SCOPE)


def every_part(page: Page) -> list[Edit]:
    here = SCOPE(page) == "layer"
    return [
        page.edit(part, page.head)
        if part in HEAD_PARTS
        else page.edit(part)
        if here and part not in WHOLE_MODEL_PARTS
        else Edit(part)
        for part in PARTS
    ]


def predict(page: Page) -> None:
    edits, best = (
        [page.edit("attention"), page.edit("feed_forward"), page.edit("residual")],
        page.guesses(1)[0],
    )

    def reveal() -> tuple[int, object]:
        left = [chance_without(page, edit, best.id) for edit in edits]
        each = ", ".join(
            f"{exact_percent(chance)} without the {PARTS[edit.part]}"
            for edit, chance in zip(edits, left, strict=True)
        )
        return left.index(min(left)), f"It is left with {each}."

    asked = fill(
        "The model gives {} {}. Losing which part of layer {} lowers that most?",
        chip(page.label(best.id)),
        percent(best.probability),
        page.layer,
    )
    quiz(page, asked, ["Attention", "Feed-forward", "Residual connections"], reveal)


def maths(page: Page) -> None:
    wrapped = (
        r"x \leftarrow x + \mathrm{{{}}}(\mathrm{{Norm}}(x))"
        if page.config.norm_position == "pre"
        else r"x \leftarrow \mathrm{{Norm}}(x + \mathrm{{{}}}(x))"
    )
    formulas = [
        wrapped.format(wording.SUBLAYERS[name].replace("-", "")) for name in page.trace.sublayers
    ]
    layout.maths_and_code(
        page,
        formulas,
        [Block.forward],
        {"x, in and out": page.trace["final"].shape},
    )


LESSON = Lesson(
    "block",
    hero,
    [
        Experiment("contributions", "What each adds", contributions),
        Experiment("lens", "Logit lens", lens),
        Experiment(
            "gradients",
            "Gradients",
            gradients,
            lambda page: [page.edit("residual"), Edit("residual")],
        ),
        Experiment("switchboard", "Switchboard", switchboard, every_part),
        *closing(predict, maths),
    ],
    settings,
    hero_reads="one layer",
)
