"""What a visitor can choose on this page, apart from the two tabs that train."""

from typing import Any

from engine.tuning import example_files
from engine.tuning.examples import Example
from ui import assets
from ui.view import prompt
from ui.view.page import Page
from ui.view.settings import Choice, Flag, Text, Whole
from ui.view.shared import ANY_MODEL

from . import pair

MOST_REPLY = 28  # tokens


def _texts(in_world: bool) -> dict[str, Any]:
    texts: dict[str, Any] = assets.table("fine_tuning.toml")["world" if in_world else "usual"]
    return texts


def texts(page: Page) -> dict[str, Any]:
    """Those that suit the chosen model."""
    return _texts(prompt.learned_from(page) == "world")


def questions(page: Page) -> list[str]:
    return list(_texts(not pair.is_real(page))["questions"])


def _labels(page: Page, kind: str) -> dict[str, str]:
    return {name: each["label"] for name, each in texts(page)[kind].items()}


def topic(page: Page) -> dict[str, str]:
    return dict(texts(page)["topics"][TOPIC(page)])


def examples(page: Page) -> list[Example]:
    """With the test as the last."""
    return example_files.parse(PAIRS(page), "The list").examples


QUESTION = Text("question", "Your question", default=lambda page: questions(page)[0], most=300)
GAP = Whole("gap", "Token", below=MOST_REPLY, reset_by=[QUESTION, *ANY_MODEL])

TASK = Choice("task", "Task", options=lambda page: _labels(page, "tasks"), reset_by=ANY_MODEL)
PAIRS = Text(
    "pairs",
    "Examples, then the test (you can edit them)",
    default=lambda page: "\n".join(texts(page)["tasks"][TASK(page)]["lines"]),
    most=1000,
    reset_by=[TASK],
)
SHOTS = Whole(
    "shots",
    "Examples",
    below=lambda page: len(examples(page)),
    default=lambda page: len(examples(page)) - 1,
    reset_by=[TASK, PAIRS, *ANY_MODEL],
)

TOPIC = Choice("topic", "About", options=lambda page: _labels(page, "topics"), reset_by=ANY_MODEL)
INVENTED = Text(
    "invented",
    "Invent a name",
    default=lambda page: topic(page)["invented"],
    most=60,
    reset_by=[TOPIC],
)
FACT = Text(
    "fact",
    "Decide where it belongs",
    default=lambda page: topic(page)["answer"],
    most=60,
    reset_by=[TOPIC],
)
TOLD = Flag("told", "Put the fact in the prompt")
