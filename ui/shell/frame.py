"""Showing a page: the header, the model and the prompt, and under them the lesson."""

from typing import Any

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.errors import EmptyPromptError
from engine.figures.markup import action, button, event, joined, row

from .. import assets
from ..host import bridge, delivery
from ..server import crowd, library, passes, startup, turns
from ..server.passes import BusyError
from ..stages import STAGES
from ..view import changes, prompt, state, url
from ..view.page import Page
from ..widgets import layout
from ..widgets.text import html, notice
from . import (
    embed,
    events,
    frame_parts,
    header,
    memory,
    model_choice,
    presenting,
    sharing,
    talk_editor,
)
from .prompt_check import check_prompt

HEARTBEAT_SECONDS = 15  # a run isn't abandoned while its owner has any page open
RETRY_SECONDS = 3
DIALOGS = {
    "share": ("Share this view", sharing.dialog),
    "talks": ("Talks", talk_editor.dialog),
    "model": ("Open another model", model_choice.dialog),
}


def _prompt_parts(page: Page) -> tuple[dict[str, Markup | None], InputError | None]:
    if page.lesson.needs == "nothing":
        return {}, None
    tokens: Markup | None
    try:
        check_prompt(page)
        tokens, problem = frame_parts.tokens(page), None
    except InputError as error:
        tokens, problem = frame_parts.undo(page), error.with_traceback(None)
    if page.lesson.name == "overview":  # its picture has the tokens, and its header the rest
        tokens = None
    parts = {"picker": model_choice.picker(page), "examples": frame_parts.examples(page)}
    return {**parts, "tokens": tokens, "edits": frame_parts.edits(page)}, problem


def _mirrored() -> dict[str, Any]:
    """What the browser keeps up to date, and what it has to fetch or ask again for."""
    view = state.view()
    if (link := changes.link()) != view.published:  # a hosting service's frame follows these
        st.query_params.from_dict(link)
        view.published = link
    return {
        "run": view.runs,
        "page": view.page,
        "query": url.query(link),
        "shared": url.query(changes.link(everywhere_only=True)),
        "memory": memory.written(),
        "files": [
            (n, name, bridge.serve_file(name, data)) for n, (name, data) in view.files.items()
        ],
        "again": view.again,
    }


def _draw_frame(page: Page, parts: dict[str, Markup | None], talk_stamp: int) -> dict[str, Any]:
    view = state.view()
    if view.is_embed:  # what is switched off must still be said
        parts = {"edits": parts.get("edits")}
    else:
        parts = {**header.parts(page), "scene": presenting.scene_bar(page), **parts}
    if view.dialog in DIALOGS:
        title, body = DIALOGS[view.dialog]
        parts["dialog"] = frame_parts.dialog(title, body())
    else:
        parts["refusal"] = frame_parts.refusal()
    mirrored = _mirrored()
    spec = {
        "kind": "frame",
        "parts": parts,
        "dialog": view.dialog if view.dialog in DIALOGS else "",
        "text": None if page.lesson.needs == "nothing" or view.is_embed else page.text,
        "presenting": page.presenting,
        "only": view.is_embed,
        "handled": view.handled,
        "typing_pause": crowd.typing_pause(),
        **talk_editor.for_the_browser(page.visitor, talk_stamp),
    }
    bridge.mount(bridge.FRAME, spec | mirrored)
    return mirrored


def _explain(error: InputError, page: Page) -> None:
    notice(str(error))
    if isinstance(error, EmptyPromptError):
        html(row("Try:", *(button(it, action("example", it)) for it in prompt.examples(page))))
    elif isinstance(error, BusyError):
        state.again_in(RETRY_SECONDS)
        html(button("Try again", event(), primary=True))


def _notices(page: Page, has_trace: bool) -> None:
    for message in state.view().notices:
        notice(message)
    hints = list(frame_parts.hints(page)) if has_trace else []
    private = None if page.lesson.needs == "nothing" else frame_parts.left_out_of_the_link()
    if shown := joined([*model_choice.download_notices(page), private, *hints]):
        html(shown)


def show(name: str) -> None:
    with turns.taken():
        passes.stop_if_superseded()
        _show(name)


def _show(name: str) -> None:
    """Bad input ends in a message, never a traceback."""
    st.set_page_config(
        f"{STAGES[name].label} · Glassformer", str(assets.FOLDER / "logo.svg"), layout="wide"
    )
    try:
        startup.start()
    except InputError as error:  # one of the operator's settings is wrong
        st.error(str(error))
        return
    crowd.note_visit()
    bridge.serve_lingering_files()
    view, inbox = events.catch_up(name)
    if view.visitor and view.page != name:
        st.switch_page(STAGES[view.page].script, query_params=changes.link())
    link, notices, body = st.container(key="link"), st.container(key="notices"), st.container()
    if not view.visitor:
        with link:
            bridge.mount(bridge.FRAME, {"kind": "hello", "run": view.runs})
        body.html(delivery.WELCOME)
        return
    with notices:
        try:
            page = model_choice.open_page(name)
            parts, problem = _prompt_parts(page)
        except BusyError as error:
            page, parts, problem = model_choice.bare_page(name), {}, error.with_traceback(None)
    with link:
        mirrored = _draw_frame(page, parts, inbox.talk_stamp)
    with body:
        try:
            if not problem:
                layout.sections(page)
                if way_on := header.way_on(page):
                    html(way_on)
        except InputError as error:
            problem = error.with_traceback(None)
        if problem:
            _explain(problem, page)
        if view.is_embed:
            html(embed.foot(page))
    with notices:
        _notices(page, not problem and page.lesson.has_trace)
    if page.visitor.is_training:
        state.again_in(HEARTBEAT_SECONDS)
    if (now := _mirrored()) != mirrored:
        with link:
            bridge.mount("end", {"kind": "end", **now})
    library.tidy()
    presenting.prepare_next_scene()
    for work in page.afterwards:
        work()
