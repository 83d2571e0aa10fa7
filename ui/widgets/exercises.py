"""A stage's Exercises tab: a question about the visitor's sentence, then the seeded ones."""

from functools import partial

import streamlit as st
from markupsafe import Markup

from engine import exercises
from engine.figures.glossary import explained
from engine.figures.markup import action, button, event, one_of, row, tag

from ..stages import STAGES
from ..view import progress, state
from ..view.lesson import Experiment, Section
from ..view.page import Page
from ..view.progress import SET
from ..view.settings import Choice
from ..view.shared import TAB
from . import attempts, controls, exercise
from .text import html

TAB_NAME = "predict"  # links and talks have always called it that
SENTENCE = "sentence"
EXERCISE = Choice(
    "exercise",
    "Exercise",
    options=lambda page: {name: name for name in [SENTENCE, *exercises.STAGES[page.lesson.name]]},
)


def _way_on(stage: str, name: str) -> Markup | None:
    """To the next exercise, which may be the next stage's first."""
    order = [
        (each, it)
        for each, names in exercises.STAGES.items()
        for it in [*([SENTENCE] if each == stage else []), *names]
    ]
    if not (later := order[order.index((stage, name)) + 1 :]):
        return None
    to, after = later[0]
    if to == stage:
        return button("Next exercise →", event({EXERCISE: after}), primary=True, data_arrives=1)
    goes = event({TAB: TAB_NAME, EXERCISE: after}, page=to)
    return button(f"Next: {STAGES[to].label} exercises →", goes, primary=True)


def _is_done(seed: int, stage: str, name: str) -> bool:
    return progress.attempt(progress.key(seed, stage, name)).is_done


def _foot(page: Page, seed: int) -> None:
    done = {
        stage: [_is_done(seed, stage, name) for name in names]
        for stage, names in exercises.STAGES.items()
    }
    here, everywhere = done[page.lesson.name], [it for each in done.values() for it in each]
    clears = button(
        "Clear my progress",
        action("clear_progress"),
        data_confirm="Clear every set? Press again",
        disabled=not state.view().progress,
    )
    with st.container(key="exercise-set", horizontal=True, vertical_alignment="bottom"):
        controls.number(page, SET)
        html(row(button("Another set", action("another_set")), clears))
    said = explained(
        "In set {}, you have done {} of {} here, and {} of {} in all. Only this browser remembers "
        "that. A set's number is a [[seed]]: the same one gives the same exercises, on screen and "
        "on ",
        seed,
        sum(here),
        len(here),
        sum(everywhere),
        len(everywhere),
    )
    prints = event({"stages": page.lesson.name}, page="worksheets")
    paper = tag("a", "paper", href=STAGES["worksheets"].path, data_event=prints)
    html(tag("p", said, paper, ".", class_="gf-quiet gf-progress"))


def _show(predict: Section, page: Page) -> None:
    stage, seed, chosen = page.lesson.name, SET(page), EXERCISE(page)
    found = exercises.for_stage(stage, seed)
    labels = {
        name: f"{number}. {each.title}{' ✓' if _is_done(seed, stage, name) else ''}"
        for number, (name, each) in enumerate(found.items(), 1)
    }
    pills = one_of("radio", "Exercises", EXERCISE.name, {SENTENCE: "Warm-up", **labels}, chosen)
    html(tag("div", pills, class_="gf-exercises"))
    way_on = _way_on(stage, chosen)
    if chosen == SENTENCE:
        predict(page)
        html(tag("div", way_on, class_="gf-after-warm-up"))
    else:
        page.set({SET: seed})  # the usual set differs between visitors, so a link has to name it
        sitting = exercise.Sitting(page, seed, chosen, found[chosen])
        exercise.show(sitting, [*found].index(chosen) + 1, way_on)
    if not page.presenting:
        _foot(page, seed)


def exercises_tab(predict: Section) -> Experiment:
    """`predict` is the warm-up, which asks about the visitor's own sentence and model."""
    show = partial(_show, predict)
    return Experiment(TAB_NAME, "Exercises", show, settings=[EXERCISE], actions=attempts.ACTIONS)
