"""One head's calculation, a step at a time."""

import streamlit as st
from torch import Tensor

from engine.analysis import attention
from engine.figures import attention as figures
from engine.figures.base import Plot
from engine.figures.markup import (
    figure,
    fill,
    joined,
    placed_chip,
)
from ui.server import passes
from ui.view.page import Page
from ui.view.settings import Setting
from ui.view.shared import HEAD
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import products, show_worked
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, myth, question, takeaway

from .focus import Focus, cell_arithmetic, focus, own_dimension, parts
from .settings import COLUMN, DIMENSION, KEY, OUTPUT, STEP

EXPLAINED = {
    "dot_products": "How well does each [[key]] answer each [[query]]? Multiply them number by "
    "number, and add up. A large total means a good match. This is the [[dot product]].",
    "scores": "Long lists give large totals, and one token would take everything. Divide by the "
    "square root of how many numbers a key has, and the scores stay moderate.",
    "unscaled": "The scaling is switched off, so the scores are the matches as they are.",
    "mask_off": "The [[causal mask]] is switched off, so nothing is hidden and tokens can see "
    "ahead.",
    "masked": "A token must not peek at what comes after it. So later tokens' scores become minus "
    "infinity (−∞), which will give them a share of 0%. This is the [[causal mask]].",
    "unmasked": "Nothing is hidden here: this attention has no [[causal mask]].",
    "weights": "Make each score positive (e to its power), then divide by the row's total, so "
    "that the shares add up to 100%. This is called [[softmax]].",
}


def explanation(page: Page, at: Focus, step: str) -> str:
    if step == "scores" and not at.head.scaled:
        return EXPLAINED["unscaled"]
    if step == "masked" and (at.cross or not page.trace.causal):
        return EXPLAINED["mask_off" if page.trace.stack.causal and not at.cross else "unmasked"]
    return EXPLAINED[step]


def show_qkv(page: Page, at: Focus, dimension: int) -> None:
    aside(
        "Each token makes three short lists from its [[vector]]: a [[query]] (what it is looking "
        "for), a [[key]] (what it has to offer) and a [[value]] (what it hands over). Red numbers "
        "are above zero, and blue ones below.{}",
        " Here the translation asks, and your prompt offers." if at.cross else "",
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
                    f"the numbers of each {name}",
                    values,
                    labels,
                    (dimension, row),
                    {"x": "dimension", "y": "token" if is_query else "key"},
                    f"@{name}",
                ),
            )
            lines = [("Its vector × learned weights", products(made), made.total)]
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


def joined_column(page: Page) -> int:
    return page.head * page.config.d_k + own_dimension(page)


def choose_column(page: Page, _: str) -> None:
    """A column of the joined heads is one head's own number, so it chooses both."""
    head, dimension = divmod(COLUMN(page), page.config.d_k)
    page.set({HEAD: head, DIMENSION: dimension, COLUMN: None})


def _mixed(page: Page, values: Tensor, column: int, picks: Setting[int]) -> Plot:
    meta = {"x": picks.name, "y": "token"} | ({"action": "column"} if picks is COLUMN else {})
    return figures.token_vectors(
        "the numbers of each token's result",
        values,
        page.labels,
        (column, page.token),
        meta,
        "@ink",
    )


def show_weighted_sum(page: Page, at: Focus) -> None:
    dimension = own_dimension(page)
    chart.show("mixed", _mixed(page, at.head.output, dimension, DIMENSION))
    total = attention.weighted_sum(at.head, page.token, at.key, dimension)
    takeaway(
        "Each token takes in a mix of the [[values]], each in proportion to its share. For {} in "
        "[[dimension]] {}: {} = <b>{}</b>.{}",
        page.chip,
        dimension,
        products(total),
        figure(total.total),
        " This head is switched off, so it passes on 0 instead."
        if page.is_off(parts(page)[1])
        else "",
    )
    keys = joined((placed_chip(at.keys, key) for key in total.places), ", ")
    aside("Each term is a share × a value. Those written out come from {}.", keys)


def show_joined(page: Page, at: Focus) -> None:
    side_by_side, column = (
        attention.merged_heads(page.trace, page.layer, at.cross)[0],
        joined_column(page),
    )
    plot = _mixed(page, side_by_side, column, COLUMN)
    figures.divide_into_heads(plot, page.config.n_heads, page.config.d_k)
    chart.show("mixed", plot)
    takeaway(
        "The block's {} [[heads]] have each gathered something, and their results are laid side by "
        "side. Column {} is head {}'s number {}: <b>{}</b>.",
        page.config.n_heads,
        column,
        page.head,
        own_dimension(page),
        figure(float(side_by_side[page.token, column])),
    )


def show_projection(page: Page, at: Focus) -> None:
    projected = attention.merged_heads(page.trace, page.layer, at.cross)[1]
    column, output = joined_column(page), OUTPUT(page)
    chart.show("mixed", _mixed(page, projected, output, OUTPUT))
    total = attention.blended(page.trace, page.layer, at.cross, page.token, column, output)
    takeaway(
        "A learned [[matrix]] blends all the heads' findings into one change to the token's "
        "[[vector]]. For {} in dimension {}: {} = <b>{}</b>.",
        page.chip,
        output,
        products(total),
        figure(float(projected[page.token, output])),
    )
    aside(
        "Each term is a column × a learned [[weight]]. The first is step 7's column {}, and the "
        "others are the largest.",
        column,
    )
    if not at.cross and not page.is_off("attention"):
        gap = passes.compute(attention.departure_from_linear, page.trace, page.layer)
        myth(
            "Attention is linear.",
            "it would be only if step 5's shares never changed. Linear means a straight line: "
            "going from input x to 2x would change the result just as going from 0 to x does. "
            "Here the two changes differ by {:.0%}.",
            gap,
        )


MERGING = {"output": show_weighted_sum, "concatenate": show_joined, "project": show_projection}


def dimension_box(page: Page, step: str) -> None:
    if step == "concatenate":
        controls.number(page, COLUMN, value=str(joined_column(page)), action="column")
    elif step == "project":
        controls.number(page, OUTPUT)
    else:
        controls.number(page, DIMENSION, value=str(own_dimension(page)), high=page.config.d_k - 1)


def steps(page: Page) -> None:
    at = focus(page)
    question(
        "How does a token decide where to look?",
        "Follow {} through the eight steps of {}.",
        page.chip,
        page.chosen_head,
    )
    with st.container(horizontal=True):
        with st.container(width="stretch"):
            step = controls.choose(page, STEP)
        with st.container(horizontal=True, wrap=False, width=330):
            controls.number(page, KEY)
            dimension_box(page, step)
    say_if_off(page, *parts(page))
    if step == "qkv":
        show_qkv(page, at, own_dimension(page))
        return
    if step in MERGING:
        MERGING[step](page, at)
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
        takeaway(explanation(page, at, step))
        cell_arithmetic(page, at)
    if step == "weights":
        myth(
            "Softmax runs across the grid.",
            "it runs along each row. This row adds up to {:.0%}, and this column to {:.0%}.",
            *attention.row_and_column_totals(at.head, page.token, at.key),
        )
