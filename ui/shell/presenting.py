"""Moving through a talk."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import parse_qsl

from markupsafe import Markup

from engine import InputError
from engine.checkpoints.catalogue import BUNDLED
from engine.figures.markup import action, button, event, tag

from ..server import library, stock, talks, traces, visitors
from ..server.limits import MB, prompt_tokens
from ..server.talks import Scene, Talk
from ..stages import STAGES
from ..view import changes, lesson, state, url
from ..view.page import Page
from ..view.settings import PRIVATE
from ..view.shared import (
    ANY_MODEL,
    HEAD,
    IDS,
    LAYER,
    OFF,
    PRESENT,
    SCENE,
    SEED,
    TAB,
    TALK,
    TEMPERATURE,
    TEXT,
    TOP_K,
    TOP_P,
)
from ..view.state import EVERY_PAGE
from ..widgets import layout
from . import model_choice

KEPT = {"model": ANY_MODEL, "text": [TEXT, IDS]}
MOST_AHEAD = 50 * MB  # a larger trace has to wait for room


def find(name: str | None) -> Talk | None:
    if name in talks.SHIPPED:
        return talks.shipped(name)
    own = visitors.named(state.view().visitor).talk.now
    return own if name == talks.OWN_TALK and own.scenes else None


def _place() -> tuple[Talk, int] | None:
    values = state.view().of(EVERY_PAGE)
    if not (talk := find(values.get(TALK.name))):
        return None
    asked = url.number_in(values.get(SCENE.name)) or 1
    number = round(min(max(asked, 1), len(talk.scenes)))
    values[SCENE.name] = str(number)
    return talk, number


def values_of(scene: Scene, now: Mapping[str, str]) -> dict[str, str]:
    """Its own, with what it keeps of the view before it."""
    kept = {it.name: now[it.name] for name in scene.keep for it in KEPT[name] if it.name in now}
    return kept | scene.values


def go(name: str, number: int) -> None:
    """Replace the view with a scene's. Scenes count from 1."""
    view = state.view()
    if (talk := find(name)) and 1 <= number <= len(talk.scenes):
        if not _place():  # their own sentence can be had back afterwards
            changes.remember_prompt(*ANY_MODEL, OFF, LAYER, HEAD, TEMPERATURE, TOP_K, TOP_P, SEED)
            view.before_talk = {name: dict(view.of(name)) for name in view.values.keys() & STAGES}
            for page in view.before_talk:
                declared = lesson.named(page).declared.values()
                changes.apply(page, {it: None for it in declared if it.waits_out_talks})
        scene, present = talk.scenes[number - 1], view.of(EVERY_PAGE).get(PRESENT.name)
        private = view.private if "text" in scene.keep else None
        changes.open_link(scene.page, values_of(scene, view.of(EVERY_PAGE)))
        view.private = private
        changes.apply(scene.page, {TALK: name, SCENE: number, PRESENT: present})
        view.dialog = ""


def open_bare_link() -> None:
    """A link that names a talk or a scene, and no page or view, means that scene."""
    view = state.view()
    is_bare = view.page == "overview" and view.first_link.keys() <= {*talks.PRESENTING}
    if view.from_link and is_bare and (place := _place()):
        go(view.of(EVERY_PAGE)[TALK.name], place[1])


def _end(_: str) -> None:
    """The scene stays on screen, and every page gets back what the visitor had set on it."""
    view = state.view()
    if view.before_talk is not None:
        for name in view.values.keys() & STAGES:
            scene, own = view.of(name), view.before_talk.get(name, {})
            if name == view.page:
                own = scene | {n: value for n, value in own.items() if n != TAB.name}
            private = {
                n: v for n, v in scene.items() if lesson.named(name).declared[n].scope is PRIVATE
            }
            view.values[name] = own | private
    view.before_talk = None
    changes.apply(view.page, {TALK: None, SCENE: None, PRESENT: None})


def revisit(query: str) -> None:
    """During a talk, Back and Forward go to the scene that the page last showed."""
    earlier = dict(parse_qsl(query))
    if _place() and TALK.name in earlier:
        _start(f"{earlier[TALK.name]}:{earlier.get(SCENE.name, '')}")
    elif _place():
        _end("")


def _opening(page: Page) -> Callable[[], None] | None:
    """None after a refusal, which must not hold the speaker on this scene."""
    opening = page.lesson.opening
    return opening(page) if opening and not state.view().cannot_start else None


def _move(by: int) -> None:
    view = state.view()
    if place := _place():
        view.cannot_start = False
        go(view.of(EVERY_PAGE)[TALK.name], place[1] + by)


def _next(_: str) -> None:
    """A scene that is still empty is started first."""
    view = state.view()
    if (place := _place()) and place[0].scenes[place[1] - 1].page == view.page:
        needs_starting = lesson.named(view.page).opening is not None
        if needs_starting and (start := _opening(model_choice.open_page(view.page))):
            try:
                start()
            except InputError:
                view.cannot_start = True
                raise
            return
    _move(1)


def _click(direction: str) -> None:
    """The browser steps through beats by itself, but can't while a scene is on its way."""
    by, within = -1 if direction == "back" else 1, lesson.named(state.view().page).step_within
    if within and within(model_choice.open_page(state.view().page), by):
        return
    if by > 0:
        _next("")
    else:
        _move(-1)


def _start(name_and_scene: str) -> None:
    name, _, number = name_and_scene.partition(":")
    state.view().cannot_start = False
    go(name, int(number[:4]) if number.isdecimal() else 1)


ACTIONS: dict[str, Callable[[str], None]] = {
    "talk": _start,
    "end_talk": _end,
    "next": _next,
    "clicker": _click,
    "previous": lambda _: _move(-1),
}


def scene_bar(page: Page) -> Markup | None:
    if not (place := _place()):
        if (name := TALK.raw(page)) is not None:
            if state.view().from_link:
                state.notify(
                    f"There is no talk {url.quoted(name)} in this browser. Open its file in Talks."
                )
            page.set({TALK: None, SCENE: None})
        return None
    talk, number = place
    scene = talk.scenes[number - 1]
    starts = scene.page == page.lesson.name and _opening(page) is not None
    is_last = number == len(talk.scenes)
    return tag(
        "div",
        tag("strong", scene.title),
        f"{number} of {len(talk.scenes)}",
        button("← Back", action("previous"), disabled=number == 1),
        button(
            "Start it →" if starts else "Next →",
            action("next"),
            True,
            disabled=is_last and not starts,
        ),
        layout.back_to_hero() if page.presenting and TAB.raw(page) else None,
        button("Stop presenting", event({PRESENT: None})) if page.presenting else None,
        button("End", action("end_talk")),
        tag("p", scene.notes) if scene.notes else None,
        class_="gf-scene",
    )


def prepare_next_scene() -> None:
    if not (place := _place()) or place[1] == len(place[0].scenes):
        return
    values = place[0].scenes[place[1]].values
    name = values.get("model") or stock.default_name()
    with suppress(InputError):  # the scene itself will say what is wrong
        # Loading a second large model now could push out the one on screen.
        if "text" in values and (name in BUNDLED or library.is_open(name)):
            model = library.open_model(name)
            edits, _ = url.read_edits(values.get("off", ""), model.config)
            bos = values.get("bos") == "1" and model.bos_id is not None
            ids = model.encode(values["text"], prompt_tokens(model), bos=bos)
            if model.trace_size(len(ids)) < MOST_AHEAD:
                traces.trace_ahead(model, ids, edits)
