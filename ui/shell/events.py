"""Carrying out what the visitor did, in the order that they did it."""

from collections.abc import Callable

import msgspec
import streamlit as st

from engine import Edit, InputError

from ..host import bridge
from ..host.bridge import Event, Hello
from ..server import talks, visitors
from ..stages import STAGES
from ..view import changes, lesson, prompt, state, url
from ..view.lesson import Action
from ..view.shared import MOST_SEED, OFF, SEED
from ..view.state import EVERY_PAGE, View
from . import embed, memory, model_choice, presenting, saving, talk_editor

UNNOTICED = ("saved", "redraw")  # the browser's doing, not the visitor's


def _switch(written_edits: str, off: bool) -> None:
    """Only these parts change, whatever the page showed when they were clicked."""
    now = set(url.listed_edits(state.view().of(EVERY_PAGE).get(OFF.name, "")))
    named = {str(Edit.parse(word)) for word in url.listed_edits(written_edits)}
    wanted = now | named if off else now - named
    if len(wanted) > url.MOST_EDITS:
        raise InputError(f"At most {url.MOST_EDITS} parts can be switched off.")
    changes.apply(state.view().page, {OFF: url.write_edits(wanted)})


def _open_dialog(name: str) -> None:
    state.view().dialog, state.view().shares_private = name, False


def _share_private(wanted: str) -> None:
    state.view().shares_private = bool(wanted)


def _embed_hero(wanted: str) -> None:
    state.view().embeds_hero = bool(wanted)


def _allow_in_links(_: str) -> None:
    state.view().private = None


def _export(key: str) -> None:
    view = state.view()
    view.exports = {**dict(list(view.exports.items())[-9:]), key: view.waiting[0].number}


def _saved(number: str) -> None:
    view = state.view()
    view.files = {each: file for each, file in view.files.items() if str(each) != number}


def _revisit(query: str) -> None:
    memory.revisit(query)
    presenting.revisit(query)


def _open_model(form: str) -> None:
    model_choice.open_typed(talk_editor.fields(form).get("typed", ""))


ACTIONS: dict[str, Callable[[str], None]] = {
    "switch_off": lambda edits: _switch(edits, off=True),
    "switch_on": lambda edits: _switch(edits, off=False),
    "undo": lambda _: changes.undo_prompt(),
    "allow_in_links": _allow_in_links,
    "dialog": _open_dialog,
    "share_private": _share_private,
    "embed_hero": _embed_hero,
    "download": model_choice.download,
    "cancel": model_choice.cancel,
    "open_model": _open_model,
    "revisit": _revisit,
    "csv": _export,
    "saved": _saved,
    "start_again": embed.start_again,
    **presenting.ACTIONS,
    **saving.ACTIONS,
    **talk_editor.ACTIONS,
}
PAGE_ACTIONS: dict[str, Action] = {
    "example": prompt.use_example,
    "add": prompt.add,
    "fill": prompt.fill,
    "take_back": prompt.take_back,
    "next_seed": lambda page, _: page.set({SEED: (SEED(page) + 1) % (MOST_SEED + 1)}),
}


def _handle(view: View, event: Event) -> None:
    if event.action not in UNNOTICED:
        view.notices, view.refusal, view.from_link = {}, "", False
        embed.note_the_start()
    if not event.page:
        view.values[view.page] = view.sticking | view.of(view.page)
    view.sticking = {}
    if event.page in STAGES:
        view.page, view.dialog = event.page, ""
    on = event.on if event.on in STAGES and not event.page else view.page
    changes.apply(on, event.set, undoable=not event.typed)
    view.edited |= dict.fromkeys(event.set.keys() & lesson.named(on).declared, event.number)
    if event.action in ACTIONS:
        ACTIONS[event.action](event.argument)
    elif action := {**PAGE_ACTIONS, **lesson.named(on).actions}.get(event.action or ""):
        action(model_choice.open_page(on), event.argument)


def _greet(view: View, hello: Hello) -> None:
    view.visitor, view.root = hello.visitor, hello.root
    memory.restore(hello)
    if view.is_embed:
        changes.apply(view.page, dict.fromkeys(talks.PRESENTING))
    talk_editor.restore(visitors.named(hello.visitor), hello.talk)
    presenting.open_bare_link()


def catch_up(script: str) -> tuple[View, bridge.Inbox]:
    """An event that a newer run interrupts stays at the head of the line, and is done again."""
    inbox = bridge.inbox()
    with state.taking_over() as view:
        if not view.page:
            view.page, view.first_link = script, st.query_params.to_dict()
        if inbox.hello and not view.visitor:
            _greet(view, inbox.hello)
        if view.visitor:
            view.waiting += [event for event in inbox.events if event.number > view.received]
            view.received = max([view.received, *(event.number for event in view.waiting)])
        while view.waiting:
            try:
                _handle(view, view.waiting[0])
            except (InputError, msgspec.DecodeError) as error:
                view.refusal = str(error)
            except Exception:  # a fault of ours must not block every later event
                view.handled = view.waiting.pop(0).number
                raise
            view.handled = view.waiting.pop(0).number
        saving.watch()  # here, where no newer run can have copied the view yet
    return view, inbox
