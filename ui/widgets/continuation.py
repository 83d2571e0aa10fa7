"""A continuation that appears token by token, coloured by probability."""

from collections.abc import Iterator, Sequence

import streamlit as st
from markupsafe import Markup

from engine import Model
from engine.figures.markup import Event, chips, percent
from engine.run.generation import Step

from ..server import passes
from .text import html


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


def streamed(model: Model, steps: Iterator[Step]) -> list[Step]:
    """Show each token as it comes."""
    place, written = st.empty(), []
    for step in passes.stream(steps):
        written.append(step)
        with place:
            html(coloured(model, written))
    place.empty()
    return written
