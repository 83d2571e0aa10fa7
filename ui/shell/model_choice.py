"""Which model a visitor gets, and the picker that goes with it."""

from contextlib import nullcontext, suppress
from itertools import starmap

import streamlit as st
from markupsafe import Markup

from engine import InputError, Model
from engine.checkpoints import catalogue
from engine.checkpoints.catalogue import BUNDLED, DOWNLOADED, NAMES
from engine.figures.markup import Event, action, event, short_count, tag
from engine.tokenizers.openai_encodings import ENCODINGS

from ..server import adapters, downloads, library, stock, visitors
from ..server.adapters import Base
from ..server.limits import limits
from ..server.passes import BusyError
from ..server.visitors import Visitor
from ..view import changes, lesson, prompt, state, url
from ..view.page import Page
from ..view.shared import MODEL, OWN, OWN_MODEL, TEXT
from ..view.state import EVERY_PAGE
from ..widgets import offers


def _open(name: str) -> Model:
    slow = name not in BUNDLED and not library.is_open(name)
    title = catalogue.title(name) if name in NAMES else "the model"
    with st.spinner(f"Opening {title}…") if slow else nullcontext():
        return library.open_model(name)


def _open_own(visitor: Visitor) -> Model:
    values, kept = state.view().of(EVERY_PAGE), visitor.shelf.all()
    wanted = values.get(OWN.name)
    chosen = next((each for each in kept if each.key == wanted), None)
    if not (chosen := chosen or next((each for each in kept if each.is_own), None)):
        lifetime = f"this server keeps one for at most {limits().kept_hours} hours after a visit"
        why = lifetime if limits().public else "it has been deleted"
        raise InputError(
            f"A model trained here opens only in the browser that trained it. If that was this "
            f"one, the model is gone: {why}. Upload its checkpoint on the training page."
        )
    if wanted not in (None, chosen.key):
        state.notify("The model of yours that this view had is gone, so your newest is shown.")
    values[OWN.name] = chosen.key
    return visitor.shelf.open(chosen.key)


def _adapters_base(name: str, visitor: Visitor) -> Base | None:
    """If `name` now means a model with one of their adapters on it."""
    key = state.view().of(EVERY_PAGE).get(OWN.name, "")
    is_adapter = name == OWN_MODEL and key.startswith(adapters.KEY_START)
    return kept.base if is_adapter and (kept := visitor.adapters.kept().get(key)) else None


def _open_base(base: Base, visitor: Visitor) -> Model:
    model = visitor.shelf.open(base.own) if base.own else _open_if_on_disk(base.name, visitor)
    if not model:
        raise InputError(f"Your adapter needs {catalogue.title(base.name)}. Download that first.")
    return model


def _open_if_on_disk(name: str, visitor: Visitor) -> Model | None:
    if name == OWN_MODEL:
        if not (key := state.view().of(EVERY_PAGE).get(OWN.name, "")).startswith(
            adapters.KEY_START
        ):
            return _open_own(visitor)
        if not (base := _adapters_base(name, visitor)):
            raise InputError(adapters.GONE)
        return visitor.adapters.open(key, _open_base(base, visitor))
    stock.check_allowed(name)
    stock.check_fits(name)
    return _open(name) if stock.is_ready(name) else None


def _stand_in(visitor: Visitor) -> tuple[Model, str]:
    """The model that was on screen, if it can still be had."""
    name = state.view().shown_model
    with suppress(InputError):
        if model := _open_if_on_disk(name, visitor):
            return model, name
    return _open("tiny"), "tiny"


def _chosen(shown: lesson.Lesson) -> str:
    """A page's favourite doesn't follow the visitor to the next page."""
    view = state.view()
    if not (named := view.of(EVERY_PAGE).get(MODEL.name, "")):
        view.default_model = stock.default_name()
    return (shown.favourite() or view.default_model) if view.default_model else named


def open_page(page_name: str) -> Page:
    """With the model that is wanted, or with a stand-in until that has been downloaded."""
    view, shown = state.view(), lesson.named(page_name)
    visitor, values = visitors.named(view.visitor), view.of(EVERY_PAGE)
    chosen = _chosen(shown)
    base = _adapters_base(chosen, visitor)
    wanted = chosen if base and shown.model_for(base.name) == base.name else shown.model_for(chosen)
    try:
        model, problem = _open_if_on_disk(wanted, visitor), None
    except BusyError:
        raise
    except InputError as error:
        model, problem = None, None if downloads.failure(wanted) else str(error)
    page = (
        Page(shown, visitor, model, wanted) if model else Page(shown, visitor, *_stand_in(visitor))
    )
    if base := _adapters_base(page.choice, visitor):
        page.under_adapter = base, _open_base(base, visitor)
    if problem:
        title = catalogue.title(page.choice)
        state.notify(f"{url.quoted(wanted)} can't be opened, so {title} is shown. {problem}")
    elif not model:
        page.missing = wanted
    if wanted == chosen:
        values[MODEL.name], view.shown_model = page.missing or page.choice, page.choice
        if values[MODEL.name] != OWN_MODEL:
            values.pop(OWN.name, None)
        if problem:
            view.default_model = ""  # so that it isn't tried again at every click
    elif view.default_model and MODEL.name in values:
        values[MODEL.name] = view.default_model  # in place of another page's favourite
    if shown.needs != "nothing" and TEXT.name not in values:
        prompt.start_with_example(page)
    return page


def bare_page(page_name: str) -> Page:
    """For when there is no room for the model just now. The visitor's choices stay as they are."""
    visitor = visitors.named(state.view().visitor)
    return Page(lesson.named(page_name), visitor, _open("tiny"), "tiny")


def download(name: str) -> None:
    if name != OWN_MODEL:
        with suppress(InputError):  # opening it says why not
            stock.check_allowed(name)
            if not stock.is_ready(name):
                stock.start_download(name, visitors.named(state.view().visitor))


def cancel(name: str) -> None:
    view = state.view()
    downloads.cancel(name, visitors.named(view.visitor))
    if view.of(EVERY_PAGE).get(MODEL.name) == name:
        view.of(EVERY_PAGE)[MODEL.name] = view.shown_model


def open_typed(typed: str) -> None:
    """A refusal leaves the dialog open, and the model as it was."""
    view, name = state.view(), stock.name_in(typed)
    if not name:
        raise InputError("Type a hub id or a path first.")
    _open_if_on_disk(name, visitors.named(view.visitor))
    changes.apply(view.page, {MODEL: name})
    download(name)
    view.dialog = ""


def picker(page: Page) -> Markup:
    """It names the model whose numbers are on screen, never one that is still to come."""

    def option(label: str, does: Event, selected: bool = False) -> Markup:
        return tag("option", label, value=does, selected=selected)

    def listed(name: str, says: str) -> Markup:
        label, is_shown = name, name == page.choice
        if not stock.fits(name):
            label = f"{name} (too large for this server)"
        elif not stock.is_ready(name):
            label = f"{name} (get {DOWNLOADED[name].megabytes:,} MB)"
        # The closed menu shows the label alone, so the line beside it is the stylesheet's to add.
        line = f"{says} ({short_count(catalogue.parameters(name))} weights)"
        does = offers.choosing(name)
        return tag("option", label, value=does, selected=is_shown, data_line=line, title=line)

    options = [
        tag("optgroup", *starmap(listed, lines.items()), label=purpose)
        for purpose, lines in catalogue.PURPOSES.items()
    ]
    taught = {key: kept.title for key, kept in page.visitor.adapters.kept().items()}
    for key, title in (taught | page.visitor.shelf.titles()).items():
        is_shown = page.choice == OWN_MODEL and key == OWN(page)
        options.append(option(title, event({MODEL: OWN_MODEL, OWN: key}), is_shown))
    if page.choice not in (*NAMES, OWN_MODEL):
        options.append(option(page.choice, offers.choosing(page.choice), selected=True))
    if not limits().public:
        options.append(option("Hub id or folder…", action("dialog", "model")))
    return tag("select", *options, aria_label="Model", data_commands=True)


def download_notices(page: Page) -> list[Markup]:
    meanwhile = f"Until then, this page shows {catalogue.title(page.choice)}."
    if page.lesson.needs == "nothing" and not page.lesson.uses_stand_in:
        meanwhile = ""
    names = [name for name in downloads.wanted_by(page.visitor) if name not in ENCODINGS]
    if (missing := page.missing) and missing not in names:
        status = downloads.by_name.get(missing)
        if not (status and status.running and status.wanted_by):
            first = offers.still_to_get(missing, action("download", missing), meanwhile)
            return [first, *map(offers.progress, names)]
        names.append(missing)
    return [offers.progress(name, meanwhile if name == missing else "") for name in names]


def dialog() -> Markup:
    box = tag("input", name="typed", autocomplete="off", spellcheck="false", autofocus=True)
    return tag(
        "form",
        tag(
            "p",
            "A hub id such as owner/model, its page's address, or the path of a model folder or a "
            "checkpoint. These families work, with safetensors weights: GPT-2, Llama, Qwen 2 and "
            "3, GPT-NeoX, Granite MoE, T5, BERT, RoBERTa and DistilBERT.",
        ),
        tag("label", "Hub id or path", box, class_="gf-field"),
        tag("button", "Open, downloading it if needed", class_="gf-button gf-primary"),
        data_submit="open_model",
        data_keeps=True,
    )
