"""Switching a part off, with the predictions before and after."""

from collections.abc import Mapping, Sequence

import streamlit as st
from markupsafe import Markup
from torch import Tensor

from engine import Edit
from engine.analysis.prediction import Guess, best_of, chance_in, logits_under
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


def compared(page: Page, sides: Mapping[str, list[Guess] | None], current: str = "") -> Markup:
    """Predictions side by side."""
    shown = (
        card(title + " (now)" * (title == current), odds(page, guesses))
        for title, guesses in sides.items()
    )
    return tag("div", cards(*shown), class_="gf-pair")


def _logits_with(page: Page, edits: frozenset[Edit]) -> Tensor | None:
    return passes.compute(logits_under, page.whole, edits, page.position)


def guesses_with(page: Page, edits: frozenset[Edit]) -> list[Guess] | None:
    logits = _logits_with(page, edits)
    return None if logits is None else best_of(logits, 4)


def chance_without(page: Page, edit: Edit, id_: int) -> float:
    return chance_in(_logits_with(page, page.edits | {edit}), id_)


def part_name(page: Page, edit: Edit) -> str:
    """A translator has two kinds of attention."""
    if page.translates and edit.part in ("attention", "head"):
        own = {"attention": "self-attention", "head": "self-attention head"}[edit.part]
        return edit.label.replace(edit.part, own)
    return edit.label


def switch(page: Page, edit: Edit, brief: bool) -> None:
    def flipped(off: bool) -> dict[str, str | None]:
        return {"off": url.write_edits(page.edits | {edit} if off else page.edits - {edit})}

    everywhere = " everywhere" * (edit.layer is None and edit.part not in WHOLE_MODEL_PARTS)
    st.toggle(
        f"Switch off {part_name(page, edit)}{everywhere}".replace("_", r"\_"),
        **bound(str(edit), edit in page.edits, flipped),
    )
    both = {"With it": page.edits - {edit}, "Without it": page.edits | {edit}}
    current = "Without it" if edit in page.edits else "With it"
    titles = [title for title in both if not brief or title != current]
    html(compared(page, {title: guesses_with(page, both[title]) for title in titles}, current))


def switches(page: Page, *edits: Edit, brief: bool = False) -> None:
    """Those of `edits` that this model has. If `brief`, each shows only what flipping it gives."""
    offered, across = [edit for edit in edits if edit.fits(page.config)], 4 if brief else 3
    if offered:
        aside(
            "<b>Try it on your prompt.</b> A switch removes a part from a model that was trained "
            "with it. Training without it is a different experiment: see Training."
        )
    for first in range(0, len(offered), across):
        for column, edit in zip(st.columns(across), offered[first : first + across], strict=False):
            with column:
                switch(page, edit, brief)
