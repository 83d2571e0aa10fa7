"""The answer to explain, and its rival: picked from the model's guesses, or typed."""

import re
from contextlib import suppress

import streamlit as st
from markupsafe import Markup
from torch import Tensor

from engine import InputError, Trace
from engine.analysis.prediction import chance_in
from engine.analysis.why.question import Question, listed, one_token, spelled
from engine.figures.film.words import chance
from engine.figures.markup import fill, one_of, tag
from engine.figures.story.cast import names_of
from engine.figures.why.subject import Subject
from ui.server import passes
from ui.view import state
from ui.view.page import Page
from ui.view.settings import Text
from ui.widgets import controls, first_screen
from ui.widgets.text import html, notice

from .settings import ANSWER, RIVAL

GUESSES = 5
_BY_ID = re.compile(r"id ([0-9]{1,9})")


def _logits(page: Page) -> Tensor:
    return passes.compute(Trace.logits_at, page.whole, page.position)


def _read(page: Page, typed: str) -> list[int]:
    if found := _BY_ID.fullmatch(typed):
        return [one_token(page.model.answers, int(found[1]))]
    return spelled(page.model.answers, typed, _logits(page))


def _written(page: Page, id_: int) -> str:
    """The word itself, unless that would be read as another token."""
    word = page.model.answers.token(id_).strip()
    with suppress(InputError):
        if _read(page, word) == [id_]:
            return word
    return f"id {id_}"


def _chosen(page: Page, setting: Text) -> tuple[int | None, str]:
    """The token, if there is one, and anything that the visitor should be told about it."""
    if not (typed := setting(page).strip()):
        return None, ""
    try:
        ids = _read(page, typed)
    except InputError as error:
        instead = "Its best guess is explained instead." if setting is ANSWER else "It is left out."
        return None, f"{error} {instead}"
    if len(ids) == 1:
        return ids[0], ""
    return ids[0], (
        f"“{typed}” is {len(ids)} tokens, {listed(page.model.answers, ids)}. The model guesses "
        "one at a time, so the first is used."
    )


def _asked(page: Page) -> tuple[Question, list[str]]:
    (target, first), (rival, second) = _chosen(page, ANSWER), _chosen(page, RIVAL)
    target = page.guesses(GUESSES)[0].id if target is None else target
    if rival == target:
        rival, second = None, "The rival is the same token as the answer, so it is left out."
    return Question(page.position, target, rival), [*filter(None, [first, second])]


def subject(page: Page) -> Subject:
    return Subject(page.whole, _asked(page)[0])


def notices(page: Page) -> None:
    for said in _asked(page)[1]:
        notice(said)


def _picker(page: Page, setting: Text, label: str, ids: list[int], chosen: int | None) -> None:
    options: dict[str, Markup] = {"": Markup("anything else")} if setting is RIVAL else {}
    for id_, name in zip(ids, names_of(page.model, ids), strict=True):
        likelihood = chance(min(chance_in(_logits(page), id_), 0.9999))  # only rounding reaches 1
        options[_written(page, id_)] = fill("<bdi>{}</bdi> <small>{}</small>", name, likelihood)
    value = "" if chosen is None else _written(page, chosen)
    with st.container(horizontal=True, vertical_alignment="center", key=f"why_{setting}"):
        with st.container(width="stretch"):
            pills = one_of("radio", label, setting.name, dict(options), value)
            html(tag("div", tag("b", label), pills, class_="gf-picker"))
        with st.container(width=270):
            controls.field(page, setting, "line", setting.typed(page), hint="Type, then Enter")


def pickers(page: Page) -> None:
    question, likeliest = _asked(page)[0], [guess.id for guess in page.guesses(GUESSES)]
    answers = [*dict.fromkeys([*likeliest, question.target])]
    named = dict.fromkeys([*likeliest, *(question.scored or [])])
    rivals = [id_ for id_ in named if id_ != question.target]
    with first_screen.pickers():
        _picker(page, ANSWER, "Explain why", answers, question.target)
        _picker(page, RIVAL, "rather than", rivals, question.rival)


def if_alone(page: Page) -> None:
    """For an experiment that is shown without the first screen, which has these."""
    if page.presenting or state.view().is_embed:
        notices(page)
        if not page.presenting:
            pickers(page)
