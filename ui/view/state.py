"""One browser tab's view: the page that it is on, and each setting's value as text.

The server's copy is the truth, and only events change it. The link and the tab's own storage
mirror it, and are read when a tab first connects.
"""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import streamlit as st

from ..host.bridge import Event
from .privacy import Private

EVERY_PAGE = ""  # the owner of the settings that follow the visitor


@dataclass
class View:
    page: str = ""
    values: dict[str, dict[str, str]] = field(default_factory=dict)  # by owner, then by name
    private: Private | None = None  # private text that was opened as the prompt
    before_talk: dict[str, dict[str, str]] | None = None  # each page's values, to be put back
    shown_model: str = "tiny"  # it stands in for one that can't be opened yet
    default_model: str = ""  # the one that they were given, until they choose one
    earlier_prompts: list[tuple[dict[str, str | None], Private | None]] = field(
        default_factory=list
    )
    sticking: dict[str, str] = field(default_factory=dict)  # defaults that are on screen
    progress: dict[str, str] = field(default_factory=dict)  # by exercise, as the browser keeps it
    cannot_start: bool = False  # the clicker has tried to start this scene
    from_link: bool = False  # so a value that doesn't fit is worth a notice
    is_saving: bool = False  # it is drawn into a file, so nothing waits for a click or a pause
    start: tuple[str, dict[str, str]] | None = None  # an embed's page and values, before any click
    needs_hero: str = ""  # the page whose embedded experiment looks at what its main figure starts

    # Shown until the visitor next acts.
    notices: dict[str, None] = field(default_factory=dict)
    refusal: str = ""

    dialog: str = ""
    shares_private: bool = False  # they have ticked the dialog's box
    embeds_hero: bool = False  # Share's iframe has the main figure, though an experiment is open
    saved: list[str] = field(default_factory=list)  # what became of the last talk saved as a file

    # The conversation with the browser.
    visitor: str = ""  # known only to their browser, and never in a URL
    root: str = ""
    first_link: dict[str, str] = field(default_factory=dict)
    published: dict[str, str] | None = None
    waiting: list[Event] = field(default_factory=list)
    received: int = 0
    handled: int = 0
    edited: dict[str, int] = field(default_factory=dict)  # the last event that set each name
    exports: dict[str, int] = field(default_factory=dict)  # figures, and the event that asked
    files: dict[int, tuple[str, bytes]] = field(default_factory=dict)  # until they have arrived
    runs: int = 0
    again: float | None = None  # seconds after which this run wants another

    def of(self, owner: str) -> dict[str, str]:
        return self.values.setdefault(owner, {})

    @property
    def is_embed(self) -> bool:
        return self.of(EVERY_PAGE).get("only") == "1"


@dataclass
class Tab:
    view: View = field(default_factory=View)
    lock: threading.Lock = field(default_factory=threading.Lock)


_current: ContextVar[View] = ContextVar("view")


@contextmanager
def taking_over() -> Iterator[View]:
    """Streamlit starts a run before the last has stopped, so each gets a copy of its own."""
    if "tab" not in st.session_state:
        st.session_state["tab"] = Tab()
    tab: Tab = st.session_state["tab"]
    with tab.lock:
        tab.view = taken = copy.deepcopy(tab.view)
        taken.runs, taken.again = taken.runs + 1, None
        _current.set(taken)
        yield taken


def view() -> View:
    return _current.get()


def notify(message: str) -> None:
    view().notices[message] = None


def again_in(seconds: float) -> None:
    """Have the browser ask for this page again, that long after it last did."""
    view().again = min(seconds, view().again or seconds)


def send_file(name: str, data: bytes) -> None:
    """From an action: have the browser save this."""
    view().files[view().waiting[0].number] = name, data
