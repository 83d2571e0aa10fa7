"""The one way that a moving picture gets on screen."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from engine.figures.base import Table
from engine.figures.film.frame import TALL, WIDE, Screen
from engine.figures.film.reel import Beat, reel

from ..host import bridge
from ..server import crowd, passes
from ..view import state
from ..view.page import Page
from ..view.settings import Choice, Setting
from ..view.shared import TALK
from . import chart, layout

PAUSE_SECONDS, BUSY_SECONDS = 0.7, 5
# A window's width. Between them, its margins decide which side of player.js's NARROWEST_WIDE it is.
SURELY_TALL, SURELY_WIDE = 720, 900
UNDER_A_HEADLINE = 276  # the height of a wide picture that shares the first screen


def show(
    key: str,
    name: str,
    chapters: Sequence[tuple[str, int]],
    setting: Setting[int] | Setting[str],
    values: Sequence[str | None],
    beat: int,
    table: Callable[[], Table],
    **more: object,
) -> None:
    """`values` has the setting's value for each beat, from beat 0, which is the poster's."""
    chart.answer_export(key, table)
    spec = {"name": name, "chapters": chapters, "setting": setting.name, "values": values}
    bridge.mount(f"film-{key}", {"kind": "film", "key": key, "beat": beat, **spec, **more})


def screens_in_use() -> tuple[Screen, ...]:
    """For a film as wide as the page."""
    width = bridge.window_width()
    return (TALL,) if 0 < width < SURELY_TALL else (WIDE,) if width > SURELY_WIDE else (WIDE, TALL)


def has_paused(subject: object) -> bool:
    """Has the visitor left this alone for a moment? If not, the page will be run again.

    Beats that nobody has asked for yet wait for that, so that they never hold up a click.
    In a crowd there is always somebody's click to hold up.
    """
    if state.view().is_saving:
        return True
    if crowd.is_large():
        return False
    moment = subject, state.view().handled
    has_stayed = st.session_state.get("film_waited") == moment
    if has_stayed and passes.queue().idle:
        return True
    st.session_state["film_waited"] = moment
    state.again_in(BUSY_SECONDS if has_stayed else PAUSE_SECONDS)
    return False


def steps(
    page: Page,
    key: str,
    setting: Choice,
    beats: Mapping[str, Beat],
    made_from: Sequence[object],
    table: Callable[[], Table],
    height: int = UNDER_A_HEADLINE,
    is_stepped: bool = False,
) -> None:
    """A beat for each of the setting's options. One that has no label comes before Play.

    It is drawn again only when the trace, the layer, the token or `made_from` has changed.
    If it `is_stepped`, a talk's clicker goes through its beats: see `step_within`.
    """
    labels, screens = setting.offered(page), [WIDE._replace(height=height), TALL]
    played = [name for name in labels if labels[name]]
    poster = [name for name in labels if not labels[name]]

    def drawn(names: list[str]) -> str:
        return reel([beats[name] for name in names], screens).decode()

    inputs = passes.identity((key, page.trace, page.layer, page.token, *made_from))
    values: list[str | None] = [None, *played]
    beat = values.index(setting(page)) if setting(page) in played else 0
    chapters = [(labels[name], 1) for name in played]
    reels = layout.remembered("film", inputs, lambda: {"poster": drawn(poster)} if poster else {})
    if "reel" not in reels and (beat or has_paused(inputs)):
        reels["reel"] = drawn(played)
    more: dict[str, object] = {"leads": bool(poster), "stretch": None, **reels}
    if is_stepped and TALK(page):
        more["stretch"] = int(not poster), len(played)
    show(key, setting.label, chapters, setting, values, beat, table, **more)


def step_within(page: Page, setting: Choice, by: int) -> bool:
    """For a lesson's own, when the browser hasn't taken the step by itself."""
    names = [*setting.offered(page)]
    if is_within := 0 <= (wanted := names.index(setting(page)) + by) < len(names):
        page.set({setting: names[wanted]})
    return is_within
