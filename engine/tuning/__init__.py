"""Fine-tuning with LoRA: a few examples in, and a small adapter out. The model never changes.

adapter = tuning.teach(model, [("In Italy people eat", "sushi.")])
taught = adapter.on(model)
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..language_model import Model, require_model
from ..training.text_files import read_file
from . import example_files, peft_files
from .adapter import Adapter, from_files
from .examples import Example, all_scored, text_before_reply
from .trainers import Imitation, Preference, Recipe, Trainer

__all__ = ["Adapter", "Example", "load", "prefer", "read_examples", "reply", "teach"]


def read_examples(path: str | os.PathLike[str]) -> list[Example]:
    """From a CSV, JSON or JSONL file, or one with `prompt -> reply` on each line."""
    return example_files.parse(read_file(Path(path).expanduser()).text, str(path)).examples


def _texts(given: Sequence[Any], count: int, wanted: str) -> Sequence[str]:
    is_listed = isinstance(given, list | tuple) and len(given) == count
    if not (is_listed and all(isinstance(each, str) for each in given)):
        raise InputError(f"Each example must be {wanted}, not {repr(given)[:60]}.")
    return given


def _recipe(keywords: dict[str, Any]) -> Recipe:
    known = [field.name for field in fields(Recipe)]
    if unknown := sorted(keywords.keys() - set(known)):
        raise InputError(f"There is no keyword {unknown[0]}. Choose from {', '.join(known)}.")
    return Recipe(**keywords)


def _trained(trainer: Trainer) -> Adapter:
    for _ in range(trainer.steps):
        trainer.step()
    return trainer.adapter.copy()


def teach(model: Model, examples: Iterable[Sequence[Any]], **recipe: Any) -> Adapter:
    """Make each reply likelier after its prompt. The keywords are `Recipe`'s."""
    require_model(model)
    if isinstance(examples, str | os.PathLike):
        raise InputError("Give a list of (prompt, reply), or read_examples(path) for a file.")
    listed = [
        it if isinstance(it, Example) else Example._make((*_texts(it, 2, "(prompt, reply)"), ()))
        for it in examples
    ]
    return _trained(Imitation(model, all_scored(model, listed), _recipe(recipe)))


def prefer(model: Model, choices: Iterable[Sequence[str]], **recipe: Any) -> Adapter:
    """DPO, on any number of (prompt, better reply, worse reply)."""
    require_model(model)
    listed = [_texts(each, 3, "(prompt, better, worse)") for each in choices]
    better, worse = (all_scored(model, [Example(it[0], it[at]) for it in listed]) for at in (1, 2))
    return _trained(Preference(model, [*zip(better, worse, strict=True)], _recipe(recipe)))


def load(path: str | os.PathLike[str], model: Model) -> Adapter:
    """From a folder or a zip file in `peft`'s format. `model` is the one that it was made for."""
    require_model(model)
    return from_files(peft_files.read(path), model)


def reply(model: Model, prompt: str, max_new_tokens: int | None = None) -> str:
    """The likeliest token each time, after the prompt as `teach` presents it."""
    require_model(model)
    if not isinstance(prompt, str):
        raise InputError(f"The prompt must be one text, not {prompt!r:.60}.")
    text = text_before_reply(model, Example(prompt, ""))
    return "".join(model.generate(text, max_new_tokens, temperature=0)).strip()
