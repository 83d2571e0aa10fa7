"""Controls, tied to the view. Streamlit's labels are Markdown, so never a visitor's text."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from engine import InputError, Trace
from engine.analysis import deep_stack

from .. import state
from ..markup import one_of, tag
from ..page import Page
from .text import html, notice


def bound(key: str, value: object, changes: Callable[[Any], state.Changes]) -> dict[str, Any]:
    """Widget arguments that show `value`, and turn a new one into changes to the view."""
    key = f"control:{key}"
    if st.session_state.get(key, ...) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: state.act(changes(st.session_state[key]))}


def _setting(name: str, value: object) -> dict[str, Any]:
    return bound(name, value, lambda new: {name: new})


def _pills(label: str, name: str, options: Mapping[str, str], chosen: str) -> None:
    html(tag("div", label, class_="gf-label"), one_of("radio", label, name, options, chosen))


def choose(label: str, name: str, options: Mapping[str, str], default: str | None = None) -> str:
    value = state.choice(name, options, default)
    _pills(label, name, options, value)
    return value


def menu(label: str, name: str, options: Mapping[str, str], default: str | None = None) -> str:
    value = state.choice(name, options, default)
    st.selectbox(label, list(options), format_func=options.__getitem__, **_setting(name, value))
    return value


def layer(page: Page) -> None:
    _pills("Layer", "layer", {str(n): str(n) for n in range(page.trace.n_layers)}, str(page.layer))


def layer_and_head(page: Page) -> None:
    with st.container(horizontal=True, wrap=False):
        whole_number("Layer", "layer", 0, page.trace.n_layers - 1, 0)
        whole_number("Head", "head", 0, page.config.n_heads - 1, 0)


def whole_number(label: str, name: str, low: int, high: int, default: int) -> int:
    value = state.integer(name, low, high, default)
    st.number_input(label, low, high, **_setting(name, value))
    return value


def seed() -> None:
    whole_number("Seed", "seed", 0, state.MOST_SEED, 0)


def fraction(label: str, name: str, low: float, high: float, default: float, step: float) -> float:
    value = state.number(name, low, high, default)
    st.number_input(label, low, high, step=step, format="%g", **_setting(name, float(value)))
    return value


def slider(label: str, name: str, low: float, high: float, default: float, step: float) -> float:
    value = state.number(name, low, high, default, whole=isinstance(step, int))
    if low < high:
        st.slider(label, low, high, step=step, **_setting(name, type(step)(value)))
    return value


def toggle(label: str, name: str) -> bool:
    value = state.flag(name)
    st.toggle(label, **bound(name, value, lambda on: {name: 1 if on else None}))
    return value


def line(label: str, name: str, default: str = "", most: int = 2000) -> str:
    value = state.text(name, default)
    st.text_input(label, placeholder="Type here, then press Enter", **_setting(name, value))
    return _within(label, value, most)


def paragraph(label: str, name: str, default: str, most: int) -> str:
    value = state.text(name, default)
    st.text_area(label, height=150, **_setting(name, value))
    return _within(label, value, most)


def _within(label: str, value: str, most: int) -> str:
    if len(value) > most:
        raise InputError(f"“{label}” takes {most:,} characters, and this is {len(value):,}.")
    return value


def deep_stack_chosen(page: Page) -> bool:
    """A shallow model can't show what depth does, so it starts on the untrained stack."""
    stacks = {"own": "This model", "deep": f"{deep_stack.LAYERS} untrained layers"}
    usual = "own" if page.trace.n_layers > 4 else "deep"
    return choose("Your prompt through", "through", stacks, usual) == "deep"


def second_prompt(page: Page, default: str = "", name: str = "other") -> Trace | None:
    """A prompt to set beside the first, traced with the same parts off."""
    text = line("Second prompt", name, default, most=20_000)
    try:
        return page.trace_of(text) if text else None
    except InputError as error:
        notice(f"Second prompt: {error}")
        return None
