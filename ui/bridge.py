"""The link to the scripts in ui/web: data goes out, and the visitor's events come back."""

import base64
import json
import re
import zlib
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import msgspec
import streamlit as st
import torch
from streamlit.components.v1 import declare_component

from engine.tokenizers.base import well_formed

from . import state

WEB = Path(__file__).parent / "web"
MOST_VALUES = 100
Name = Annotated[str, msgspec.Meta(max_length=80)]

# A component's script travels with every message, so this one only imports the real ones.
# Streamlit's own script tag tells us the app's root, whatever prefix it is served under.
_LOADER = """
export default async function (component) {
  const entry = document.querySelector('script[type=module][src*="static/js/"]').src;
  const at = (path) => new URL("../../component/" + path, entry).href;
  const scripts = (window.glassformer ??= await import(at("%s/main.js")));
  scripts.draw(component, { plotly: at("%s/plotly.min.js") });
}
"""


class _Event(msgspec.Struct):
    number: int
    set: dict[Name, str | None] = {}
    page: Name | None = None
    action: Name | None = None


class _Inbox(msgspec.Struct):
    client: Name
    visitor: str
    events: list[_Event]


def _serve(name: str, folder: Path) -> str:
    """Serve a folder under a name that changes with its scripts, so that no browser is stale."""
    files = sorted(path for path in folder.iterdir() if path.suffix in (".js", ".css"))
    stamps = repr([(path.name, path.stat().st_size, path.stat().st_mtime) for path in files])
    return declare_component(f"{name}{zlib.crc32(stamps.encode()):x}", path=folder).name


@cache
def _component(_runtime: object) -> Callable[..., Any]:
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    folders = _serve("web", WEB), _serve("plotly", Path(plotly.origin).parent / "package_data")
    return st.components.v2.component(
        "glassformer",
        html='<div class="gf-host"></div>',
        js=_LOADER % folders,
        isolate_styles=False,
    )


def _typed_array(value: object) -> object:
    """Tensors travel as float32 bytes, which Plotly reads directly and which can hold NaN."""
    if not isinstance(value, torch.Tensor):
        raise TypeError(f"{type(value).__name__} can't be drawn")
    data = base64.b64encode(value.detach().float().contiguous().numpy().tobytes()).decode()
    return {"dtype": "f4", "bdata": data, "shape": ",".join(map(str, value.shape))}


def encode(spec: object) -> bytes:
    return json.dumps(spec, default=_typed_array, allow_nan=False, separators=(",", ":")).encode()


def mount(key: str, spec: dict[str, Any], on_inbox: Callable[[], None] | None = None) -> None:
    callbacks = {"on_inbox_change": on_inbox} if on_inbox else {}
    _component(st.runtime.get_instance())(key=key, data=encode(spec), **callbacks)


def receive(key: str, on_action: Callable[[str], None]) -> None:
    """Apply, in order, the events that we have not seen yet."""
    try:
        inbox = msgspec.convert(st.session_state[key].get("inbox"), _Inbox)
    except (KeyError, msgspec.ValidationError):
        return
    view = state.view()
    if re.fullmatch("[0-9a-f]{32}", inbox.visitor):
        view.visitor = inbox.visitor
    if inbox.client != view.client:
        view.client, view.handled = inbox.client, 0
    for event in inbox.events:
        if event.number > view.handled and len(view.values | event.set) <= MOST_VALUES:
            view.handled = event.number
            state.act({n: v and well_formed(v) for n, v in event.set.items()}, event.page)
            if event.action:
                on_action(event.action)
