"""Which model a visitor gets, and the picker and download messages that go with it."""

import json
from contextlib import nullcontext

import streamlit as st
from markupsafe import Markup

from engine import InputError, Model
from engine.checkpoints.catalogue import BUNDLED, DOWNLOADED, NAMES
from engine.memory import readable_size

from . import library, state, url, visitors
from .components.text import html
from .markup import Event, button, event, row, tag
from .settings import limits


def choosing(name: str) -> Event:
    """Picking a model is also the consent to download it."""
    return event({"model": name}, action="download")


def title(name: str) -> str:
    return DOWNLOADED[name].title if name in DOWNLOADED else name


def offer(name: str) -> Markup:
    label = f"Use {title(name)}"
    if name == state.get("model") and library.is_downloading(name):
        return button(f"{title(name)} is on its way", event(), disabled=True)
    if not library.is_ready(name):
        label = f"Get {title(name)} ({DOWNLOADED[name].megabytes} MB)"
    return button(label, choosing(name), primary=True)


def open_with_spinner(name: str) -> Model:
    slow = name not in BUNDLED and not library.is_open(name)
    with st.spinner("Opening the model…") if slow else nullcontext():
        return library.open_model(name)


def _open_wanted(name: str) -> Model | None:
    """None while it still has to be downloaded."""
    if name == visitors.OWN_MODEL:
        visitor = visitors.current()
        if not visitor or not visitor.model:
            raise InputError("A model trained here opens only in the browser that trained it.")
        return visitor.model
    library.check_allowed(name)
    library.check_fits(name)
    if state.take_action("download") and not library.is_ready(name):
        library.start_download(name)
    return open_with_spinner(name) if library.is_ready(name) else None


def resolve(own_pages: bool = False) -> tuple[Model, str | None]:
    """The model to show now, and the name of one that is wanted but not on disk yet.

    Training and Chat bring their own models, so a large one is not loaded for them.
    """
    name = state.text("model") or library.default_name()
    if own_pages and not library.is_open(name):
        return library.open_model("tiny"), None
    state.put({"model": name})
    try:
        if model := _open_wanted(name):
            return model, None
    except InputError as error:
        if name not in library.downloads or not library.downloads[name].error:
            state.notify(f"{url.quoted(name)} can't be opened, so tiny is shown. {error}")
            state.put({"model": "tiny"})
            return open_with_spinner("tiny"), None
    return open_with_spinner("tiny"), name


def picker(chosen: str) -> Markup:
    def option(name: str, label: str) -> Markup:
        return tag("option", label, value=json.dumps(choosing(name)), selected=name == chosen)

    def label(name: str) -> str:
        to_get = "" if library.is_ready(name) else f" (get {DOWNLOADED[name].megabytes} MB)"
        return name + to_get

    options = [option(name, label(name)) for name in NAMES]
    if (visitor := visitors.current()) and visitor.model:
        options.append(option(visitors.OWN_MODEL, f"yours, at step {visitor.model.steps:,}"))
    if chosen not in (*NAMES, visitors.OWN_MODEL):
        options.append(option(chosen, chosen))
    if not limits().public:
        options.append(tag("option", "Hub id or folder…", value=event(action="other_model")))
    return tag("select", *options, aria_label="Model")


@st.fragment(run_every=0.5)
def watch(name: str, what: str) -> None:
    """A progress bar that reruns the page when the download ends."""
    status = library.downloads[name]
    if not status.running:
        st.rerun()
    sizes = (
        f": {readable_size(status.done)} of {readable_size(status.total)}" if status.total else ""
    )
    html(tag("p", f"Downloading {what}{sizes}. You can keep exploring meanwhile."))
    st.progress(min(status.done / status.total, 1.0) if status.total else 0.0)


def download_panel(
    name: str, action: Event | None = None, meanwhile: str = " Showing tiny."
) -> None:
    if library.is_downloading(name):
        watch(name, title(name))
        return
    status = library.downloads.get(name)
    size = f" ({DOWNLOADED[name].megabytes} MB)" if name in DOWNLOADED else ""
    failure = status and status.error
    message = failure or f"{title(name)} has not been downloaded yet."
    retry = button("Try again" if failure else f"Download it{size}", action or choosing(name), True)
    html(tag("div", row(message + meanwhile, retry), class_="gf-notice", role="status"))
