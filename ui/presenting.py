"""Moving through a talk."""

from contextlib import suppress

from markupsafe import Markup

from engine import InputError, Model
from engine.checkpoints.catalogue import BUNDLED

from . import library, passes, state, talks, url, visitors
from .markup import button, event, tag
from .settings import limits
from .talks import Talk


def find(name: str | None) -> Talk | None:
    if name in talks.SHIPPED:
        return talks.shipped(name)
    visitor = visitors.current()
    talk = visitor.talk if visitor and name == talks.OWN_TALK else None
    return talk if talk and talk.scenes else None


def _place() -> tuple[Talk, int] | None:
    talk = find(state.get("talk"))
    return (talk, state.integer("scene", 1, len(talk.scenes), 1)) if talk else None


def go(name: str, number: int) -> None:
    """Replace the view with a scene's. Scenes count from 1."""
    if (talk := find(name)) and 1 <= number <= len(talk.scenes):
        scene, present = talk.scenes[number - 1], state.get("present")
        state.view().values.clear()
        state.act({**scene.values, "talk": name, "scene": number, "present": present}, scene.page)


def on_action(action: str) -> None:
    if action in ("next", "previous") and (place := _place()):
        go(state.text("talk"), place[1] + (1 if action == "next" else -1))
    elif action.startswith("talk:"):
        go(action.removeprefix("talk:"), 1)
    else:
        actions = state.view().actions
        actions[:] = [*actions[-9:], action]


def scene_bar() -> Markup | None:
    if not (place := _place()):
        name = state.get("talk")
        if name is not None and (name != talks.OWN_TALK or state.view().visitor):
            state.notify(
                f"There is no talk {url.quoted(name)} in this browser. Open its file in Talks."
            )
            state.put({"talk": None, "scene": None})
        return None
    talk, number = place
    scene = talk.scenes[number - 1]
    return tag(
        "div",
        tag("strong", scene.title),
        f"{number} of {len(talk.scenes)}",
        button("← Back", event(action="previous"), disabled=number == 1),
        button("Next →", event(action="next"), True, disabled=number == len(talk.scenes)),
        button("End", event({"talk": None, "scene": None, "present": None})),
        tag("p", scene.notes) if scene.notes else None,
        class_="gf-scene",
    )


def prepare_next_scene() -> None:
    if not (place := _place()) or place[1] == len(place[0].scenes):
        return
    values = place[0].scenes[place[1]].values
    name = values.get("model") or library.default_name()
    with suppress(InputError):  # the scene itself will say what is wrong
        # Loading a second large model now could push out the one on screen.
        if "text" in values and (name in BUNDLED or library.is_open(name)):
            model = library.open_model(name)
            edits, _ = url.read_edits(values.get("off", ""), model.config)
            ids = model.encode(values["text"], limits().prompt_tokens)
            passes.compute_ahead(Model.trace, model, ids, edits)
