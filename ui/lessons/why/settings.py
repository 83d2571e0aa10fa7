"""What a visitor can choose on this page."""

from typing import Any

from ui.view.settings import Choice, Setting, Text, Whole
from ui.view.shared import ANY_TEXT, ANY_TOKENS, OFF, TAB, TEXT, TOKEN
from ui.widgets import stopping

from .steering_settings import *  # noqa: F403

ANSWER = Text("answer", "Another answer", most=None, reset_by=[*ANY_TEXT, TOKEN], tells_prompt=True)
RIVAL = Text("rival", "Another rival", most=None, reset_by=[*ANY_TEXT, TOKEN], tells_prompt=True)
_QUESTION: list[Setting[Any]] = [*ANY_TOKENS, TOKEN, ANSWER, RIVAL]

STEPS = Choice("steps", "Steps of fading in", options={n: n for n in ("32", "64", "128", "256")})

# Until one is chosen, the page shows the head that adds most.
PART_LAYER = Whole(
    "part_layer", "Block", below=lambda page: page.config.n_layers, reset_by=_QUESTION
)
PART = Whole(
    "part",
    "Part",
    below=lambda page: page.config.n_heads * (2 if page.can.read_source else 1) + 1,
    reset_by=_QUESTION,
)

OTHER = Text("other", "Changed prompt", most=20_000, reset_by=[TEXT], tells_prompt=True)
SITE = Choice(
    "site",
    "What to copy",
    options={
        "stream": "One token's numbers",
        "heads": "One head's output",
        "feed_forward": "One feed-forward output",
    },
)

STOPPED = stopping.flag([*_QUESTION, OFF, TAB, STEPS, OTHER, SITE])
