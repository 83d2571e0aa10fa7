"""What a visitor can choose when teaching, and the task that follows from it."""

from contextlib import suppress
from typing import Any

from engine import InputError, Model
from engine.tuning import course, example_files
from engine.tuning.course import Task
from engine.tuning.examples import Example, all_scored, prompt_ids
from engine.tuning.trainers import Imitation, Recipe
from ui.server import passes
from ui.server.limits import prompt_tokens
from ui.view.page import Page
from ui.view.settings import PRIVATE, Choice, Flag, Setting, Text, Whole

from .teach_runs import ready_made

MOST_EXAMPLES, MOST_CHARACTERS = 100, 20_000


def own_text(name: str, label: str, **more: Any) -> Text:
    return Text(name, label, scope=PRIVATE, waits_out_talks=True, **more)


EXAMPLES = own_text(
    "teach_examples",
    "Examples, one to a line: prompt -> reply",
    default=lambda page: ready_made(page)["examples"],
    most=MOST_CHARACTERS,
)
REPLACED = own_text("teach_replaced", "Replaced examples", most=None, is_passing=True)
SHOWN = Whole(
    "teach_shown",
    "Example",
    low=1,
    below=lambda page: 1 + len(examples(page)),
    default=1,
    scope=PRIVATE,
    is_passing=True,
    reset_by=[EXAMPLES],
)
UPLOADED = own_text("teach_file", "Last upload", is_passing=True, reset_by=[EXAMPLES])
ASK = own_text(
    "teach_ask", "Try a prompt of your own", default=lambda page: ready_made(page)["ask"]
)
ON_SCREEN = Choice(
    "teach_show",
    "Show",
    options={"replies": "Its replies", "examples": "The examples", "matrices": "The adapter"},
)
OPTIONS = Flag("teach_options", "Options")
SHELF = Flag("teach_shelf", "Your adapters")
STEPS = Whole(
    "teach_steps",
    "Steps",
    low=1,
    below=201,
    default=lambda page: Imitation.usual_steps(page.config),
)
RANK = Whole("teach_rank", "Rank", low=1, below=33, default=Recipe.rank)
BLOCKS = Whole(
    "teach_blocks",
    "Blocks, from the last",
    low=1,
    below=lambda page: page.config.n_layers + 1,
    default=lambda page: page.config.n_layers - Recipe().first_block(page.config),
)
SETTINGS: list[Setting[Any]] = [
    EXAMPLES,
    REPLACED,
    UPLOADED,
    SHOWN,
    ASK,
    ON_SCREEN,
    OPTIONS,
    SHELF,
    STEPS,
    RANK,
    BLOCKS,
]


def within_limit(listed: list[Example], name: str) -> list[Example]:
    if len(listed) > MOST_EXAMPLES:
        raise InputError(
            f"{name} has {len(listed):,} examples, and this page takes {MOST_EXAMPLES}. "
            "The Python interface takes any number."
        )
    return listed


def examples(page: Page) -> list[Example]:
    return within_limit(example_files.parse(EXAMPLES(page), "The box").examples, "The box")


def _task(
    model: Model, listed: list[Example], recipe: Recipe, new: str, unrelated: list[str], limit: int
) -> Task:
    texts = all_scored(model, listed, limit)
    watched = [texts[0].ids[: texts[0].start]]
    with suppress(InputError):  # a model trained on the visitor's text may not know its words
        ids = tuple(prompt_ids(model, new, limit))
        watched += [] if any(text.ids[: text.start] == ids for text in texts) else [ids]
    untaught = (
        it
        for it in course.readable(model, unrelated)
        if all(text.ids[: len(it.ids) - 1] != it.ids[:-1] for text in texts)  # bar the full stop
    )
    return Task(tuple(texts), recipe, tuple(watched), tuple(untaught))


def task(page: Page) -> Task:
    made, recipe = ready_made(page), Recipe(STEPS(page), RANK(page), BLOCKS(page))
    fixed = made["new"], made["unrelated"], prompt_tokens(page.untaught)
    return passes.compute(_task, page.untaught, examples(page), recipe, *fixed)
