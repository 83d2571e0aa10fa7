"""Saving a talk from the Talks dialog: in the background, one talk at a time."""

import logging
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from markupsafe import Markup

from engine import InputError
from engine.figures.markup import action, button, counted, row, tag
from engine.memory import readable_size

from ..host.access import is_forwarded
from ..server.background import Task
from ..server.limits import limits
from ..server.talks import Talk
from ..view import changes, state
from . import offline, presenting

WATCH_SECONDS, UNSEEN_SECONDS = 0.6, 2  # with the dialog open, and closed
MOST_WAITING = 4
RUNS_WORTH = 5  # a talk may take as long as this many training runs
_worker = ThreadPoolExecutor(1, "saving")


def file_name(talk: Talk) -> str:
    return "-".join(re.findall(r"\w+", talk.title.lower()))[:60].strip("-") or "talk"


class _Saving:
    def __init__(self, talk: Talk, visitor: str, now: Mapping[str, str], note: str) -> None:
        self.talk, self.note, self.seen = talk, note, time.monotonic()
        self._allowed, forwarded = limits(), is_forwarded()

        def work(report: Callable[[float], None]) -> offline.Saved:
            began, most = time.monotonic(), RUNS_WORTH * self._allowed.training_seconds

            def within_limits(share: float) -> None:
                report(share)
                if self.is_abandoned:
                    raise InputError("It stopped by itself, because nobody was waiting for it.")
                if time.monotonic() - began > most:
                    raise InputError(
                        f"It took longer than this server's limit of {most:,} seconds. Save the "
                        "talk in parts, or with Glassformer on your own computer."
                    )

            return offline.save(talk, visitor, now, within_limits, forwarded)

        self.task = Task(None, work, _worker)

    @property
    def is_abandoned(self) -> bool:
        return time.monotonic() - self.seen > self._allowed.abandoned_seconds


_by_visitor: dict[str, _Saving] = {}  # not in the tab's view, so that a reload loses nothing
_lock = threading.Lock()


def _mine() -> _Saving | None:
    """Asking also says that somebody is still waiting."""
    with _lock:
        if saving := _by_visitor.get(state.view().visitor):
            saving.seen = time.monotonic()
        for name in [name for name, each in _by_visitor.items() if each.is_abandoned]:
            _by_visitor.pop(name).task.cancel()
    return saving


def _start(name: str) -> None:
    view, talk = state.view(), presenting.find(name)
    if not talk or ((saving := _mine()) and saving.talk == talk):  # or a double click
        return
    if saving:
        raise InputError("Another talk is being saved. Wait for that, or cancel it.")
    hides = changes.prompt_is_private() and any("text" in scene.keep for scene in talk.scenes)
    note = " Your prompt holds private text, so it was left out." if hides else ""
    with _lock:
        if sum(not each.task.future.done() for each in _by_visitor.values()) > MOST_WAITING:
            raise InputError("Too many visitors are saving talks. Try again in a minute.")
        _by_visitor[view.visitor] = _Saving(talk, view.visitor, changes.shareable(), note)
    view.saved = []


def _cancel(_: str) -> None:
    with _lock:
        if saving := _by_visitor.pop(state.view().visitor, None):
            saving.task.cancel()


ACTIONS: dict[str, Callable[[str], None]] = {"save_talk": _start, "cancel_saving": _cancel}


def _hand_over(saving: _Saving) -> None:
    view = state.view()
    if error := saving.task.future.exception():
        why = str(error)
        if not isinstance(error, InputError):
            logging.getLogger(__name__).error("A talk could not be saved", exc_info=error)
            why = "Glassformer has a fault, which is in its log."
        view.refusal = f"The talk was not saved. {why}"
        return
    result, name = saving.task.future.result(), f"{file_name(saving.talk)}.html"
    view.files[-view.runs] = name, result.data  # the others are numbered by their events
    sizes = f"{counted(len(saving.talk.scenes), 'scene')}, {readable_size(len(result.data))}"
    view.saved = [f"Saved as {name} ({sizes}).{saving.note}", *result.gaps]
    if result.gaps and view.dialog != "talks":
        view.refusal = f"{name} lacks {counted(len(result.gaps), 'scene')}. Talks says why."


def watch() -> None:
    """Once the file is ready, the browser downloads it, on whatever page it is by then."""
    view = state.view()
    if view.is_embed or not (saving := _mine()):
        return
    if not saving.task.future.done():
        state.again_in(WATCH_SECONDS if view.dialog == "talks" else UNSEEN_SECONDS)
        return
    with _lock:
        is_ours = _by_visitor.pop(view.visitor, None) is saving  # they may have several tabs
    if is_ours:
        _hand_over(saving)


def save_button(name: str, label: str) -> Markup:
    return button("Save offline", action("save_talk", name), aria_label=f"Save offline: {label}")


def status() -> Markup | None:
    if saving := _mine():
        scenes, share = saving.talk.scenes, saving.task.share
        at = min(offline.scenes_done(saving.talk, share), len(scenes) - 1)
        said = f"Saving scene {at + 1} of {len(scenes)}: {scenes[at].title}"
        if not saving.task.future.running() and not saving.task.future.done():
            said = "Waiting for another visitor's talk to be saved."
        return tag(
            "div",
            row(tag("span", said), button("Cancel", action("cancel_saving"))),
            tag("progress", value=float(share), max=1, aria_label="Saving the talk"),
            class_="gf-takeaway gf-saving",
        )
    if not state.view().saved:
        return None
    done, *gaps = state.view().saved
    lacks = [
        tag("p", "These scenes hold only a message:"),
        tag("ul", *(tag("li", g) for g in gaps)),
    ]
    style = "gf-notice" if gaps else "gf-takeaway"
    return tag(
        "div", tag("p", done), *(lacks if gaps else ()), class_=f"{style} gf-saving", role="status"
    )
