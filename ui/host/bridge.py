"""The link to the scripts in web/: data goes out, and the visitor's events come back."""

import hashlib
import json
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import streamlit as st
from cachetools import TTLCache
from streamlit.components.v1 import declare_component

from engine import figures
from engine.figures.wire import encode
from engine.tokenizers.base import well_formed

from . import delivery, once, recorder
from .delivery import WEB

FRAME = "frame"  # the component that events come back through
MOST_LINGERING, LINGER_SECONDS = 3, 10
WORTH_HOLDING = 10_000  # bytes
Name = Annotated[str, msgspec.Meta(max_length=80)]

# A component's script travels with every message, so this one only imports the real ones.
# Streamlit's own script tag tells us the app's root, whatever prefix it is served under.
_LOADER = """
export default async function (component) {
  const entry = document.querySelector('script[type=module][src*="static/js/"]').src;
  const app = new URL("../../", entry).href;
  const [web, figures, plotly] = %s.map((name) => `${app}component/${name}/`);
  const root = { app, figures, plotly: plotly + "plotly.min.js" };
  window.glassformer ??= import(web + "main.js").then(async (it) => (await it.start(root), it));
  (await window.glassformer).draw(component, root);
}
"""


class Event(msgspec.Struct, frozen=True):
    """One thing that the visitor did. The browser sends it until its number is acknowledged."""

    number: int
    set: dict[Name, str | None] = {}
    on: Name | None = None  # the page whose control it was
    page: Name | None = None  # the page to go to, whose settings `set` then names
    action: Name | None = None
    argument: str = ""
    typed: bool = False


class Hello(msgspec.Struct, frozen=True):
    """What only the browser knows. It is sent once, and again to a server that has restarted."""

    visitor: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
    root: str = ""  # the app's address
    memory: str = ""  # the view that this tab last showed
    reconnects: bool = False
    moved: bool = False  # it was reloaded on its way to this page
    talk: str = ""
    progress: str = ""  # in the exercises


class Inbox(msgspec.Struct, frozen=True):
    events: list[Event] = []
    hello: Hello | None = None
    talk_stamp: int = 0  # which version of their talk the browser holds
    width: float = 0  # of its window
    held: list[Name] = []  # the large figures that it has, which need not be sent again


def _serve(name: str, folder: Path, at_once: bool = True) -> str:
    """Serve a folder under a name that changes with its scripts, so that no browser is stale."""
    files = sorted(path for path in folder.iterdir() if path.suffix in (".js", ".css"))
    stamps = repr([(path.name, path.stat().st_size, path.stat().st_mtime) for path in files])
    name = declare_component(f"{name}{zlib.crc32(stamps.encode()):x}", path=folder).name
    delivery.offer(f"component/{name}", folder, at_once)
    return name


@cache
def _component(_runtime: object) -> Callable[..., Any]:
    delivery.install()  # with `streamlit run`, no code of ours has run before the first page
    once.install()
    plotly = _serve("plotly", figures.plotly_js().parent, at_once=False)
    folders = [_serve("web", WEB), _serve("figures", figures.WEB), plotly]
    return st.components.v2.component(
        "glassformer",
        html='<div class="gf-host"></div>',
        js=_LOADER % json.dumps(folders),
        isolate_styles=False,
    )


def _sent() -> Inbox:
    try:
        return msgspec.convert(st.session_state[FRAME]["inbox"], Inbox)
    except (KeyError, msgspec.ValidationError):
        return Inbox()


def window_width() -> float:
    """In pixels, or 0 where there is no one browser to draw for."""
    if recorder.current():
        return 0
    # A page's first run has heard nothing from the browser yet.
    width = st.session_state["width"] = _sent().width or st.session_state.get("width", 0.0)
    return width


def _unless_held(data: bytes) -> bytes:
    """As web/held.js reads it."""
    if len(data) < WORTH_HOLDING:
        return data
    name = hashlib.sha256(data).hexdigest()[:24]
    return name.encode() if name in _sent().held else b"%s\n%s" % (name.encode(), data)


def mount(key: str, spec: dict[str, Any]) -> None:
    if recording := recorder.current():
        recording.mount(spec)
        return
    component, data = _component(st.runtime.get_instance()), encode(spec)
    if key == FRAME:  # Streamlit passes a state on only if it has a callback
        component(key=key, data=data, on_inbox_change=lambda: None)
    else:
        component(key=key, data=_unless_held(data))


def _well_formed(event: Event) -> Event:
    values = {name: value and well_formed(value) for name, value in event.set.items()}
    return msgspec.structs.replace(event, set=values, argument=well_formed(event.argument))


def inbox() -> Inbox:
    sent = _sent()
    window_width()  # noted for the next page
    return msgspec.structs.replace(sent, events=[*map(_well_formed, sent.events)])


def serve_file(name: str, data: bytes) -> str:
    """An address under the app's root, good for as long as each run asks for it again."""
    if recording := recorder.current():
        recording.files[name] = data
        return name
    files = st.runtime.get_instance().media_file_mgr
    address = files.add(data, "application/octet-stream", name, name, is_for_static_download=True)
    return address.lstrip("/")


def serve_for_a_while(name: str, data: bytes) -> str:
    """The browser fetches it a moment later, by when newer runs may have been and gone."""
    lingering = st.session_state.setdefault("lingering", TTLCache(MOST_LINGERING, LINGER_SECONDS))
    lingering[name := f"{zlib.crc32(data):x}-{name}"] = data
    return st.session_state.get("served", {}).get(name) or serve_file(name, data)


def serve_lingering_files() -> None:
    """First thing in a run. Serving hashes a file, so the addresses are kept for the rest of it."""
    lingering = [*st.session_state.get("lingering", {}).items()]
    st.session_state["served"] = {name: serve_file(name, data) for name, data in lingering}
