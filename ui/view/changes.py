"""Changing a view, and turning it into a link and back."""

from collections.abc import Mapping
from typing import Any

from . import lesson, state, url
from .settings import EVERYWHERE, PRIVATE, Setting, written
from .shared import ANY_MODEL, GUESS, IDS, MODEL, TEXT, TOKEN, WRITTEN
from .state import EVERY_PAGE

Changes = Mapping[Any, object]  # by setting or by name. None goes back to the default
LONGEST_VALUE = 100_000
MOST_UNDOS = 30


def apply(page_name: str, changes: Changes, undoable: bool = True) -> None:
    """Names that the page doesn't declare are ignored."""
    view, declared = state.view(), lesson.named(page_name).declared
    wanted = {
        declared[str(name)]: None if value is None else written(value)
        for name, value in changes.items()
        if str(name) in declared
    }
    for setting, value in list(wanted.items()):
        # A refused prompt has to stay in its box. Nothing else this long is worth holding.
        if setting is not TEXT and len(value or "") > LONGEST_VALUE:
            view.refusal = f"That is over {LONGEST_VALUE:,} characters, which is too long to use."
            del wanted[setting]
    changed = {it for it, value in wanted.items() if it.store(page_name).get(it.name) != value}
    if changed & {TEXT, WRITTEN, IDS}:
        if undoable:
            remember_prompt(*([] if changed.isdisjoint(ANY_MODEL) else ANY_MODEL))
        else:
            view.earlier_prompts.clear()
    for owner in {page_name, *view.values} - {EVERY_PAGE}:
        for setting in lesson.named(owner).declared.values():
            if not changed.isdisjoint(setting.reset_by):
                setting.store(owner).pop(setting.name, None)
    for setting, value in wanted.items():
        if value is None:
            setting.store(page_name).pop(setting.name, None)
        else:
            setting.store(page_name)[setting.name] = value
    if MODEL in wanted:
        view.default_model = ""
    if view.private and TEXT in changed:
        view.private = view.private.following(wanted[TEXT] or "")


def remember_prompt(*also: Setting[Any]) -> None:
    """So that what replaces it can be undone."""
    view = state.view()
    values = view.of(EVERY_PAGE)
    parts: list[Setting[Any]] = [TEXT, IDS, WRITTEN, TOKEN, *also]
    if values.get(TEXT.name):
        earlier = {part.name: values.get(part.name) for part in parts}
        view.earlier_prompts = [*view.earlier_prompts[-MOST_UNDOS:], (earlier, view.private)]


def undo_prompt() -> None:
    view = state.view()
    if earlier := view.earlier_prompts[:]:
        values, view.private = earlier.pop()
        apply(view.page, values)
        view.earlier_prompts = earlier


def open_link(page_name: str, values: Mapping[str, str]) -> None:
    """Show exactly this view. What is private, and the other pages, stay as they are."""
    view = state.view()
    for setting in lesson.named(page_name).declared.values():
        if setting.scope is not PRIVATE:
            setting.store(page_name).pop(setting.name, None)
    apply(page_name, values)
    view.page, view.from_link, view.private = page_name, True, None


def prompt_is_private() -> bool:
    view = state.view()
    return view.private is not None and view.private.is_in(view.of(EVERY_PAGE).get(TEXT.name, ""))


def shareable(with_private: bool = False) -> dict[str, str]:
    """The values that a link to the present page holds, however long."""
    view, hides_prompt = state.view(), prompt_is_private()
    return {
        name: setting.store(view.page)[name]
        for name, setting in lesson.named(view.page).declared.items()
        if name in setting.store(view.page)
        and not setting.is_passing
        and (
            with_private
            or not (setting.scope is PRIVATE or (setting.tells_prompt and hides_prompt))
        )
    }


def private_texts() -> dict[str, str]:
    """By label: the text that the link leaves out, and that its owner could add."""
    declared, public = lesson.named(state.view().page).declared, shareable()
    left_out = {n: v for n, v in shareable(with_private=True).items() if n not in public and v}
    return {
        declared[name].label: value
        for name, value in left_out.items()
        if name not in (IDS.name, WRITTEN.name, GUESS.name)
    }


def link(everywhere_only: bool = False) -> dict[str, str]:
    declared = lesson.named(state.view().page).declared
    values = url.fitting(shareable())
    return {
        n: v for n, v in values.items() if not everywhere_only or declared[n].scope is EVERYWHERE
    }
