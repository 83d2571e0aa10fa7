"""One visitor's view: a few named strings, mirrored in the URL.

The server's copy is the truth, because a rerun can start before the browser has seen the last
change. The URL is read when a visitor arrives, and when they go back or forward.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import streamlit as st

from . import url
from .stages import STAGES

Changes = Mapping[str, object]  # None removes a name
LONGEST_VALUE = 100_000
MOST_SEED = 999_999
# Choices that mean nothing once the text or the model is another.
DEPENDENT = {
    "text": ("ids", "written", "token", "key", "piece", "rank", "branch"),
    "model": ("ids", "written", "key", "piece", "branch", "neuron", "dimension", "kind"),
}


@dataclass
class View:
    values: dict[str, str] = field(default_factory=dict)
    page: str | None = None
    destination: str | None = None  # a page that we are on the way to
    published: dict[str, str] | None = None
    notices: dict[str, None] = field(default_factory=dict)  # shown until the visitor next acts
    actions: list[str] = field(default_factory=list)
    client: str = ""  # the browser tab, and how many of its events are done
    handled: int = 0
    visitor: str | None = None  # known only to their browser, and never in a URL


def view() -> View:
    if "view" not in st.session_state:
        st.session_state["view"] = View()
    current: View = st.session_state["view"]
    return current


def arrive(page: str) -> None:
    """Settle which page and values this run shows, leaving for another page if one was asked."""
    current = view()
    if current.destination not in (None, page):
        assert current.destination
        st.switch_page(STAGES[current.destination].script, query_params=url.fitting(current.values))
    if current.page != page and current.destination is None:
        too_long = {n: v for n, v in current.values.items() if n not in url.fitting(current.values)}
        current.values, current.published = too_long | st.query_params.to_dict(), None
    current.page, current.destination = page, None


def publish() -> None:
    current = view()
    if (wanted := url.fitting(current.values)) != current.published:
        if wanted != st.query_params.to_dict() or current.published is not None:
            st.query_params.from_dict(wanted)
        current.published = wanted


def put(changes: Changes) -> None:
    values = view().values
    for name, value in changes.items():
        if value is None:
            values.pop(name, None)
        else:
            values[name] = f"{value:.10g}" if isinstance(value, float) else str(value)


def act(changes: Changes, page: str | None = None) -> None:
    """Apply something that the visitor did."""
    current = view()
    current.notices.clear()
    if page in STAGES and page != (current.destination or current.page):
        current.destination = page
        current.values = {n: v for n, v in current.values.items() if n in url.SHARED}
    for name in changes.keys() & DEPENDENT.keys():
        put(dict.fromkeys(DEPENDENT[name]))
    # A refused prompt has to stay in its box. Nothing else this long is worth holding.
    too_long = {
        n for n, value in changes.items() if n != "text" and len(str(value)) > LONGEST_VALUE
    }
    if too_long:
        notify(f"That is over {LONGEST_VALUE:,} characters, which is too long to use.")
    put({name: value for name, value in changes.items() if name not in too_long})


def take_action(name: str) -> bool:
    actions = view().actions
    taken = name in actions
    actions[:] = [action for action in actions if action != name]
    return taken


def notify(message: str) -> None:
    view().notices[message] = None


def get(name: str) -> str | None:
    return view().values.get(name)


def text(name: str, default: str = "") -> str:
    return view().values.get(name, default)


def flag(name: str) -> bool:
    return get(name) == "1"


def number(name: str, low: float, high: float, default: float, whole: bool = False) -> float:
    """The value if it is in range. Otherwise the nearest that is, with a notice."""
    default = min(max(default, low), high)
    if (raw := get(name)) is None:
        return default
    value, was_valid = url.nearest_number(raw, low, high, default, whole)
    if not was_valid:
        label = name.replace("_", " ").capitalize()
        notify(
            f"{label} runs from {low:g} to {high:g} here, so {url.quoted(raw)} became {value:g}."
        )
        put({name: value})
    return value


def integer(name: str, low: int, high: int, default: int) -> int:
    return int(number(name, low, high, default, whole=True))


def seed() -> int:
    return integer("seed", 0, MOST_SEED, 0)


def choice(name: str, options: Collection[str], default: str | None = None) -> str:
    default = default if default in options else next(iter(options))
    assert default is not None
    raw = text(name, default)
    if raw in options:
        return raw
    notify(f"There is no {name.replace('_', ' ')} {url.quoted(raw)} here, so “{default}” is shown.")
    put({name: None})
    return default
