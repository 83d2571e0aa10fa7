"""Prefer this reply: a few steps of DPO on one pair of replies."""

from ui.view.lesson import Experiment
from ui.view.page import Page
from ui.widgets.text import question


def prefer(page: Page) -> None:
    question("Can it learn from “this one is better”?")


PREFER = Experiment("prefer", "Prefer this reply", prefer)
