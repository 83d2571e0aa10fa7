"""Why did the model say that?"""

from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets.text import lesson


def hero(page: Page) -> None:
    lesson("Why did the model say that?", "")


LESSON = Lesson("why", hero, [Experiment("about", "About", lambda page: None)], needs="nothing")
