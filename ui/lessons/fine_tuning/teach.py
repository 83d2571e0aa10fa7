"""Teach it yourself: train a LoRA on a few prompts and replies."""

from ui.view.lesson import Experiment
from ui.view.page import Page
from ui.widgets.text import question


def teach(page: Page) -> None:
    question("Can a few examples teach it something new?")


TEACH = Experiment("teach", "Teach it yourself", teach)
