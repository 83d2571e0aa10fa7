"""The shape that every page has: a hero figure, then experiments in lazy tabs."""

import inspect
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from engine import InputError
from engine.errors import NumbersOverflowedError
from engine.figures import wording
from engine.figures.markup import button, event, one_of, table

from ..server import passes
from ..server.passes import BusyError
from ..view import state
from ..view.lesson import Experiment, Section
from ..view.page import Page
from ..view.shared import TAB, TALK
from . import overflow
from .switches import switches
from .text import aside, html, notice, question

T = TypeVar("T")
PROGRESS_SECONDS = 0.2


def beside(figure: float = 3.1) -> Sequence[DeltaGenerator]:
    """A wide column for the figure and a narrow one for its controls."""
    return st.columns([figure, 1], gap="medium")


def _guarded(section: Section, page: Page) -> bool:
    try:
        section(page)
    except BusyError:
        raise
    except InputError as error:
        if isinstance(error, NumbersOverflowedError) and page.lesson.has_trace and page.overflow:
            notice(f"The numbers overflow in {overflow.where(page)}, and this needs all of them.")
        else:
            notice(str(error))
        return False
    return True


def _hero(page: Page) -> bool:
    lesson = page.lesson
    if not lesson.has_trace or lesson.hero_reads == "no layer" or not page.overflow:
        return _guarded(lesson.hero, page)
    if lesson.hero_reads == "one layer" and page.overflow.spares(page.in_encoder, page.layer):
        return _guarded(lesson.hero, replace(page, ignores_overflow=True))
    overflow.show(page)
    return True


def _experiment(page: Page, experiment: Experiment) -> bool:
    worked = _guarded(experiment.show, page)
    switches(page, experiment.switches(page))
    if worked and experiment.then:
        _guarded(experiment.then, page)
    return worked


def back_to_hero() -> Markup:
    return button("Show the main figure", event({TAB: None}))


def _alone(page: Page, experiment: Experiment) -> bool:
    """In an embed, one that looks at a run or a chat keeps the main figure, which starts that."""
    view, above = state.view(), st.container(key="starter")
    with st.container(key="hero"):
        worked = _experiment(page, experiment)
        if not TALK(page) and not view.is_embed:  # a talk has it in its bar
            html(back_to_hero())
    if view.is_embed and not worked and page.lesson.opening:
        view.needs_hero = page.lesson.name
    if view.needs_hero == page.lesson.name:
        with above:
            _hero(page)
    return worked


def sections(page: Page) -> bool:
    """Only the open tab runs. False if the first thing on the page is only a message."""
    tab, shows_one = TAB(page), page.presenting or state.view().is_embed
    chosen = next(each for each in page.lesson.experiments if each.name == tab)
    if shows_one and TAB.raw(page):
        return _alone(page, chosen)
    with st.container(key="hero"):
        worked = _hero(page)
    if not shows_one:
        html(one_of("tab", TAB.label, TAB.name, TAB.offered(page), tab))
        with st.container(key="experiment"):
            _experiment(page, chosen)
    return worked


def in_parts(
    label: str, parts: Sequence[object], work: Callable[..., T], *first: object
) -> list[T]:
    """`work(*first, part)` for each part. Any click interrupts it, and what is done is kept."""
    bar, done, drawn = st.empty(), [], time.monotonic()
    for part in parts:
        done.append(passes.compute(work, *first, part))
        if time.monotonic() - drawn > PROGRESS_SECONDS:
            bar.progress(len(done) / len(parts), f"{label}. Any click stops it.")
            drawn = time.monotonic()
    bar.empty()
    return done


def remembered(name: str, key: object, work: Callable[[], T]) -> T:
    """The visitor's last result of this name, for work that was done in steps."""
    if st.session_state.get(f"kept:{name}", (None,))[0] != key:
        st.session_state[f"kept:{name}"] = (key, work())
    result: T = st.session_state[f"kept:{name}"][1]
    return result


@cache
def _source(code: Any) -> str:
    return textwrap.dedent(inspect.getsource(code))


def maths_and_code(
    page: Page,
    formulas: Sequence[str],
    code: Sequence[Any],
    shapes: Mapping[str, Sequence[int]],
    in_words: str = "",
) -> None:
    """`in_words` reads the formulas aloud, and says what their letters stand for."""
    question("How is this written down?", in_words)
    left, right = st.columns([1, 2.2], gap="medium")
    with left:
        for formula in formulas:
            st.latex(formula)
        if page.lesson.has_trace and (off := page.edits | page.model.without):
            names = "; ".join(sorted(map(wording.part, off)))
            aside("The formulas show the whole design. Your prompt ran without: {}.", names)
        rows = [(name, " × ".join(f"{n:,}" for n in shape)) for name, shape in shapes.items()]
        html(table(["For this prompt", "How many numbers"], rows))
    with right:
        aside("For programmers: this is the code that ran, read from the running program.")
        st.code("\n\n".join(map(_source, code)), "python", wrap_lines=True)
