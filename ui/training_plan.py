"""From the training page's settings to a background job, within this server's limits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast, get_args

import streamlit as st
import torch

from engine import Config, InputError, Model
from engine.checkpoints.assembly import count_parameters
from engine.language_model import Objective
from engine.memory import require_memory
from engine.model.config import Positions
from engine.training import corpora, tasks
from engine.training.ablations import Ablation
from engine.training.datasets import Dataset
from engine.training.devices import available_devices, choose_device
from engine.training.job import WORKING_COPIES, Job, Rules, Run
from engine.training.loop import Trainer, memory_needed
from engine.training.recipes import RECIPES, Recipe, customised, suited
from engine.training.text_files import check_size, tidy

from . import passes, state, visitors, wording
from .components.layout import remembered
from .settings import MB, limits
from .visitors import Visitor

SOURCES = {
    "world": "The made-up world",
    **{task: f"Task: {task} digits" for task in tasks.TASKS},
    "translation": "Sentence pairs (translator)",
    "own": "My own text",
}
MOST_CONTEXT = 256
TOKENS = {"word": "Word", "char": "Character", "bpe": "BPE"}
OBJECTIVES = {"next": "Next token (decoder)", "masked": "Masked tokens (encoder)"}
# Name in the URL: the recipe's field, its label, and its range.
SIZES = {
    "width": ("d_model", "Width", 2, 4096),
    "layers": ("n_layers", "Layers", 1, 48),
    "heads": ("n_heads", "Heads", 1, 64),
    "steps": ("steps", "Steps", 1, 1_000_000),
}
CHOICES: dict[str, tuple[str, Mapping[str, str]]] = {
    "positions": ("Positions", {name: name.capitalize() for name in get_args(Positions)}),
    "norm_position": ("Norms", {"pre": "Before each part (GPT-2)", "post": "After it (2017)"}),
    "activation": ("Activation", wording.ACTIVATIONS),
    "optimiser": (
        "Optimiser",
        {"muon": "Muon, with Adam for the tables", "adam": "Adam", "sgd": "Plain gradient descent"},
    ),
}


@dataclass(frozen=True)
class Plan:
    data: Dataset
    recipe: Recipe
    config: Config
    seed: int
    device: torch.device
    start: Model | None = None


def read_recipe(data: Dataset | None) -> Recipe:
    base = RECIPES[state.choice("recipe", RECIPES)]
    changes: dict[str, object] = {
        field: state.integer(name, low, high, getattr(base, field))
        for name, (field, _, low, high) in SIZES.items()
    }
    changes |= {
        name: state.choice(name, options, getattr(base, name))
        for name, (_, options) in CHOICES.items()
    }
    if state.get("rate") is not None:
        changes["learning_rate"] = state.number("rate", 1e-6, 1000, base.learning_rate)
    recipe = customised(base, **changes)
    return suited(recipe, data) if data and state.get("steps") is None else recipe


def usual_tokens() -> str:
    return "char" if state.get("data") == "own" else "word"


def read_data(visitor: Visitor, start: Model | None = None) -> Dataset:
    """A model that goes on training keeps its own tokenizer, context and objective."""
    source = state.choice("data", SOURCES)
    objective = cast(Objective, state.choice("objective", OBJECTIVES))
    tokens = (
        start.tokenizer
        if start
        else cast(corpora.Tokens, state.choice("tokens", TOKENS, usual_tokens()))
    )
    context = start.config.context if start else state.integer("context", 4, MOST_CONTEXT, 64)
    if start:
        objective = start.objective
        fits = (source == "translation") == (objective == "translate")
        if source in tasks.TASKS:
            fits = (
                objective == "next"
                and start.tokenizer.kind == "character"
                and context >= 16
                and not start.tokenizer.unknown_text("0123456789+=")
            )
        if not fits:
            raise InputError(
                "This model can't read that data. Choose data like what it learned from."
            )
    if source == "translation":
        return passes.compute(prepared, corpora.from_translation, start and start.tokenizer)
    if source in tasks.TASKS:
        return passes.compute(prepared, corpora.from_task, source, start and start.tokenizer)
    if source == "world":
        return passes.compute(prepared, corpora.from_world, tokens, context, objective)
    if not visitor.text:
        raise InputError("Paste or upload a text in the “Data” tab below.")
    arguments = visitor.text[1], tokens, context, objective
    with st.spinner("Cutting your text into tokens…"):
        return remembered(
            "data", passes.identity(arguments), lambda: prepared(corpora.from_text, *arguments)
        )


def prepared(make: Callable[..., Dataset], *arguments: object) -> Dataset:
    data = make(*arguments)
    _ = data.bigram_loss  # so that drawing never has to wait for it
    return data


def keep_text(visitor: Visitor, name: str, text: str) -> None:
    check_size(len(text.encode()), name, limits().upload_mb * MB)
    visitors.require_room(len(text), len(visitor.text[1]) if visitor.text else 0)
    visitor.text = name, tidy(text)
    state.act({"data": "own"})


def device() -> torch.device:
    return choose_device(state.choice("device", available_devices()))


def check_allowed(config: Config, batch_tokens: int) -> None:
    """For a model about to be trained, and for an uploaded one."""
    allowed = limits()
    if (count := passes.compute(count_parameters, config)) > allowed.training_parameters:
        raise InputError(
            f"That is {count:,} parameters, and this server trains up to "
            f"{allowed.training_parameters:,}."
        )
    if allowed.public:
        if config.context > MOST_CONTEXT:
            raise InputError(f"This server takes a context of {MOST_CONTEXT} tokens at most.")
        needed = passes.compute(memory_needed, config, batch_tokens)
        require_memory(needed, "This model", allowed.training_memory_mb * MB)


def read_plan(visitor: Visitor, start: Model | None = None) -> Plan:
    data = read_data(visitor, start)
    recipe = read_recipe(data)
    config = start.config if start else recipe.config(data)
    check_allowed(config, recipe.batch_tokens)
    return Plan(data, recipe, config, state.seed(), device(), start)


def new_run(name: str, plan: Plan) -> Run:
    return Run(name, Trainer(plan.data, plan.recipe, plan.seed, plan.device, plan.start))


def launch(visitor: Visitor, slot: str, runs: Sequence[Run], paused: bool = False) -> None:
    """Replace the visitor's job in this slot, but only once the new one is sure to start."""
    allowed, old = limits(), visitor.jobs.get(slot)
    size = sum(run.model_bytes for run in runs)
    snapshots = (
        max(size, min(allowed.snapshot_memory_mb * MB, size * 40)) if slot == "run" else size
    )
    visitors.require_room(snapshots + WORKING_COPIES * size, old.nbytes if old else 0)
    rules = Rules(
        seconds=allowed.training_seconds,
        abandoned_seconds=allowed.abandoned_seconds,
        snapshot_bytes=snapshots,
        at_once=allowed.training_runs,
        most_waiting=allowed.training_queue,
        cpu_share=allowed.training_cpu_share,
        should_yield=lambda: not passes.queue().idle,
    )
    visitor.jobs = {**visitor.jobs, slot: Job(runs, visitors.training_line, rules, paused)}
    if old:
        old.ask("stop", patience=0)


def paired(ablation: Ablation) -> list[Run]:
    data = passes.compute(prepared, ablation.data)
    recipes = {"intact": ablation.intact, ablation.title.lower(): ablation.broken}
    return [
        new_run(name, Plan(data, r, r.config(data), state.seed(), device()))
        for name, r in recipes.items()
    ]
