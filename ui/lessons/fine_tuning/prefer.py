"""Prefer this reply: a few steps of DPO on one pair of replies."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from engine import Model
from engine.figures import tuning as figures
from engine.figures.markup import action, button, counted, fill, row, table, tag
from engine.tuning import course
from engine.tuning.course import Progress, Task
from engine.tuning.examples import Example, scored
from engine.tuning.trainers import Preference, Recipe, require_different
from ui.server import passes
from ui.server.adapters_line import Follower
from ui.server.limits import prompt_tokens
from ui.view.lesson import Action, Experiment
from ui.view.page import Page
from ui.view.settings import Text, Whole
from ui.view.shared import MOST_SEED, SEED
from ui.widgets import chart, controls, first_screen
from ui.widgets.text import aside, html, question, takeaway

from . import models
from . import teach_runs as runs
from .teach_settings import own_text

TAB = "prefer"
LONGEST = 300  # characters


def _box(name: str, label: str, default: Callable[[Page], str]) -> Text:
    return own_text(f"prefer_{name}", label, default=default, most=LONGEST)


PROMPT = _box("prompt", "Prompt", lambda page: runs.ready_made(page)["prompt"])
REPLIES = {
    "A": _box("a", "Reply A", lambda page: runs.ready_made(page)["replies"][0]),
    "B": _box("b", "Reply B", lambda page: runs.ready_made(page)["replies"][1]),
}
STEPS = Whole(
    "prefer_steps",
    "Steps",
    low=1,
    below=51,
    default=lambda page: Preference.usual_steps(page.config),
)
BOXES = [PROMPT, *REPLIES.values()]


def _pair(model: Model, prompt: str, replies: list[str], steps: int, limit: int) -> Task:
    texts = tuple(scored(model, Example(prompt, reply), limit) for reply in replies)
    require_different(*texts)
    return Task(texts, Recipe(steps), (texts[0].ids[: texts[0].start],), prefers=True)


def _task(page: Page, better: str = "A") -> Task:
    replies = [REPLIES[name](page).strip() for name in sorted(REPLIES, key=better.__ne__)]
    asked = PROMPT(page).strip(), replies, STEPS(page), prompt_tokens(page.untaught)
    return passes.compute(_pair, page.untaught, *asked)


def _choose(page: Page, better: str) -> None:
    is_private = PROMPT.raw(page) is not None
    runs.start(page, TAB, _task(page, better), [PROMPT(page)], is_private)


def opening(page: Page) -> Callable[[], None] | None:
    return None if runs.run_of(page, TAB) else lambda: _choose(page, "A")


def _write_two(page: Page, _: str) -> None:
    asked = PROMPT(page).strip(), prompt_tokens(page.untaught), SEED(page)
    page.set({SEED: (SEED(page) + 1) % (MOST_SEED + 1)})  # even if these come out the same
    written = passes.compute(course.two_replies, page.untaught, *asked)
    page.set(dict(zip(REPLIES.values(), written, strict=True)))


def _chosen(run: Follower | None, task: Task | None) -> str | None:
    """Which of the replies on screen the run prefers."""
    if run and task and {*run.task.texts} == {*task.texts}:
        return "A" if run.task.texts == task.texts else "B"
    return None


def _sentence(progress: Progress) -> Markup:
    (old_better, old_worse), (better, worse) = progress.totals[0], progress.totals[-1]
    moved = fill(
        "After {}, the reply that you chose is <b>{}</b>, and the other is <b>{}</b>",
        counted(progress.step, "step"),
        figures.movement(old_better, better),
        figures.movement(old_worse, worse),
    )
    if better - worse <= old_better - old_worse:
        return moved + ". The steps overshot, and the gap moved the wrong way."
    if better < old_better:
        return moved + ". Both fell: only the gap between them is rewarded."
    if worse > old_worse:
        return moved + ". Both rose: only the gap between them is rewarded."
    if better < worse:
        return moved + ". Yours is catching up, and more steps would take it further."
    return moved + (". Yours has overtaken it." if old_better < old_worse else ".")


def _results(
    page: Page, run: Follower, progress: Progress, is_going: bool, chosen: str | None
) -> None:
    if not is_going:
        takeaway("{}", _sentence(progress))
    names = ["Chosen", "The other"]
    if chosen:
        names = [f"Chosen ({chosen})", f"The other ({'B' if chosen == 'A' else 'A'})"]
    left, right = st.columns(2, gap="medium")
    with left:
        chart.show("preference", figures.both_chances(progress, names, run.task.recipe.steps or 0))
    with right:
        heading = fill(
            "<small>What it writes by itself after</small>{}", tag("bdi", run.prompts[0])
        )
        html(runs.replies_table(progress, [heading]))
        if not is_going and not page.presenting:
            runs.ways_on(page, TAB)


def _against_rlhf() -> None:
    html(tag("h3", "How is RLHF different?"))
    aside(
        "The method here is [[DPO]]. The first ChatGPT was made with [[RLHF]], which starts from "
        "the same kind of choices, but puts a second model in between. Either needs thousands of "
        "choices, and neither knows what is true: only what people picked."
    )
    rows = [
        ["The choices train", "The model itself", "A judge, which gives any reply a score"],
        [
            "The model learns from",
            "The two replies given",
            "New replies of its own, as the judge scores them",
        ],
        [
            "Kept near its old self by",
            "Rewarding a wider gap less and less",
            "A penalty for straying",
        ],
    ]
    html(table(["", "DPO", "RLHF"], rows))


def prefer(page: Page) -> None:
    question(
        "Can it learn from “this one is better”?",
        "It is easier to judge a reply than to write a perfect one. Pick one of these two. A few "
        "steps of [[training]] then widen the gap between their chances, in a small [[adapter]].",
    )
    if not runs.can_be_taught(page):
        return
    run = runs.run_of(page, TAB)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width="stretch"):
            controls.line(page, PROMPT)
        if not page.presenting:
            with st.container(width="content"):
                models.buttons(page)
    columns = st.columns(2, gap="medium")
    for column, setting in zip(columns, REPLIES.values(), strict=True):
        with column:
            controls.line(page, setting)
    with st.container():
        task = runs.checked(page, _task)
    chosen = _chosen(run, task)
    for column, name in zip(columns, REPLIES, strict=True):
        with column:
            label = f"{'✓ ' if name == chosen else ''}{name} is better"
            picks = button(label, action("prefer", name), primary=True)
            stops = runs.stop_button(run, TAB) if name == (chosen or "A") else None
            html(tag("div", row(picks, stops), class_="gf-large"))
    if not page.presenting:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            first_screen.stepper(page, STEPS, 140)
            with st.container(width="content"):
                writes = button(f"Let {runs.title(page)} write both", action("write_two"))
                html(row(writes))
    progress, is_going = runs.watched(run)
    if run and progress:
        if task and not (chosen and task.recipe == run.task.recipe):
            aside("You have changed something since this run. Choose again to start afresh.")
        _results(page, run, progress, is_going, chosen)
    if not page.presenting:
        _against_rlhf()


ACTIONS: dict[str, Action] = {"prefer": _choose, "write_two": _write_two, **runs.ACTIONS}
PREFER = Experiment(TAB, "Prefer this reply", prefer, settings=[*BOXES, STEPS], actions=ACTIONS)
