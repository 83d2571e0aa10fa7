"""Refusing a prompt that a page can't take, before any of the page is drawn."""

from engine import InputError
from engine.errors import EmptyPromptError

from ..server.limits import limits
from ..view.page import Page


def check_prompt(page: Page) -> None:
    if page.lesson.needs == "nothing":
        return
    if page.lesson.needs != "text":
        _ = page.ids
    elif len(page.text) > (most := limits().tokenizer_characters):
        raise InputError(
            f"That is {len(page.text):,} characters, and this page takes {most:,}. "
            "Please shorten it."
        )
    elif not page.text:
        raise EmptyPromptError
