"""From the training page's settings to a plan for a run, within this server's limits."""

from collections.abc import Callable, Hashable
from concurrent import futures
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast
from weakref import WeakValueDictionary

import torch

from engine import Config, InputError, Model
from engine.checkpoints.assembly import count_parameters
from engine.memory import require_memory
from engine.run.runnable import Objective
from engine.training import corpora, tasks
from engine.training.datasets import Dataset
from engine.training.devices import choose_device
from engine.training.loop import memory_needed
from engine.training.recipes import RECIPES, Recipe, customised, suited
from engine.training.text_files import check_size, tidy
from ui.server import passes, visitors
from ui.server.background import Task
from ui.server.limits import MB, limits
from ui.server.visitors import OwnText, Visitor
from ui.view.page import Page
from ui.view.shared import SEED

from .settings import (
    CONTEXT,
    DATA,
    DESIGN,
    DEVICE,
    EXPERTS,
    EXPERTS_USED,
    MOST_CONTEXT,
    OBJECTIVE,
    RATE,
    RECIPE,
    SIZES,
    STEPS,
    TOKENS,
)

QUICK_SECONDS = 0.4  # a short text is worth waiting for
_in_use: WeakValueDictionary[Hashable, Dataset] = WeakValueDictionary()


@dataclass(frozen=True)
class Plan:
    data: Dataset
    recipe: Recipe
    config: Config
    seed: int
    device: torch.device
    start: Model | None = None


def read_recipe(page: Page, data: Dataset | None) -> Recipe:
    chosen: dict[str, object] = {field: size(page) for field, size in SIZES.items()}
    chosen |= {each.name: each(page) for each in DESIGN}
    chosen |= {"n_experts": int(EXPERTS(page)), "experts_used": EXPERTS_USED(page)}
    if RATE.raw(page) is not None:
        chosen["learning_rate"] = RATE(page)
    recipe = customised(RECIPES[RECIPE(page)], **chosen)
    return suited(recipe, data) if data and STEPS.raw(page) is None else recipe


def read_data(page: Page, start: Model | None = None, wait: bool = False) -> Dataset:
    """A model that goes on training keeps its own tokenizer, context and objective."""
    source, visitor, objective = DATA(page), page.visitor, cast(Objective, OBJECTIVE(page))
    tokens = start.tokenizer if start else cast(corpora.Tokens, TOKENS(page))
    context = start.config.context if start else CONTEXT(page)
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
        return shared_data(corpora.from_translation, start and start.tokenizer)
    if source in tasks.TASKS:
        return shared_data(corpora.from_task, source, start and start.tokenizer)
    if source == "world":
        return shared_data(corpora.from_world, tokens, context, objective)
    if not visitor.text:
        raise InputError("Paste or upload a text in the “Data” tab below.")
    return _cut_own_text(visitor, visitor.text, (tokens, context, objective), wait)


class StillCuttingError(InputError):
    """The visitor's text isn't tokens yet."""


def _cut_own_text(visitor: Visitor, own: OwnText, how: tuple[Any, ...], wait: bool) -> Dataset:
    task, key = visitor.cutting, passes.identity((own, *how))
    if not task or task.key != key:
        stop_cutting(visitor)
        work = partial(_prepared, corpora.from_text, own.text, *how)
        task = visitor.cutting = Task(key, work)
        futures.wait([task.future], QUICK_SECONDS)
    while wait and futures.wait([task.future], 0.05).not_done:
        passes.stop_if_superseded()
    if not task.future.done() or task.future.cancelled():
        raise StillCuttingError(f"Cutting your text into tokens: {task.share:.0%} done.")
    if isinstance(error := task.future.exception(), InputError):
        raise InputError(str(error))  # raised again and again, the stored one would keep growing
    return task.future.result()


def stop_cutting(visitor: Visitor) -> None:
    if visitor.cutting:
        visitor.cutting.cancel()
    visitor.cutting = None


def _prepared(make: Callable[..., Dataset], *arguments: object) -> Dataset:
    data = make(*arguments)
    _ = data.bigram_loss  # so that drawing never has to wait for it
    return data


def shared_data(make: Callable[..., Dataset], *arguments: object) -> Dataset:
    """The very one that a run already has, or else equal runs would not be known as equal."""
    key = passes.identity((make, *arguments))
    if (data := _in_use.get(key)) is None:
        data = _in_use.setdefault(key, passes.compute(_prepared, make, *arguments))
    return data


def keep_text(page: Page, own: OwnText) -> None:
    check_size(len(own.text.encode()), own.name, limits().upload_mb * MB)
    visitors.require_room(len(own.text), len(page.visitor.text.text) if page.visitor.text else 0)
    page.visitor.text = replace(own, text=tidy(own.text))
    page.set({DATA: "own"})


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


def read_plan(page: Page, start: Model | None = None, wait: bool = False) -> Plan:
    data = read_data(page, start, wait)
    recipe = read_recipe(page, data)
    config = start.config if start else recipe.config(data)
    check_allowed(config, recipe.batch_tokens)
    return Plan(data, recipe, config, SEED(page), choose_device(DEVICE(page)), start)
