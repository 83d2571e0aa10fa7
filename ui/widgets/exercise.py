"""One exercise on screen: what is given, the boxes, and what the answer earned."""

from dataclasses import dataclass

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.exercises import Exercise, Goal, Predict, Verdict, WorkOut
from engine.exercises.kinds import Between, Outcome
from engine.figures.markup import action, button, fill, row, tag

from ..host import bridge
from ..view import progress, state
from ..view.page import Page
from . import chart
from .attempts import about
from .text import html


@dataclass
class Sitting:
    page: Page
    seed: int
    name: str
    exercise: Exercise

    def __post_init__(self) -> None:
        self.key = progress.key(self.seed, self.page.lesson.name, self.name)
        self.attempt = progress.attempt(self.key)

    def does(self, label: str, name: str, *entered: str, **more: object) -> Markup:
        return button(label, action(name, about(self.seed, self.name, *entered)), False, **more)


def _boxes(at: Sitting, labels: list[str], values: list[str], **more: object) -> None:
    """As web/answer.js reads it."""
    spec = {"kind": "field", "control": "answer", "page": at.page.lesson.name, "key": at.key}
    sends = {"about": {"seed": at.seed, "name": at.name}, "handled": state.view().handled}
    bridge.mount("field-answer", spec | sends | {"labels": labels, "values": values} | more)


def _last_drawn(at: Sitting, goal: Goal) -> tuple[list[str], Outcome]:
    """The picture stays while a number is half typed."""
    try:
        return [*at.attempt.drawn], goal.outcome(at.attempt.drawn)
    except InputError:
        return [*goal.start], goal.outcome(goal.start)


def _entry(at: Sitting) -> None:
    exercise, entered = at.exercise, [*at.attempt.entered]
    if isinstance(exercise, Predict):
        options = (
            at.does(option, "check_answer", option, aria_pressed=str([option] == entered).lower())
            for option in exercise.options
        )
        html(row(*options))
    elif isinstance(exercise, WorkOut):
        _boxes(at, [f"Your answer, {exercise.wanted}"], entered)
    elif isinstance(exercise, Goal):
        (drawn, outcome), takes = _last_drawn(at, exercise), exercise.takes
        steps = isinstance(takes, Between) and vars(takes) | {"from": [*map(takes.read, drawn)]}
        _boxes(at, [*exercise.boxes], entered or [*exercise.start], live=True, steps=steps)
        chart.show("goal", outcome.picture)
        html(tag("p", outcome.said, class_="gf-standing", role="status"))


def _judged(at: Sitting) -> tuple[bool, Markup | None]:
    """Whether what is entered is right, and what to say about it."""
    try:
        verdict = at.exercise.check(at.attempt.entered) if at.attempt.entered else Verdict(False)
    except InputError as error:
        return False, tag("p", str(error), class_="gf-notice")
    if verdict.is_right:
        said = "You reached the goal." if isinstance(at.exercise, Goal) else "Right."
        return True, tag("p", tag("b", f"✓ {said}"), class_="gf-takeaway gf-right")
    if not at.attempt.is_checked:
        return False, None
    return False, tag("p", fill("<b>Not yet.</b> {}", verdict.hint), class_="gf-takeaway gf-wrong")


def show(at: Sitting, number: int, way_on: Markup | None) -> None:
    exercise, attempt = at.exercise, at.attempt
    given, answering = st.columns([1, 1.1], gap="medium")
    with given:
        title = tag(
            "h2",
            f"{number}. {exercise.title} ",
            tag("small", f"{exercise.kind} · Set {at.seed}"),
            tabindex=-1,
        )
        html(tag("div", title, tag("p", exercise.story), exercise.tables(), class_="gf-exercise"))
    with answering:
        limits = fill(" Use {}.", exercise.takes.wanted) if isinstance(exercise, Goal) else None
        html(tag("p", exercise.asked, limits and tag("span", limits), class_="gf-asked"))
        _entry(at)
        is_right, said = _judged(at)
        # Someone who has reached a goal their own way has no use for ours.
        shows_steps = attempt.shows_steps or (is_right and not isinstance(exercise, Goal))
        heading = "One way to do it" if isinstance(exercise, Goal) else "The worked steps"
        moves = [
            way_on if is_right or shows_steps else None,
            None if shows_steps else at.does("Show the worked steps", "show_steps"),
            at.does("Start again", "start_exercise_again")
            if attempt != progress.Attempt()
            else None,
        ]
        html(
            tag(
                "div",
                tag("div", said, role="status"),
                tag("div", tag("h3", heading), exercise.working()) if shows_steps else None,
                tag("div", *moves, class_="gf-row gf-moves"),
                class_="gf-feedback",
            )
        )
