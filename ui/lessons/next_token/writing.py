"""The tabs in which the model writes on, a token at a time."""

from dataclasses import replace

import streamlit as st

from engine.figures.markup import action, button, event, percent, row, tag, verbatim
from engine.run.generation import Step
from engine.run.sampling import Sampling
from ui.view import prompt
from ui.view.page import Page
from ui.view.shared import SEED
from ui.widgets import continuation, controls, offers
from ui.widgets.text import html, question, takeaway

from .odds import sampling_chosen
from .settings import BRANCH, COUNT, HIGH_HEAT, LOW_HEAT, MIDDLE_HEAT


def cannot_write(page: Page) -> bool:
    if not page.can.write:
        offers.not_here(page, "This model can't continue a text.", "tiny")
    return not page.can.write


def continued(page: Page, name: str, chosen: Sampling, count: int) -> list[Step]:
    return continuation.continued(page, name, chosen, continuation.fitting(page, count))


def write(page: Page) -> None:
    if cannot_write(page):
        return
    question(
        "How does one guess become a whole text?",
        "Draw a token, add it, and guess again. Under each is the chance that the model gave it, "
        "before [[temperature]]. Click one to go back and take another road. The [[seed]] sets the "
        "dice.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        controls.slider(page, COUNT)
    with right:
        controls.number(page, SEED)
    with st.container():
        written = continued(page, "continuation", sampling_chosen(page), COUNT(page))
    ids = [step.id for step in written]
    at = min(BRANCH(page), len(written) - 1)
    html(
        continuation.coloured(
            page.model, written, [event({BRANCH: n}) for n in range(len(ids))], at
        )
    )
    if at >= 0:
        rivals = [
            button(
                tag("bdi", f"{page.answer(id_)} {percent(chance)}"),
                prompt.accepting(page, [*ids[:at], id_]),
            )
            for id_, chance in written[at].rivals
        ]
        html(row("Take another road here:", *rivals))
    html(
        row(
            button(
                f"Add it all to the {'output' if page.can.read_source else 'prompt'}",
                prompt.accepting(page, ids),
            ),
            button(
                "Write another",
                action("next_seed"),
            ),
        )
    )
    takeaway(
        "Its boldest choice was a token with a chance of {}.",
        percent(min(step.probability for step in written)),
    )


def temperatures(page: Page) -> None:
    if cannot_write(page):
        return
    question(
        "What does temperature do to the writing?",
        "The same prompt and the same dice, at three [[temperatures]]. Under each token is the "
        "chance that the model gave it, before temperature.",
    )
    chosen, tops = sampling_chosen(page), []
    heats, columns = (LOW_HEAT, MIDDLE_HEAT, HIGH_HEAT), st.columns(3)
    for column, setting in zip(columns, heats, strict=True):
        with column:
            controls.slider(page, setting)
    for column, setting in zip(columns, heats, strict=True):
        heat = setting(page)
        with column:
            with st.container():
                written = continued(page, setting.name, replace(chosen, temperature=heat), 20)
            html(verbatim(tag("b", "".join(written))), continuation.coloured(page.model, written))
        top = sum(step.id == step.rivals[0][0] for step in written)
        tops.append(f"{top} of {len(written)} times at temperature {heat:g}")
    takeaway("It took its own top guess {}.", ", ".join(tops))
