"""What a reply costs."""

from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets.text import lesson


def hero(page: Page) -> None:
    lesson("What a reply costs.", "")


LESSON = Lesson(
    "inference", hero, [Experiment("first", "First", lambda page: None)], needs="nothing"
)
