"""Switching a part off, with the predictions before and after."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup
from torch import Tensor

from engine import Edit
from engine.analysis.prediction import Guess, best_of, chance_in, logits_under
from engine.figures import wording
from engine.figures.markup import (
    action,
    card,
    cards,
    chip,
    fill,
    percent,
    placed_chip,
    quiet,
    switch,
    tag,
)
from engine.run.edits import HEAD_PARTS, WHOLE_MODEL_PARTS

from ..server import passes
from ..view.page import Page
from .text import aside, html, notice

# A part does nothing while one that holds it is off.
INSIDE = {**HEAD_PARTS, "activation": "feed_forward", "expert": "feed_forward"}
_THROWN_AWAY = "These numbers are still worked out, and then thrown away."
WHILE_OFF = {
    **dict.fromkeys(["attention", "cross_attention", "feed_forward", *HEAD_PARTS], _THROWN_AWAY),
    "norm": "The numbers pass through unchanged.",
    "positions": "For now the model is given none.",
    "residual": "Each step's result replaces the token's numbers, and is not added to them.",
}


def odds(page: Page, guesses: Sequence[tuple[int, float]] | None) -> Markup:
    if guesses is None:
        return quiet("No prediction: the numbers grow too large.")
    cells = [
        cell
        for id_, probability in guesses
        for cell in (
            chip(page.answer(id_)),
            tag("i", style=f"width:{probability:.1%}"),
            tag("span", percent(probability)),
        )
    ]
    return tag("div", *cells, class_="gf-odds")


def compared(page: Page, sides: Mapping[str, list[Guess] | None]) -> Markup:
    """Predictions side by side."""
    shown = (card(title, odds(page, guesses)) for title, guesses in sides.items())
    return tag("div", cards(*shown), class_="gf-pair")


def _logits_with(page: Page, edits: frozenset[Edit]) -> Tensor | None:
    if page.overflow and edits == page.edits:
        return None
    return passes.compute(logits_under, page.recorded, edits, page.position)


def guesses_with(page: Page, edits: frozenset[Edit]) -> list[Guess] | None:
    logits = _logits_with(page, edits)
    return None if logits is None else best_of(logits, 1 if page.presenting else 4)


def chance_without(page: Page, edit: Edit, id_: int) -> float:
    return chance_in(_logits_with(page, page.edits | {edit}), id_)


def part_name(page: Page, edit: Edit) -> str:
    return wording.part(edit, page.can.read_source)


def _full_name(page: Page, edit: Edit) -> str:
    is_everywhere = edit.layer is None and edit.part not in WHOLE_MODEL_PARTS
    return f"{part_name(page, edit)} everywhere" if is_everywhere else part_name(page, edit)


def covers(wide: Edit, edit: Edit) -> bool:
    """Does `wide` leave nothing for `edit` to switch off?"""
    same_layer = wide.layer is None or (wide.layer, wide.encoder) == (edit.layer, edit.encoder)
    holds = wide.head is None and wide.part in (edit.part, INSIDE.get(edit.part))
    return wide != edit and holds and same_layer


def _effect(page: Page, edit: Edit, brief: bool) -> Markup:
    if any(part == edit or covers(part, edit) for part in page.model.without):
        return quiet("This model was trained without it, so the switch changes nothing.")
    if wide := next((it for it in sorted(page.edits, key=str) if covers(it, edit)), None):
        return quiet(f"This changes nothing for now: you switched off {_full_name(page, wide)}.")
    partly = any(it.part == edit.part and covers(edit, it) for it in page.edits)
    sides = [
        ("With the rest of it" if partly else "With it", page.edits - {edit}),
        ("Without it", page.edits | {edit}),
    ]
    shown = {
        f"{title} (now)" if edits == page.edits else title: guesses_with(page, edits)
        for title, edits in sides
        if not brief or edits != page.edits
    }
    return compared(page, shown)


def say_if_off(page: Page, *parts: str) -> None:
    """Beside anything that would otherwise describe these parts as working."""
    for part in filter(page.is_off, parts):
        edit = (
            Edit(part)
            if part in WHOLE_MODEL_PARTS
            else page.edit(part, page.head if part in HEAD_PARTS else None)
        )
        notice(f"Switched off: {part_name(page, edit)}. {WHILE_OFF[part]}")


def predicted_place(page: Page) -> Markup:
    if page.can.classify:
        return fill("the whole text's label")
    if page.can.read_source and page.position == 0:
        return fill("the first word that it writes")
    where = "the place of {}" if page.can.fill_blanks else "the token after {}"
    return fill(where, placed_chip(page.labels, page.position))


def switches(page: Page, edits: Sequence[Edit]) -> None:
    """Those of `edits` that this model has. Where they are many, each shows only its other side."""
    offered = [edit for edit in dict.fromkeys(edits) if edit.fits(page.config)]
    if not offered:
        return
    aside(
        "<b>Try it on your prompt.</b> The cards show the model's best guesses for {}. A switch "
        "takes a part out of a model that learned with it. To see one learn without it, go to "
        "Training.",
        predicted_place(page),
    )
    brief = len(offered) > 4
    each = (
        tag(
            "div",
            switch(
                f"Switch off {_full_name(page, edit)}",
                edit in page.edits,
                action("switch_off", edit),
                action("switch_on", edit),
            ),
            _effect(page, edit, brief),
        )
        for edit in offered
    )
    html(tag("div", *each, class_="gf-switches gf-brief" if brief else "gf-switches"))
