"""The Talks dialog: start a talk, or build your own from views."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from markupsafe import Markup

from engine import InputError
from engine.checkpoints import catalogue
from engine.figures.markup import action, button, counted, joined, quiet, row, tag
from engine.training.text_files import check_size

from ..host.uploads import files_in
from ..server import stock, talks, visitors
from ..server.limits import limits
from ..server.own_talk import EMPTY, OwnTalk
from ..server.talks import Scene, Talk
from ..server.visitors import Visitor
from ..stages import STAGES
from ..view import changes, state
from ..view.shared import MODEL, OWN_MODEL, TAB
from . import saving
from .sharing import private_choice


def fields(form: str) -> dict[str, str]:
    return msgspec.json.decode(form, type=dict[str, str])


def _own() -> OwnTalk:
    return visitors.named(state.view().visitor).talk


def _change(changed: Talk) -> None:
    own = _own()
    if changed.nbytes > own.now.nbytes:
        check_size(changed.nbytes, "That talk", talks.MOST_BYTES)
        visitors.require_room(changed.nbytes, own.now.nbytes)
    own.change(changed)


def restore(visitor: Visitor, written: str) -> None:
    """A public server forgets, so there the browser's copy is the one that counts."""
    if written and limits().public:
        with suppress(InputError):
            if (talk := talks.read(written.encode(), "Your talk")) != visitor.talk.now:
                _change(talk)


def for_the_browser(visitor: Visitor, held: int) -> dict[str, object]:
    """The talk, if the browser should keep it and doesn't hold this version."""
    talk = visitor.talk.now
    if not limits().public or held == talk.stamp:
        return {}
    return {"talk": talks.write(talk).decode() if talk.scenes else "", "talk_stamp": talk.stamp}


def _add_view(form: str) -> None:
    view, given, talk = state.view(), fields(form), _own().now
    left_out = (*talks.NOT_IN_SCENES, *([] if given.get("shows_tab") else [TAB.name]))
    values = {n: v for n, v in changes.shareable(view.shares_private).items() if n not in left_out}
    title = given.get("title") or STAGES[view.page].label
    _change(
        talk.with_scenes(
            [*talk.scenes, Scene(title, view.page, given.get("notes", ""), {**values})]
        )
    )


def _mark(scene: Scene) -> int:
    return zlib.crc32(repr(scene).encode())


def _move(place: str, by: int | None) -> None:
    """Scenes are known by their content, as an earlier click may have moved them."""
    talk, (was_at, mark) = _own().now, msgspec.json.decode(place, type=tuple[int, int])
    scenes = list(talk.scenes)
    if alike := [at for at, scene in enumerate(scenes) if _mark(scene) == mark]:
        at = min(alike, key=lambda at: abs(at - was_at))
        taken = scenes.pop(at)
        if by is not None:
            scenes.insert(max(0, at + by), taken)
        _change(talk.with_scenes(scenes))


def _append(added: Talk) -> None:
    """Scenes are added after those already there, so that no work is overwritten."""
    talk = _own().now
    _change(added if talk == EMPTY else talk.with_scenes([*talk.scenes, *added.scenes]))


def _copy(name: str) -> None:
    if talk := talks.shipped(name) if name in talks.SHIPPED else _own().others().get(name):
        _append(talk)


def _upload(sent: str) -> None:
    file = files_in(sent, talks.MOST_BYTES)[0]
    _append(talks.read(file.data, file.name))


def _retitle(title: str) -> None:
    _change(Talk(title.strip() or EMPTY.title, _own().now.scenes))


ACTIONS: dict[str, Callable[[str], None]] = {
    "add_scene": _add_view,
    "scene_up": lambda place: _move(place, -1),
    "scene_down": lambda place: _move(place, 1),
    "remove_scene": lambda place: _move(place, None),
    "remove_scenes": lambda _: _change(EMPTY),
    "undo_talk": lambda _: _change(_own().before or _own().now),
    "copy_talk": _copy,
    "delete_talk": lambda name: _own().delete_other(name),
    "upload_talk": _upload,
    "title_talk": _retitle,
    "download_talk": lambda _: state.send_file("talk.toml", talks.write(_own().now)),
}


def _listed(name: object, *buttons: Markup) -> Markup:
    return tag("div", tag("span", name), *buttons, class_="gf-row gf-listed")


def _summary(talk: Talk) -> Markup:
    return joined([tag("b", talk.title), f", {counted(len(talk.scenes), 'scene')}"])


def _still_needs(name: str) -> str:
    """A speaker should learn this before the network is gone, and not in the middle of a talk."""
    missing = [model for model in talks.models_for(name) if not stock.is_ready(model)]
    return f". Not yet downloaded: {', '.join(map(catalogue.title, missing))}" if missing else ""


def _ready_made(own: OwnTalk) -> Iterator[Markup]:
    for name in talks.SHIPPED:
        start = button(f"Start the {name}", action("talk", name))
        yield _listed(
            _summary(talks.shipped(name)) + _still_needs(name),
            start,
            saving.save_button(name, f"the {name}"),
            button("Copy into mine", action("copy_talk", name)),
        )
    yield quiet(
        "Arrow keys, Page Up and Page Down move between scenes. “Present” fills the screen. "
        "“Save offline” makes one HTML file that presents with no network and no Python."
    )
    for name, talk in own.others().items():
        yield _listed(
            _summary(talk) + ", kept on this computer",
            button("Copy into mine", action("copy_talk", name)),
            button("Delete", action("delete_talk", name), data_confirm="Really delete?"),
        )


def _box(label: str, **attributes: object) -> Markup:
    return tag("label", label, tag("input", autocomplete="off", **attributes), class_="gf-field")


def _form(talk: Talk) -> Markup:
    shows_tab = tag(
        "label",
        tag("input", type="checkbox", name="shows_tab", checked=True),
        " Show the open experiment, not the main figure",
    )
    is_full = len(talk.scenes) >= talks.MOST_SCENES
    return tag(
        "form",
        tag(
            "div", _box("Scene title", name="title"), _box("Notes", name="notes"), class_="gf-cards"
        ),
        shows_tab if TAB.name in changes.shareable() else None,
        private_choice("scene"),
        tag("p", tag("button", "Add the current view", class_="gf-button", disabled=is_full)),
        data_submit="add_scene",
    )


def _scenes(talk: Talk) -> Iterator[Markup]:
    for at, scene in enumerate(talk.scenes):
        place, is_last = f"[{at},{_mark(scene)}]", at == len(talk.scenes) - 1
        page = tag("small", f" ({STAGES[scene.page].label})")
        yield _listed(
            joined([tag("b", f"{at + 1}. "), scene.title, page]),
            button("Show", action("talk", f"{talks.OWN_TALK}:{at + 1}")),
            button("Up", action("scene_up", place), disabled=not at),
            button("Down", action("scene_down", place), disabled=is_last),
            button("Remove", action("remove_scene", place)),
        )
    with_own = [
        str(number)
        for number, scene in enumerate(talk.scenes, 1)
        if scene.values.get(MODEL.name) == OWN_MODEL
    ]
    if with_own:
        yield tag(
            "p",
            f"A talk file doesn't hold the model that you trained (scene {', '.join(with_own)}). "
            "Download its checkpoint on the training page too, and upload it where you present.",
            class_="gf-notice",
        )


def dialog() -> Markup:
    own = _own()
    talk, is_empty = own.now, not own.now.scenes
    where = "in this browser" if limits().public else "on this computer"
    return joined(
        [
            tag("div", *_ready_made(own), class_="gf-stack"),
            tag("h3", "Your talk"),
            _box("Title of your talk", name="talk", value=talk.title, data_change="title_talk"),
            _form(talk),
            tag("div", *_scenes(talk), class_="gf-stack"),
            row(
                None if is_empty else button("Start my talk", action("talk", talks.OWN_TALK), True),
                None if is_empty else button("Download talk", action("download_talk")),
                None if is_empty else saving.save_button(talks.OWN_TALK, "my talk"),
                None if is_empty else button("Remove all scenes", action("remove_scenes")),
                button("Undo", action("undo_talk")) if own.before else None,
            ),
            _box(
                "Add the scenes of a talk file",
                type="file",
                data_upload="upload_talk",
                data_most=talks.MOST_BYTES,
            ),
            quiet(f"Your talk is kept {where}."),
            saving.status(),
        ]
    )
