"""The Talks dialog: start a talk, or build your own from views."""

from collections.abc import Callable

import streamlit as st

from engine import InputError
from engine.training.text_files import check_size

from .. import presenting, state, talks, visitors
from ..markup import fill
from ..stages import STAGES
from ..talks import Scene, Talk
from ..visitors import Visitor
from .text import aside, html, notice


def _start(name: str, number: int = 1) -> None:
    presenting.go(name, number)
    st.rerun()


def _change(visitor: Visitor, change: Callable[[Talk], Talk]) -> None:
    try:
        changed = change(visitor.talk or Talk("My talk"))
        before, after = visitor.talk.nbytes if visitor.talk else 0, changed.nbytes
        if after > before:
            check_size(after, "That talk", talks.MOST_BYTES)
            visitors.require_room(after, before)
        visitor.talk = changed
    except InputError as error:
        st.session_state["talk_problem"] = str(error)


def _add_view(visitor: Visitor, stage: str) -> None:
    form = st.session_state
    left_out = (*talks.NOT_IN_SCENES, *([] if form.get("scene_shows_tab") else ["tab"]))
    view = {name: value for name, value in state.view().values.items() if name not in left_out}
    scene = Scene(form["scene_title"] or STAGES[stage].label, stage, form["scene_notes"], {**view})
    _change(visitor, lambda talk: talk.with_scenes([*talk.scenes, scene]))


def _move(visitor: Visitor, at: int, to: int | None) -> None:
    def moved(talk: Talk) -> Talk:
        scenes = list(talk.scenes)
        taken, scenes[at : at + 1] = scenes[at : at + 1], []
        if to is not None:
            scenes[to:to] = taken
        return talk.with_scenes(scenes)

    _change(visitor, moved)


def _append(visitor: Visitor, other: Callable[[], Talk]) -> None:
    """Scenes are added after those already there, so that no work is overwritten."""

    def both(talk: Talk) -> Talk:
        added = other()
        return talk.with_scenes([*talk.scenes, *added.scenes]) if talk.scenes else added

    _change(visitor, both)


def _upload(visitor: Visitor) -> None:
    if file := st.session_state["talk_file"]:
        _append(visitor, lambda: talks.read(file.getvalue(), file.name))


def _scenes(visitor: Visitor, talk: Talk) -> None:
    for at, scene in enumerate(talk.scenes):
        with st.container(horizontal=True, vertical_alignment="center"):
            html(
                fill(
                    "<b>{}.</b> {} <small>({})</small>",
                    at + 1,
                    scene.title,
                    STAGES[scene.page].label,
                )
            )
            if st.button("Show", f"show{at}"):
                _start(talks.OWN_TALK, at + 1)
            last = at == len(talk.scenes) - 1
            st.button("Up", f"up{at}", on_click=_move, args=(visitor, at, at - 1), disabled=not at)
            st.button(
                "Down", f"down{at}", on_click=_move, args=(visitor, at, at + 1), disabled=last
            )
            st.button("Remove", f"remove{at}", on_click=_move, args=(visitor, at, None))
    with st.container(horizontal=True):
        if st.button("Start my talk", type="primary"):
            _start(talks.OWN_TALK)
        st.download_button("Download talk", talks.write(talk), "talk.toml", on_click="ignore")
        if st.button("Remove all scenes"):
            visitor.talk = None
            st.rerun(scope="fragment")


@st.dialog("Talks", width="large", on_dismiss="rerun")
def talk_editor(stage: str) -> None:
    visitor = visitors.current()
    assert visitor  # the click that opened this said who they are
    for name in talks.SHIPPED:
        talk = talks.shipped(name)
        with st.container(horizontal=True, vertical_alignment="center"):
            html(fill("<b>{}</b>, {} scenes", talk.title, len(talk.scenes)))
            if st.button(f"Start the {name}"):
                _start(name)
            st.button("Copy into mine", name, on_click=_append, args=(visitor, lambda t=talk: t))
    aside("Arrow keys, Page Up and Page Down move between scenes. “Present” fills the screen.")
    html(fill("<h2>Your talk</h2>"))
    with st.form("add_scene", clear_on_submit=True):
        st.text_input("Scene title", key="scene_title")
        st.text_input("Notes", key="scene_notes")
        if state.get("tab"):
            st.checkbox("Show the open experiment, not the main figure", True, "scene_shows_tab")
        st.form_submit_button("Add the current view", on_click=_add_view, args=(visitor, stage))
    if problem := st.session_state.pop("talk_problem", None):
        notice(problem)
    if visitor.talk and visitor.talk.scenes:
        _scenes(visitor, visitor.talk)
    st.file_uploader(
        "Add the scenes of a talk file",
        key="talk_file",
        on_change=_upload,
        args=(visitor,),
        max_upload_size=1,
    )
