"""One head's calculation, a step at a time."""

import streamlit as st

from engine.analysis import arithmetic, attention

from .. import passes
from ..figures import attention as figures
from ..markup import figure, fill, placed_chip
from ..page import Page
from . import chart, controls, layout
from .arithmetic import products, show_worked
from .attention_focus import Focus, cell_arithmetic, focus
from .text import aside, myth, notice, takeaway

STEPS = {
    "qkv": "1 Q, K, V",
    "dot_products": "2 Dot products",
    "scores": "3 Scale",
    "masked": "4 Mask",
    "weights": "5 Softmax",
    "output": "6 Weighted sum",
    "concatenate": "7 Join heads",
    "project": "8 Project",
}
EXPLAINED = {
    "dot_products": "Multiply a query and a key number by number, and add up. Large means a match.",
    "scores": "Divide by √d_k, the root of the head's width, so that wide heads' scores stay tame.",
    "masked": "Scores for later tokens become −∞, so that none can see ahead.",
    "unmasked": "Nothing is hidden here: this attention has no causal mask.",
    "weights": "Softmax raises e to each score and divides by the row's total, to sum to 100%. "
    "Taking off the row's highest score first changes no weight, and avoids overflow.",
}


def show_qkv(page: Page, at: Focus, dimension: int) -> None:
    aside(
        "Three learned matrices turn each token's vector into a <b>query</b> (what it looks for), "
        "a <b>key</b> (what it offers) and a <b>value</b> (what it hands over).{}",
        " Here queries come from the translation so far, and keys and values from the encoder's "
        "final vectors." * at.cross,
    )
    for column, name in zip(st.columns(3), ("query", "key", "value"), strict=True):
        is_query = name == "query"
        row = page.token if is_query else at.key
        values = {"query": at.head.queries, "key": at.head.keys, "value": at.head.values}[name]
        made = attention.projection(
            page.trace, page.layer, page.head, at.cross, name, row, dimension
        )
        with column:
            labels = page.labels if is_query else at.keys
            chart.show(
                name,
                figures.token_vectors(
                    f"{name} dimension",
                    values,
                    labels,
                    (dimension, row),
                    "token" if is_query else "key",
                    f"@{name}",
                ),
            )
            lines = [("Its vector · a learned row", products(made), made.total)]
            if (
                name != "value"
                and f"{page.layer}.attention.unrotated_keys" in page.trace
                and not at.cross
            ):
                lines.append(("Turned by its position", "", float(values[row, dimension])))
            show_worked(fill("{}, {} number {}", placed_chip(labels, row), name, dimension), lines)
    myth(
        "Each head takes a slice of the vector.",
        "each head reads all {} numbers, and makes {} of its own from them.",
        page.config.d_model,
        page.config.d_k,
    )


def show_merge(page: Page, at: Focus, step: str, dimension: int) -> None:
    joined, projected = attention.merged_heads(page.trace, page.layer, at.cross)
    values = {"output": at.head.output, "concatenate": joined, "project": projected}[step]
    dimension = min(dimension, values.size(1) - 1)
    plot = figures.token_vectors(
        "dimension", values, page.labels, (dimension, page.token), "token", "@ink"
    )
    if step == "concatenate":
        figures.divide_into_heads(plot, page.config.n_heads, page.config.d_k)
    chart.show("mixed", plot)
    value = figure(float(values[page.token, dimension]))
    if step == "output":
        total = attention.weighted_sum(at.head, page.token, dimension)
        silenced = " (This head is switched off, so it passes on 0.)" * (
            page.edit("cross_head" if at.cross else "head", page.head) in page.edits
        )
        takeaway(
            "Each token gets the values averaged by its weights. For {} in dimension {}: {} = "
            "<b>{}</b>.{}",
            page.chip,
            dimension,
            products(total),
            figure(total.total),
            silenced,
        )
    elif step == "concatenate":
        head, own = divmod(dimension, page.config.d_k)
        takeaway(
            "The {} heads' results are laid side by side. Column {} is head {}'s number {}: "
            "<b>{}</b>.",
            page.config.n_heads,
            dimension,
            head,
            own,
            value,
        )
    else:
        total = arithmetic.one_output(
            attention.attention_part(page.trace, page.layer, at.cross).output,
            joined[page.token],
            dimension,
        )
        takeaway(
            "One more matrix blends the heads. For {} in dimension {}: {} = <b>{}</b>.",
            page.chip,
            dimension,
            products(total),
            value,
        )
        if page.trace.probe(page.layer).off("cross_attention" if at.cross else "attention"):
            notice("This attention is switched off, so its result is thrown away.")
        elif not at.cross:
            gap = passes.compute(attention.departure_from_linear, page.trace, page.layer)
            myth(
                "Attention is linear.",
                "only with step 5's weights frozen, and they depend on the input. If it were "
                "linear, going from input x to 2x would change the output just as going from 0 to "
                "x does. Here the two changes differ by {:.0%}.",
                gap,
            )


def steps(page: Page) -> None:
    at = focus(page)
    with st.container(horizontal=True):
        with st.container(width="stretch"):
            step = controls.choose("Step", "step", STEPS)
        with st.container(horizontal=True, wrap=False, width=330):
            controls.whole_number("Key token's place", "key", 0, len(at.keys) - 1, at.key)
            widest = max(page.config.d_model, page.config.n_heads * page.config.d_k)
            dimension = controls.whole_number("Dimension", "dimension", 0, widest - 1, 0)
    if step == "qkv":
        show_qkv(page, at, min(dimension, page.config.d_k - 1))
        return
    if step in ("output", "concatenate", "project"):
        show_merge(page, at, step, dimension)
        return
    wide, narrow = layout.beside(2)
    chosen = at.key, page.token
    with wide:
        chart.show(
            "step",
            figures.weights(at.head, page.labels, at.keys, chosen, 340)
            if step == "weights"
            else figures.scores(at.head, step, page.labels, at.keys, chosen),
        )
    with narrow:
        hides = page.trace.causal and not at.cross
        takeaway(EXPLAINED["unmasked" if step == "masked" and not hides else step])
        cell_arithmetic(page, at)
    if step == "weights":
        myth(
            "Softmax runs across the grid.",
            "it runs along each query's row. This row sums to {:.2f}, and this column to {:.2f}.",
            *attention.row_and_column_totals(at.head, page.token, at.key),
        )
