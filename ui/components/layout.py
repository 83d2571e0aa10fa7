"""The shape that every page has: a hero figure, then experiments in lazy tabs."""

import inspect
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import InputError

from .. import model_choice, passes, state
from ..markup import button, event, one_of, table
from ..page import Page
from .text import aside, html, notice

T = TypeVar("T")
Section = Callable[[Page], None]
PROGRESS_SECONDS = 0.2


def beside(figure: float = 3.1) -> Sequence[DeltaGenerator]:
    """A wide column for the figure and a narrow one for its controls."""
    return st.columns([figure, 1], gap="medium")


def _guarded(section: Section, page: Page) -> None:
    try:
        section(page)
    except InputError as error:
        notice(str(error))


def sections(page: Page, hero: Section, experiments: Mapping[str, Section]) -> None:
    """Only the open tab runs. Its function's name is its name in the URL."""
    by_name = {section.__name__: (label, section) for label, section in experiments.items()}
    chosen = state.choice("tab", by_name)
    if state.flag("present"):  # a projector shows one thing
        with st.container(key="hero"):
            _guarded(hero if state.get("tab") is None else by_name[chosen][1], page)
            if state.get("tab"):
                html(button("Show the main figure", event({"tab": None})))
        return
    with st.container(key="hero"):
        _guarded(hero, page)
    labels = {name: label for name, (label, _) in by_name.items()}
    html(one_of("tab", "Experiments", "tab", labels, chosen))
    with st.container(key="experiment"):
        _guarded(by_name[chosen][1], page)


def not_here(why: str, model: str) -> None:
    """Say why something doesn't apply to this model, and offer one that it does."""
    notice(why, model_choice.offer(model))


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
    formulas: Sequence[str], code: Sequence[Any], shapes: Mapping[str, Sequence[int]]
) -> None:
    left, right = st.columns([1, 2.2], gap="medium")
    with left:
        for formula in formulas:
            st.latex(formula)
        rows = [(name, " × ".join(f"{n:,}" for n in shape)) for name, shape in shapes.items()]
        html(table(["For this prompt", "Shape"], rows))
    with right:
        aside("This is the code that ran, read from the running program.")
        st.code("\n\n".join(map(_source, code)), "python", wrap_lines=True)
