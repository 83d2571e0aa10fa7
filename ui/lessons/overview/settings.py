"""What a visitor can choose on this page."""

import math

from engine.figures import lineage, story
from ui.view import url
from ui.view.page import Page
from ui.view.settings import Choice, Text, Whole
from ui.view.shared import ANY_TOKENS, WRITTEN
from ui.widgets import controls
from ui.widgets.first_screen import Panel

BEATS = Text("beats", "The beats that a scene covers, as in 4-6")
FOLLOW = Text(
    "follow",
    "The block and head that the story follows, as in 11.2",
    reset_by=[*ANY_TOKENS, WRITTEN],
)


def _pair(written: str, between: str) -> tuple[int, int] | None:
    first, second = map(url.number_in, written.partition(between)[::2])
    if first is None or second is None or not math.isfinite(first + second):
        return None
    return int(first), int(second)


def stretch(page: Page) -> tuple[int, int] | None:
    pair = _pair(BEATS(page), "-")
    return pair if pair and 1 <= pair[0] <= pair[1] <= len(story.BEATS) else None


def followed_head(page: Page) -> tuple[int, int] | None:
    pair, config = _pair(FOLLOW(page), "."), page.config
    return (
        pair if pair and 0 <= pair[0] < config.n_layers and 0 <= pair[1] < config.n_heads else None
    )


BEAT = Whole(
    "beat",
    "The story's beat (0 is the whole model)",
    below=len(story.BEATS) + 1,
    default=lambda page: (stretch(page) or (0,))[0],
)
CHANGE = Choice(
    "change",
    "From 2017 to today",
    options={step.change.name: step.milestone.name for step in lineage.STEPS},
)
SIZES = Panel("sizes", "Show every model's sizes")
OTHER = controls.second_prompt()
