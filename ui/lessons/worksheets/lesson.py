"""Exercises to print for a class."""

from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets.text import lesson


def hero(page: Page) -> None:
    lesson("Exercises to print for a class.", "")


LESSON = Lesson(
    "worksheets", hero, [Experiment("about", "About", lambda page: None)], needs="nothing"
)
