"""Learning with no training: examples in the prompt, and the right answer's chance."""

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis import assistants
from engine.figures import assistants as figures
from engine.figures.film.words import quoted, spoken
from engine.figures.markup import action, button, card, chip, event, fill, row, tag
from engine.run import branching
from engine.run.generation import Step
from ui.server.limits import prompt_tokens
from ui.view import prompt
from ui.view.lesson import Experiment
from ui.view.page import Page
from ui.widgets import chart, controls, layout
from ui.widgets.switches import odds
from ui.widgets.text import aside, html, myth, notice, question, takeaway

from . import models, writing
from .settings import PAIRS, SHOTS, TASK, examples, texts
from .writing import Ask

MOST_EXAMPLES = 12
TOKENS_AT_ONCE = 160
CLEARLY = 0.02  # a smaller change in the chance is not called one


def _lines(page: Page) -> tuple[list[str], str, str]:
    """Each example as the model reads it, then the test, and the test's answer."""
    listed, how = examples(page), texts(page)
    if not 2 <= len(listed) <= MOST_EXAMPLES + 1:
        raise InputError(
            f"The list needs 2 to {MOST_EXAMPLES + 1} lines, and has {len(listed)}: the examples, "
            "then the test. Write each like this: hot -> cold"
        )
    *given, test = listed
    lines = [f"{it.prompt}{how['between']} {it.reply}{how['after']}" for it in given]
    return lines, test.prompt + how["between"], test.reply


def _verdict(page: Page, answer: str, chances: list[float], count: int, rival: Step | None) -> None:
    none, now = chances[0], chances[count]
    if not count:
        said = "With no example, the right answer, {}, has a chance of <b>{}</b>. Add one."
        takeaway(said, quoted(answer), spoken(none))
        return
    prefers = Markup()
    if rival is not None:
        said = "<b>Its best guess is another token</b>, {}, at {}. "
        prefers = fill(said, chip(page.label(rival.id)), spoken(rival.probability))
    moved = "rises" if now > none else "falls"
    takeaway(
        "With {} example{}, the chance of {} {} from {} to <b>{}</b>. {}No [[weight]] has "
        "changed{}.",
        count,
        "" if count == 1 else "s",
        quoted(answer),
        moved if abs(now - none) >= CLEARLY else "hardly moves,",
        spoken(none),
        spoken(now),
        prefers,
        ": take the examples away, and the gain is gone" if now - none >= CLEARLY else "",
    )


def in_context(page: Page) -> None:
    question(
        "Can it learn from the prompt alone?",
        "Put solved examples before a test, one at a time. Nobody tells the model the rule.",
    )
    if not models.picker(page, TASK):
        return
    *left, middle, right = st.columns([1, 2] if page.presenting else [1, 1, 2], gap="medium")
    for column in left:
        with column:
            controls.paragraph(page, PAIRS)
    (lines, test, answer), model, count = _lines(page), page.model, SHOTS(page)
    if unknown := writing.unknown_words(model, f"{''.join(lines)} {test} {answer}"):
        notice(unknown, *models.larger(page))
        return
    tests = [
        assistants.with_answer(model, "".join(lines[:n]) + test, answer, prompt_tokens(model))
        for n in range(len(lines) + 1)
    ]
    groups = branching.in_groups(tests, TOKENS_AT_ONCE)
    parts = layout.in_parts("Reading the examples", groups, assistants.chances, model)
    chances = [assistants.all_of(each) for part in parts for each in part]
    ids, start = tests[count]
    with middle:
        (guess,) = writing.written([Ask(model, ids[:start], 1)])[0]
        marked = [*lines[: max(count - 1, 0)], *(tag("ins", it) for it in lines[:count][-1:])]
        read = tag(
            "div", *marked, tag("b", test), class_="gf-code gf-shots", dir="auto", tabindex=0
        )
        html(card("What it reads", read, tag("h3", "Its next token"), odds(page, guess.rivals[:3])))
    with right:
        chart.show("examples", figures.by_examples(answer, chances, count, SHOTS.name))
        adding = button("Add an example", action("add_example"), True, disabled=count == len(lines))
        html(row(adding, button("Start with none", event({SHOTS: 0}), disabled=not count)))
    _verdict(page, answer, chances, count, None if guess.id == ids[start] else guess)
    if len(ids) - start > 1:
        aside("That is the chance of all {} of the answer's [[tokens]] in a row.", len(ids) - start)
    if prompt.learned_from(page) == "world" and not page.presenting:
        said = fill(
            "{} has read nothing but its own sentences, so a list helps it little.", model.name
        )
        html(row(said, *models.larger(page)))
    myth(
        "Examples in the prompt train the model.",
        "They are only text that it reads. The next visitor meets the very same model.",
    )


def step_within(page: Page, by: int) -> bool:
    """A scene that names a number of examples lets the clicker add the rest."""
    low, high = SHOTS.ends(page)
    if SHOTS.raw(page) is None or not low <= (wanted := SHOTS(page) + by) <= high:
        return False
    page.set({SHOTS: wanted})
    return True


def _add(page: Page, _: str) -> None:
    step_within(page, 1)


IN_CONTEXT = Experiment(
    "examples", "Learning with no training", in_context, actions={"add_example": _add}
)
