"""A Transformer small enough to check by hand."""

from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets.text import lesson


def hero(page: Page) -> None:
    lesson("A Transformer small enough to check by hand.", "")


LESSON = Lesson("by_hand", hero, [Experiment("about", "About", lambda page: None)], needs="nothing")
