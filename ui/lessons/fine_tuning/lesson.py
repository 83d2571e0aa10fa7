"""How a text predictor becomes an assistant."""

from ui.view.lesson import Lesson
from ui.view.page import Page
from ui.widgets.text import headline

from .prefer import PREFER
from .teach import TEACH


def hero(page: Page) -> None:
    headline(page, "How does a text predictor become an assistant?", "")


LESSON = Lesson("fine_tuning", hero, [TEACH, PREFER], needs="nothing")
