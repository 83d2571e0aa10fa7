"""What a visitor can choose on this page."""

from collections.abc import Mapping
from typing import get_args

from engine import Config, InputError
from engine.figures import wording
from engine.model.config import Positions
from engine.training import tasks
from engine.training.ablations import ABLATIONS
from engine.training.devices import built_for
from engine.training.inspection import OpenedStep
from engine.training.job import Job
from engine.training.recipes import RECIPES
from engine.training.run import Run
from ui.view import url
from ui.view.page import Page
from ui.view.settings import PRIVATE, Choice, Number, Text, Whole
from ui.view.shared import HEAD, LAYER, TALK

MOST_CONTEXT = 256

DATA = Choice(
    "data",
    "Data",
    options={
        "world": "The made-up world",
        **{task: f"Task: {task} digits" for task in tasks.TASKS},
        "translation": "Sentence pairs (translator)",
        "own": "My own text",
    },
)
TOKENS = Choice(
    "tokens",
    "Tokens",
    options={"word": "Word", "char": "Character", "bpe": "BPE"},
    default=lambda page: "char" if DATA(page) == "own" else "word",
)
OBJECTIVE = Choice(
    "objective",
    "It learns to predict",
    options={"next": "The next token", "masked": "Hidden tokens anywhere"},
)
CONTEXT = Whole(
    "context", "Context (tokens read at once)", low=4, below=MOST_CONTEXT + 1, default=64
)
PASTED = Text("pasted", "Paste your own text", scope=PRIVATE, is_passing=True)

RECIPE = Choice("recipe", "Recipe", options={"fast": "Fast", "paper": "The 2017 paper"})


def _size(name: str, label: str, field: str, low: int, high: int) -> Whole:
    return Whole(
        name,
        label,
        low=low,
        below=high + 1,
        default=lambda page: getattr(RECIPES[RECIPE(page)], field),
    )


def _design(name: str, label: str, options: Mapping[str, str]) -> Choice:
    return Choice(
        name, label, options=options, default=lambda page: getattr(RECIPES[RECIPE(page)], name)
    )


WIDTH = _size("width", "Width", "d_model", 2, 4096)
LAYERS = _size("layers", "Blocks", "n_layers", 1, 48)
HEADS = _size("heads", "Heads", "n_heads", 1, 64)
STEPS = _size("steps", "Steps", "steps", 1, 1_000_000)
SIZES = {"d_model": WIDTH, "n_layers": LAYERS, "n_heads": HEADS, "steps": STEPS}  # by field
POSITIONS = _design("positions", "Positions", {it: it.capitalize() for it in get_args(Positions)})
NORMS = _design(
    "norm_position", "Norms", {"pre": "Before each part (GPT-2)", "post": "After it (2017)"}
)
ACTIVATION = _design("activation", "Activation", wording.ACTIVATIONS)
OPTIMISER = _design(
    "optimiser",
    "Optimiser",
    {"muon": "Muon, with Adam for the tables", "adam": "Adam", "sgd": "Plain gradient descent"},
)
DESIGN = (POSITIONS, NORMS, ACTIVATION, OPTIMISER)
EXPERTS = Choice(
    "experts",
    "Experts in each block",
    options={"0": "None: one network", **{str(n): str(n) for n in (4, 8, 16, 32)}},
)
EXPERTS_USED = Whole(
    "experts_used",
    "Used by each token",
    low=1,
    below=lambda page: max(2, int(EXPERTS(page))) + 1,
    default=2,
)
RATE = Number(
    "rate",
    "Peak learning rate",
    low=1e-6,
    high=1000,
    default=lambda page: RECIPES[RECIPE(page)].learning_rate,
    step=0.001,
)
DEVICE = Choice("device", "Device", options={name: name for name in built_for()})
ABLATION = Choice(
    "ablation",
    "Trained without",
    options={name: it.title for name, it in ABLATIONS.items()},
    default="mask",
)


def shown_job(page: Page) -> Job | None:
    """A talk doesn't put a run on private text before an audience, unless its scene asks for it."""
    is_hidden = page.visitor.run_is_private and TALK(page) and DATA(page) != "own"
    return None if is_hidden else page.visitor.jobs.get("run")


def my_run(page: Page) -> tuple[Job, Run]:
    job = shown_job(page)
    if not job or not job.runs[0].reports:  # each comes a moment after its snapshot
        raise InputError("Press “Train” first.")
    return job, job.runs[0]


def opened_step(page: Page) -> OpenedStep:
    job = shown_job(page)
    if not job or not job.opened:
        raise InputError("Press “One step” above.")
    return job.opened


def _config(page: Page) -> Config:
    return my_run(page)[1].trainer.network.config


# Not the stage pages' own layer and head, which a small run would pull into its range.
RUN_LAYER = Whole(
    "run_layer",
    "Block",
    below=lambda page: _config(page).n_layers,
    default=lambda page: url.number_in(LAYER.raw(page)) or 0,
)
RUN_HEAD = Whole(
    "run_head",
    "Head",
    below=lambda page: _config(page).n_heads,
    default=lambda page: url.number_in(HEAD.raw(page)) or 0,
)
SNAPSHOT = Whole(
    "snapshot",
    "Step",
    below=lambda page: my_run(page)[1].snapshots[-1].steps + 1,
    default=lambda page: my_run(page)[1].snapshots[-1].steps,
)
BATCH_ROW = Whole("batch_row", "Row", below=lambda page: len(opened_step(page).batch.inputs))
ROW = Whole(
    "row",
    "Row",
    below=lambda page: opened_step(page).before.size(0),
    default=lambda page: opened_step(page).steepest[0],
)
COLUMN = Whole(
    "column",
    "Column",
    below=lambda page: opened_step(page).before.size(1),
    default=lambda page: opened_step(page).steepest[1],
)
KEPT = Choice(
    "kept",
    "Your models",
    options=lambda page: page.visitor.shelf.titles(),
    scope=PRIVATE,
    is_passing=True,
)
