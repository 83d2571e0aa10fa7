"""Switching a part off, with the predictions before and after."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from engine import Edit
from engine.analysis.prediction import Guess, guesses_under
from engine.edits import WHOLE_MODEL_PARTS

from .. import passes, url
from ..markup import card, cards, chip, percent, quiet, tag
from ..page import Page
from .controls import bound
from .text import aside, html


def odds(page: Page, guesses: Sequence[tuple[int, float]] | None) -> Markup:
    if guesses is None:
        return quiet("No prediction: the numbers overflow.")
    cells = [
        cell
        for id_, probability in guesses
        for cell in (
            chip(page.label(id_)),
            tag("i", style=f"width:{probability:.1%}"),
            tag("span", percent(probability)),
        )
    ]
    return tag("div", *cells, class_="gf-odds")


def guesses_with(page: Page, edits: frozenset[Edit]) -> list[Guess] | None:
    if edits == page.edits:
        return page.guesses(4)
    return passes.compute(guesses_under, page.whole, edits, page.position, 4)


def switch(page: Page, edit: Edit) -> None:
    def flipped(off: bool) -> dict[str, str | None]:
        return {"off": url.write_edits(page.edits | {edit} if off else page.edits - {edit})}

    everywhere = " everywhere" * (edit.layer is None and edit.part not in WHOLE_MODEL_PARTS)
    st.toggle(
        f"Switch off {edit.label}{everywhere}".replace("_", r"\_"),
        **bound(str(edit), edit in page.edits, flipped),
    )
    before, after = (guesses_with(page, e) for e in (page.edits - {edit}, page.edits | {edit}))
    html(
        tag(
            "div",
            cards(card("On", odds(page, before)), card("Off", odds(page, after))),
            class_="gf-pair",
        )
    )


def switches(page: Page, *edits: Edit, across: int = 3) -> None:
    """Those of `edits` that this model has."""
    offered = [edit for edit in edits if edit.fits(page.config)]
    for first in range(0, len(offered), across):
        for column, edit in zip(st.columns(across), offered[first : first + across], strict=False):
            with column:
                switch(page, edit)
    if offered:
        aside(
            "These remove a part from a model that was trained with it. Training without it is "
            "a different experiment: see Training."
        )
