"""A continuation that appears token by token, coloured by probability."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import streamlit as st
from markupsafe import Markup

from engine import InputError, Model
from engine.analysis.steering import Direction
from engine.figures.markup import Event, chips, counted, percent
from engine.run import generation
from engine.run.generation import Step
from engine.run.patches import fitted
from engine.run.sampling import Sampling

from ..server import passes, streams
from ..server.limits import prompt_tokens
from ..view.page import Page
from ..view.shared import SEED
from . import layout
from .text import aside, html


def coloured(
    model: Model,
    steps: Sequence[Step],
    events: Sequence[Event] | None = None,
    chosen: int | None = None,
) -> Markup:
    chances = [step.probability for step in steps]
    ids = [step.id for step in steps]
    return chips(
        model.tokenizer, ids, events, chosen, [percent(chance) for chance in chances], chances
    )


def streamed(steps: Iterator[Step], draw: Callable[[list[Step]], Markup]) -> list[Step]:
    """Show each token as it comes."""
    place, written = st.empty(), []
    for burst in streams.in_bursts(steps):
        written += burst
        with place:
            html(draw(written))
    place.empty()
    return written


def read(page: Page) -> list[int]:
    """The prompt up to the token that predicts, or all of a translator's source."""
    return page.ids if page.can.read_source else page.ids[: page.position + 1]


def begun(page: Page) -> list[int]:
    """What a translator has written before the token that predicts."""
    return (page.written or [])[: page.position]


def room(page: Page) -> int:
    """How many tokens can follow the one that predicts."""
    used = 1 + (len(begun(page)) if page.can.read_source else page.position)
    return 0 if page.has_ended else min(page.config.context, prompt_tokens(page.model)) - used


def fitting(page: Page, count: int) -> int:
    """As many of `count` tokens as there is room for."""
    if (left := room(page)) < 1:
        raise InputError(
            "There is no room for more: the text has ended, or is as long as the model can read."
        )
    if left < count and not page.can.read_source:
        aside("There is room for only {}.", counted(left, "more token"))
    return min(count, left)


def continued(
    page: Page,
    name: str,
    sampling: Sampling,
    count: int,
    push: tuple[Direction, float] | None = None,
    draw: Callable[[list[Step]], Markup] | None = None,
) -> list[Step]:
    """Written on from the token that predicts, and remembered under `name`."""
    model = page.model
    source = read(page)
    arguments = source, count, sampling, page.edits, SEED(page), begun(page)

    def write() -> list[Step]:
        edits = [push[0].push(push[1])] if push else []
        patches = fitted(edits, page.config, len(source), len(source))
        steps = generation.Writing(model, *arguments, patches)
        return streamed(steps, draw or partial(coloured, model))

    return layout.remembered(name, passes.identity((model, *arguments, push)), write)
