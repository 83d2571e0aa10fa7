"""Exercises to print for a class."""

from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from engine import InputError, exercises
from engine.exercises import paper
from engine.figures.markup import action, button, counted, row, switch, tag
from ui.host.access import is_loopback
from ui.server import passes
from ui.view import state
from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.view.progress import SET
from ui.widgets import controls
from ui.widgets.text import answer, aside, html, lesson

from . import settings
from .settings import BRIEF, COPIES, COPY, STAGES, seeds, stages

Document = Callable[[Page, Sequence[int]], str]
PREVIEW_HEIGHT = 760


def chosen_stages(page: Page) -> list[str]:
    if not (chosen := stages(page)):
        raise InputError("Switch on at least one stage.")
    return chosen


def app_address() -> str:
    """None that a student could use, if the app runs on the teacher's own computer."""
    root = state.view().root
    return "" if is_loopback(urlsplit(root).hostname) else root


def worksheet(page: Page, sets: Sequence[int]) -> str:
    return paper.worksheet(chosen_stages(page), sets, app_address(), passes.compute)


def answer_key(page: Page, sets: Sequence[int]) -> str:
    return paper.answer_key(chosen_stages(page), sets, BRIEF(page), passes.compute)


def save(name: str, document: Document, page: Page, _: str) -> None:
    sets = seeds(page)
    numbers = "-".join(map(str, sorted({sets[0], sets[-1]})))
    state.send_file(f"{name}-{numbers}.html", document(page, sets).encode())


def switch_stage(is_on: bool, page: Page, name: str) -> None:
    others = [each for each in stages(page) if each != name]
    page.set({STAGES: ",".join([*others, name] if is_on else others)})


def hero(page: Page) -> None:
    lesson(
        "Worksheets for a class",
        "The stages' exercises on paper, with a separate answer key. Each copy comes from a "
        "[[seed]] of its own, its set, so that neighbours get different numbers.",
    )
    chosen, sets = stages(page), seeds(page)
    page.set({SET: sets[0]})  # the usual set differs between visitors, so a link has to name it
    choosing, numbering = st.columns([2, 1], gap="medium")
    with choosing:
        switches = (
            switch(
                paper.title_of(it), it in chosen, action("stage_on", it), action("stage_off", it)
            )
            for it in exercises.STAGES
        )
        choice = tag("div", *switches, class_="gf-stage-choice", role="group", aria_label="Stages")
        html(tag("div", STAGES.label, class_="gf-label"), choice)
    with numbering, st.container(horizontal=True, wrap=False):
        controls.number(page, SET, label="First set")
        controls.number(page, COPIES)
    count = counted(sum(len(exercises.STAGES[stage]) for stage in chosen), "exercise")
    if len(sets) == 1:
        answer("One copy of <b>{}</b>, from set <b>{}</b>.", count, sets[0])
    else:
        answer(
            "{} copies of <b>{}</b>, from sets <b>{} to {}</b>.",
            len(sets),
            count,
            sets[0],
            sets[-1],
        )
    files = {"Save the worksheet": "save_worksheet", "Save the answer key": "save_key"}
    saves = (
        button(label, action(name), primary=True, disabled=not chosen)
        for label, name in files.items()
    )
    html(tag("div", row(*saves), class_="gf-large gf-saves"))


def preview(page: Page, name: str, document: Document) -> None:
    sets = seeds(page)
    if len(sets) > 1:
        with st.container(width=220):
            controls.number(page, COPY)
    st.iframe(document(page, [sets[COPY(page) - 1]]), height=PREVIEW_HEIGHT, alt=name)


def preview_worksheet(page: Page) -> None:
    aside(
        "The saved file holds every copy, each from a new page. Open it, and print it on A4 or "
        "Letter.{}",
        "" if app_address() else " Where the app is hosted, each copy also gets its own link.",
    )
    preview(page, "The worksheet", worksheet)


def preview_key(page: Page) -> None:
    controls.toggle(page, BRIEF)
    preview(page, "The answer key", answer_key)


LESSON = Lesson(
    "worksheets",
    hero,
    [
        Experiment("worksheet", "Worksheet", preview_worksheet),
        Experiment("key", "Answer key", preview_key),
    ],
    settings,
    needs="nothing",
    actions={
        "stage_on": partial(switch_stage, True),
        "stage_off": partial(switch_stage, False),
        "save_worksheet": partial(save, "worksheet", worksheet),
        "save_key": partial(save, "answer-key", answer_key),
    },
)
