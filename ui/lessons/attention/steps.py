"""One head's calculation, a step at a time."""

import streamlit as st

from engine.analysis import attention
from engine.figures.glossary import explained
from engine.figures.markup import figure, fill, joined, placed_chip
from ui.server import passes
from ui.view.page import Page
from ui.view.shared import HEAD, LAYER
from ui.widgets import controls
from ui.widgets.arithmetic import Line, products, show_worked, signed
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, myth, question, takeaway

from . import step_film
from .focus import Focus, cell_arithmetic, focus, own_dimension, parts
from .settings import COLUMN, DIMENSION, KEY, OUTPUT, STEP


def how_it_is_made(page: Page, at: Focus, name: str, row: int, dimension: int) -> list[Line]:
    """One number of a query, key or value, through every step that makes it."""
    which = page.trace, page.layer, page.head, at.cross, name, row, dimension
    made = attention.projection(*which)
    lines: list[Line] = [("Its vector × learned weights", products(made), made.total)]
    if norm := attention.head_norm(*which):
        how = explained(
            "÷ {}, the typical size of this list, × a learned stretch of {}. This is a [[norm]]",
            figure(norm.size),
            signed(norm.stretch),
        )
        lines.append(("Levelled", how, norm.result))
    if name == "value" or at.cross or f"{page.layer}.attention.unrotated_keys" not in page.trace:
        return lines
    result = float((at.head.queries if name == "query" else at.head.keys)[row, dimension])
    if dimension < (turned := page.config.turned_width):
        return [*lines, ("Turned by its position", "", result)]
    return [*lines, ("Not turned", f"only the first {turned} numbers mark its place", result)]


def show_qkv(page: Page, at: Focus, dimension: int) -> None:
    for column, name in zip(st.columns(3), ("query", "key", "value"), strict=True):
        labels, row = (page.labels, page.token) if name == "query" else (at.keys, at.key)
        with column:
            show_worked(
                fill("{}, {} number {}", placed_chip(labels, row), name, dimension),
                how_it_is_made(page, at, name, row, dimension),
            )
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
    page.set({LAYER: page.layer, HEAD: head, DIMENSION: dimension, COLUMN: None})


def show_weighted_sum(page: Page, at: Focus) -> None:
    dimension = own_dimension(page)
    total = attention.weighted_sum(at.head, page.token, at.key, dimension)
    takeaway(
        "For {} in [[dimension]] {}: {} = <b>{}</b>.{}",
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
    takeaway(
        "Column {} is head {}'s number {}: <b>{}</b>.",
        column,
        page.head,
        own_dimension(page),
        figure(float(side_by_side[page.token, column])),
    )


def show_projection(page: Page, at: Focus) -> None:
    projected = attention.merged_heads(page.trace, page.layer, at.cross)[1]
    column, output = joined_column(page), OUTPUT(page)
    total = attention.blended(page.trace, page.layer, at.cross, page.token, column, output)
    takeaway(
        "For {} in dimension {}: {} = <b>{}</b>.",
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
    say_if_off(page, *parts(page))
    step = STEP(page)
    step_film.show(page, at, own_dimension(page))
    if page.presenting:
        return
    with st.container(horizontal=True, wrap=False, width=330):
        controls.number(page, KEY)
        dimension_box(page, step)
    if step == "qkv":
        show_qkv(page, at, own_dimension(page))
    elif step in MERGING:
        MERGING[step](page, at)
    else:
        with st.container(width=560):
            cell_arithmetic(page, at)
    if step == "weights":
        myth(
            "Softmax runs across the grid.",
            "it runs along each row. This row adds up to {:.0%}, and this column to {:.0%}.",
            *attention.row_and_column_totals(at.head, page.token, at.key),
        )
