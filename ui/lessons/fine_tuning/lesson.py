"""How a text predictor becomes an assistant."""

from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets.text import lesson


def hero(page: Page) -> None:
    lesson("How a text predictor becomes an assistant.", "")


LESSON = Lesson("fine_tuning", hero, [Experiment("first", "First", lambda page: None)], needs="nothing")
