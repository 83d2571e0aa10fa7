"""A training run that can be watched: its losses, its replies on the way, and what it forgets."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import regex
import torch
from torch import Tensor

from ..errors import InputError
from ..gpu_lock import turn_on
from ..language_model import Model
from ..run import branching
from ..run.branching import Branches, Scored
from .adapter import Adapter
from .examples import prompt_ids
from .sites import sites_of
from .trainers import PART_BYTES, Imitation, Preference, Recipe, Trainer, bytes_per_token

LOOKS = 4  # after the one at the start
REPLY_TOKENS = 20
_SENTENCE = regex.compile(r".+?[.!?](?=\s|$)")
Ids = tuple[int, ...]


@dataclass(frozen=True)
class Task:
    """All that decides a run, beside the model."""

    texts: tuple[Scored, ...]
    recipe: Recipe
    watched: tuple[Ids, ...] = ()  # prompts, to which it replies now and then
    unrelated: tuple[Scored, ...] = ()
    prefers: bool = False  # the first text to the second


class Needs(NamedTuple):
    parameters: int  # of the adapter
    memory: int  # bytes, for the longest text
    work: int  # in proportion to the time of one step


def needs(model: Model, task: Task) -> Needs:
    first = task.recipe.first_block(model.config)
    sites = [site for site in sites_of(model) if site.block >= first]
    longest = branching.length(task.texts) if task.prefers else max(len(t.ids) for t in task.texts)
    return Needs(
        task.recipe.rank * sum(site.inputs + site.outputs for site in sites),
        longest * bytes_per_token(model.config, task.recipe),
        branching.length(task.texts) * sum(site.inputs * site.outputs for site in sites),
    )


class Look(NamedTuple):
    step: int
    replies: list[str]  # to the watched prompts
    unrelated: Tensor  # the logarithm of each token's chance

    @property
    def unrelated_loss(self) -> float:
        return -float(self.unrelated.mean())


class Drop(NamedTuple):
    before: Ids
    token: int
    old: float
    new: float


@dataclass(frozen=True)
class Progress:
    """A run as it stood after some step. It never changes."""

    adapter: Adapter
    losses: list[float]  # after 0 steps, 1 step and so on
    totals: list[list[float]]  # and with each, the logarithm of each whole reply's chance
    first: list[Tensor]  # each text's scored tokens' chances, before any step
    latest: list[Tensor]
    looks: list[Look]

    @property
    def step(self) -> int:
        return len(self.losses) - 1

    @property
    def has_looked(self) -> bool:
        return self.looks[-1].step == self.step

    def largest_drop(self, unrelated: Sequence[Scored]) -> Drop:
        places = [(ids, at) for ids, start in unrelated for at in range(start, len(ids))]
        old, new = self.looks[0].unrelated.exp(), self.looks[-1].unrelated.exp()
        ids, at = places[worst := int((old - new).argmax())]
        return Drop(ids[:at], ids[at], float(old[worst]), float(new[worst]))


def readable(model: Model, sentences: Sequence[str]) -> tuple[Scored, ...]:
    """Those that the model has the tokens and the room for, with all but the first token scored."""
    found = []
    for sentence in sentences:
        with suppress(InputError):
            if (
                not model.tokenizer.unknown_text(sentence)
                and len(ids := model.encode(sentence)) > 1
            ):
                found.append(Scored(tuple(ids), 1))
    return tuple(found)


def first_sentence(text: str) -> str:
    line = " ".join(text.split())
    return found[0] if (found := _SENTENCE.match(line)) else line


def replies(
    model: Model, prompts: Sequence[Ids], temperature: float = 0, seed: int = 0
) -> list[str]:
    """One that is cut short ends in dots. A model that has no end token stops after a sentence."""
    count = max(1, min(REPLY_TOKENS, model.config.context - max(map(len, prompts), default=0)))
    seeds, texts = range(seed, seed + len(prompts)), []
    for steps in model.generate_many(prompts, count, temperature, top_p=0.9, seed=seeds):
        text = "".join(steps).strip()
        if not model.family and (sentence := _SENTENCE.match(text)):
            texts.append(sentence[0])
        else:
            texts.append(f"{text} …" if len(steps) == count else text)
    return texts


def reply_to(model: Model, prompt: str, limit: int) -> str:
    return replies(model, [tuple(prompt_ids(model, prompt, limit))])[0]


def two_replies(model: Model, prompt: str, limit: int, seed: int) -> list[str]:
    """Different first sentences, drawn by chance."""
    drawn = replies(model, [tuple(prompt_ids(model, prompt, limit))] * 6, 1.0, 6 * seed)
    different = [*dict.fromkeys(filter(None, map(first_sentence, drawn)))]
    different.sort(key=lambda text: text.endswith("…"))
    if len(different) < 2:
        raise InputError("It gave the same reply every time. Type a second one yourself.")
    return [text.removesuffix(" …") for text in different[:2]]


class Course:
    """Each item of `parts` is a short piece of work. Any thread may read `progress`."""

    def __init__(self, model: Model, task: Task, memory: int | None = None) -> None:
        self._memory = memory or PART_BYTES
        self.progress: Progress | None = None
        self.wants_look = False  # after the next step, whether or not one is due
        self.parts = self._parts(model, task)

    def _parts(self, model: Model, task: Task) -> Generator[None, None, None]:
        trainer: Trainer
        if task.prefers:
            trainer = Preference(model, [task.texts], task.recipe)
        else:
            trainer = Imitation(model, task.texts, task.recipe, self._memory)
        with turn_on(model.device):
            unrelated = Branches(model, task.unrelated, trainer.first) if task.unrelated else None
        due = {round(trainer.steps * at / LOOKS) for at in range(LOOKS + 1)}
        looks, totals = list[Look](), list[list[float]]()
        for step in range(trainer.steps + 1):
            yield from trainer.measure(learns=step < trainer.steps)
            if step in due or self.wants_look:
                self.wants_look = False
                with turn_on(model.device), torch.no_grad():
                    seen = unrelated.log_chances(trainer.model) if unrelated else [torch.empty(0)]
                said = replies(trainer.model, task.watched)
                looks = [*looks, Look(step, said, torch.cat([*seen]).cpu())]
            totals = [*totals, [float(each.sum()) for each in trainer.log_chances]]
            latest = [each.exp() for each in trainer.log_chances]
            first = self.progress.first if self.progress else latest
            adapter = trainer.adapter.copy()
            self.progress = Progress(adapter, trainer.losses[:], totals, first, latest, looks)
            if step < trainer.steps:
                trainer.nudge()
                yield
