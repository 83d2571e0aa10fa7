"""Where the writing starts, and how work that takes many passes is shared and followed."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.figures.markup import row, tag
from engine.run import shared_length
from engine.run.reading import Start
from engine.run.together import bytes_a_text
from ui.server import passes
from ui.view.page import Page
from ui.widgets import continuation, layout, offers
from ui.widgets.text import html

T = TypeVar("T")
TURN_SECONDS = 0.1
SMALL = 5_000_000  # weights


def can_write(page: Page) -> bool:
    if not page.can.write:
        offers.not_here(page, "This model can't continue a text, so it writes no reply.", "tiny")
    return page.can.write


def is_small(page: Page) -> bool:
    """So that many passes take no time."""
    return page.model.n_parameters < SMALL


def start(page: Page) -> Start:
    """After the token that predicts. It refuses a text that has no room to grow."""
    _ = page.whole  # numbers that overflow are refused here, as on every page
    if continuation.room(page) < 1:
        raise InputError(
            "There is no room for a reply: the text has ended, or is as long as the model can read "
            "here. Pick an earlier token above, to go on from there."
        )
    prompt = continuation.read(page)
    return Start(page.model, tuple(prompt), page.edits, tuple(continuation.begun(page)))


class _Work(Generic[T]):
    """Whoever follows it takes it one turn further, so a crowd needs no more turns than one."""

    latest: T

    def __init__(self, work: Callable[..., Iterator[T]], *arguments: object, size: int) -> None:
        self._rest, self.nbytes = work(*arguments), size
        self._failure: Exception | None = None

    def _turn(self) -> bool:
        """False once it is done."""
        until = time.monotonic() + TURN_SECONDS
        try:
            for self.latest in self._rest:  # noqa: B020
                if time.monotonic() > until:
                    return True
        except Exception as error:  # kept, or the next follower would take it for done
            self._failure = error.with_traceback(None) if isinstance(error, InputError) else error
        return False

    def go_on(self) -> bool:
        """Turns have one key, so no two run at once."""
        is_going = passes.run(self._turn, self, keeps=False)
        if self._failure:
            raise copy.copy(self._failure) from self._failure
        return is_going


def progress(doing: str, share: float) -> Markup:
    said = row(f"{doing}…")
    return tag("div", said, tag("progress", value=float(share), max=1, aria_label=doing))


def followed(
    page: Page,
    name: str,
    meanwhile: Callable[[T], Markup],
    work: Callable[..., Iterator[T]],
    *arguments: Any,
    caches: int = 2,
) -> T:
    """The last that `work(*arguments)` yields. A click interrupts it, and what is done is kept."""

    def follow() -> T:
        size = caches * bytes_a_text(page.model, len(page.ids))
        shared: _Work[T] = passes.compute(_Work, work, *arguments, size=size)
        drawn = time.monotonic()
        while shared.go_on():
            if time.monotonic() - drawn > layout.PROGRESS_SECONDS:
                with place:
                    html(meanwhile(shared.latest))
                drawn = time.monotonic()
        return shared.latest

    place = st.empty()
    result = layout.remembered(name, passes.identity((work, *arguments)), follow)
    place.empty()
    return result


def text_of(page: Page, ids: Sequence[int], unlike: Sequence[int] | None = None) -> Markup:
    """Tokens as a text, marked from where it parts from another."""
    here, n_same = start(page), len(ids) if unlike is None else shared_length(ids, unlike)
    same, whole = (here.text_of(it, True).replace("\n", "↵") for it in (ids[:n_same], ids))
    changed = tag("mark", whole[len(same) :]) if whole != same else None
    return tag("p", same, changed, class_="gf-written", dir="auto")
