"""What every page has around it: the pipeline strip, the model, the prompt and its tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import streamlit as st
from markupsafe import Markup

from engine import InputError, Model
from engine.errors import EmptyPromptError

from . import assets, bridge, frame_parts, model_choice, presenting, startup, state, url, visitors
from .components import dialogs
from .components.text import html, notice
from .markup import button, event, row, tag
from .page import Page
from .passes import BusyError
from .settings import limits
from .stages import STAGES

Needs = Literal["trace", "words", "steps", "text", "visitor"]


def _read_prompt(model: Model, needs: Needs) -> Page:
    text = state.text("text", frame_parts.examples(model)[0])
    state.put({"text": text})
    edits, problems = url.read_edits(state.text("off"), model.config)
    for problem in problems:
        state.notify(problem)
    if problems:
        state.put({"off": url.write_edits(edits)})
    written = None
    if model.objective == "translate" and needs == "steps":
        written = url.read_ids(state.text("written"), model.config.vocab_size) or []
    return Page(model, text, [], edits, written, about_words=needs == "words")


def _tokenize(page: Page, needs: Needs) -> None:
    model = page.model
    if needs == "text":
        if len(page.text) > (most := limits().tokenizer_characters):
            raise InputError(
                f"That is {len(page.text):,} characters, and this page takes {most:,}. "
                "Please shorten it."
            )
        if not page.text:
            raise EmptyPromptError
        return
    exact = url.read_ids(state.text("ids"), model.config.vocab_size)
    spells_text = exact is not None and model.tokenizer.decode(exact) == page.text
    page.ids = model.encode(exact if exact and spells_text else page.text, limits().prompt_tokens)


def _draw(stage: str, parts: dict[str, Markup | None], text: str | None, who: bool = False) -> None:
    view = state.view()
    spec = {
        "kind": "frame",
        "parts": {"top": frame_parts.top(stage), "scene": presenting.scene_bar(), **parts},
        "text": text,
        "shared": url.query(url.fitting({n: v for n, v in view.values.items() if n in url.SHARED})),
        "presenting": state.flag("present"),
        "client": view.client,
        "handled": view.handled,
        "wants_visitor": who,
    }
    bridge.mount("frame", spec, lambda: bridge.receive("frame", presenting.on_action))


def _explain(error: InputError, page: Page | None) -> None:
    notice(str(error))
    if page and isinstance(error, EmptyPromptError):
        examples = frame_parts.examples(page.model)
        html(row("Try:", *(button(text, event({"text": text})) for text in examples)))
    elif page and page.edits:
        html(button("Switch everything back on", event({"off": None}), primary=True))
    elif isinstance(error, BusyError):
        html(button("Try again", event(), primary=True))


def _fill_notices(page: Page | None, missing: str | None) -> None:
    if missing:
        model_choice.download_panel(missing)
    for message in state.view().notices:
        notice(message)
    if len(url.fitting(state.view().values)) < len(state.view().values):
        html(
            tag(
                "p",
                "This text is too long for a link, so a reload won't keep it.",
                class_="gf-quiet",
            )
        )
    if page and page.ids:
        for hint in frame_parts.hints(page):
            html(hint)


@st.fragment(run_every=15)
def _keep_training() -> None:
    """A run isn't abandoned while its owner has any page open."""
    visitors.current()


@contextmanager
def open_page(stage: str, needs: Needs = "trace") -> Iterator[Page]:
    """Draw the frame, and give the page its data. Bad input ends in a message, not a traceback.

    `needs` is "trace", "words" (a trace, with a word chosen at first), "steps" (a trace, with a
    translator going word by word), "text" (the prompt, however long), or "visitor" (no prompt,
    but the visitor's own work).
    """
    st.set_page_config(
        f"{STAGES[stage].label} · Glassformer", str(assets.FOLDER / "logo.svg"), layout="wide"
    )
    state.arrive(stage)
    frame, notices, body = st.container(), st.container(key="notices"), st.container()
    page, missing, problem, parts = None, None, None, {}
    is_own = visitors.OWN_MODEL in (state.get("model"), state.get("talk"))
    if (is_own or needs == "visitor") and not state.view().visitor:
        with frame:
            _draw(stage, {}, None, who=True)
        st.stop()
    try:
        startup.start()
        with notices:
            model, missing = model_choice.resolve(own_pages=needs == "visitor")
        page = Page(model, "", [], frozenset())
        if needs != "visitor":
            page = _read_prompt(model, needs)
            parts = frame_parts.prompt_row(page)
            _tokenize(page, needs)
            parts["tokens"] = frame_parts.tokens(page)
    except InputError as error:
        problem = error.with_traceback(None)
    with frame:
        _draw(stage, parts, page.text if page and needs != "visitor" else None)
    state.publish()

    def finish() -> None:
        state.publish()
        with notices:
            _fill_notices(None if problem else page, missing)
        dialogs.open_requested(stage)

    with body:
        if problem or not page:
            _explain(problem or InputError(), page)
            finish()
            st.stop()
        try:
            yield page
        except InputError as error:
            _explain(error, page)
        finally:
            page.let_go()
    finish()
    if visitors.has_unfinished_job():
        _keep_training()
    presenting.prepare_next_scene()
