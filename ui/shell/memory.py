"""What a tab stores for itself, so that a reload or a restarted server loses no setting."""

from urllib.parse import parse_qsl

import msgspec

from ..host.bridge import Hello
from ..stages import STAGES
from ..view import changes, lesson, progress, state
from ..view.privacy import Private
from ..view.settings import PAGE
from ..view.state import EVERY_PAGE


class Memory(msgspec.Struct):
    page: str
    link: dict[str, str]
    values: dict[str, dict[str, str]]
    private: Private | None = None
    before_talk: dict[str, dict[str, str]] | None = None
    progress: dict[str, str] = {}  # the browser files this apart, for all of its tabs


def written() -> str:
    view = state.view()
    kept = view.values, view.private, view.before_talk, view.progress
    memory = Memory(view.page, changes.link(), *kept)
    return msgspec.json.encode(memory).decode()


def restore(hello: Hello) -> None:
    """A link that differs from the one that this tab last showed is somebody's wish, and wins."""
    view = state.view()
    try:
        memory = msgspec.json.decode(hello.memory, type=Memory)
    except msgspec.DecodeError:
        memory = Memory("", {}, {})
    progress.restore(hello.progress)
    changes.apply(view.page, memory.values.get(EVERY_PAGE, {}))
    for name in memory.values.keys() & STAGES:
        declared = lesson.named(name).declared
        own = memory.values[name].items()
        view.values[name] = {n: value for n, value in own if n in declared}
    is_same = hello.reconnects or (memory.page, memory.link) == (view.page, view.first_link)
    view.before_talk = memory.before_talk
    if (is_same or hello.moved) and memory.page in STAGES:
        view.page, view.private = memory.page if is_same else view.page, memory.private
    else:
        changes.open_link(view.page, view.first_link)


def revisit(query: str) -> None:
    """Back or Forward. An old address has a say only about a page that this tab has forgotten."""
    view = state.view()
    if not view.of(view.page):
        declared = lesson.named(view.page).declared
        known = [(n, v) for n, v in parse_qsl(query, keep_blank_values=True) if n in declared]
        changes.apply(view.page, {n: v for n, v in known if declared[n].scope is PAGE})
