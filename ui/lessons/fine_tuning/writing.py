"""Several texts written at once, which every visitor who asks for the same ones shares."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from engine import InputError, Model
from engine.figures.markup import chip, row, tag
from engine.run.generation import Step, Writing
from engine.run.sampling import Sampling
from engine.tokenizers.display import visible
from ui.server import passes, streams
from ui.server.limits import prompt_tokens
from ui.widgets import layout
from ui.widgets.text import html

Texts = list[list[Step]]
Draw = Callable[[Texts], Markup]


class Ask(NamedTuple):
    model: Model
    ids: tuple[int, ...]
    most: int  # tokens
    temperature: float = 0
    seed: int = 0

    def steps(self) -> Writing:
        return Writing(self.model, self.ids, self.most, Sampling(self.temperature), seed=self.seed)


def ask(model: Model, text: str, most: int, temperature: float = 0, seed: int = 0) -> Ask:
    ids = model.encode(text, prompt_tokens(model))
    if not (room := model.config.context - len(ids)):
        raise InputError(f"That fills all {len(ids):,} tokens that {model.name} holds.")
    return Ask(model, tuple(ids), min(most, room), temperature, seed)


def _kept(asked: Ask, streamed: list[Step]) -> list[Step]:
    return streamed or [*asked.steps()]  # if it was known a moment ago, and has been forgotten


def written(asks: Sequence[Ask], draw: Draw | None = None, at_last: Draw | None = None) -> Texts:
    """`draw` shows them as they grow, and the finished texts too, unless `at_last` does."""
    keys = [passes.identity((_kept, *each)) for each in asks]
    texts: Texts = [[] for _ in asks]
    new = [at for at, key in enumerate(keys) if not passes.queue().has(key)]
    place, drawn = st.empty(), 0.0
    for steps in streams.arriving([asks[at].steps() for at in new]) if new else ():
        for at, own in zip(new, steps, strict=True):
            texts[at] += own
        if draw and time.monotonic() - drawn > layout.PROGRESS_SECONDS:
            with place:
                html(draw(texts))
            drawn = time.monotonic()
    each = zip(asks, texts, keys, strict=True)
    texts = [passes.run(partial(_kept, asked, steps), key) for asked, steps, key in each]
    if draw := at_last or draw:
        finished = draw(texts)
        with place:
            html(finished)
    return texts


def first_sentence(steps: Sequence[Step]) -> list[Step]:
    ends = (at for at, step in enumerate(steps, 1) if at > 1 and step.strip()[-1:] in [*".!?"])
    return [*steps[: next(ends, len(steps))]]


def words(steps: Sequence[Step]) -> str:
    return "".join(step for step in steps if step.stop != "end")


def shown(steps: Sequence[Step], most_lines: int | None = None) -> Markup:
    """Its words, and how it ended. Empty lines would only push the rest out of sight."""
    lines = [line for line in words(steps).strip().split("\n") if line.strip()]
    ending = {"end": tag("small", " (it stops)"), "length": "\u00a0…"}
    stop = steps[-1].stop if steps else None
    if most_lines and len(lines) > most_lines:
        lines, stop = lines[:most_lines], "length"
    return tag(
        "div", "\n".join(lines), ending.get(stop or ""), class_="gf-text", dir="auto", tabindex=0
    )


def unknown_words(model: Model, text: str) -> Markup | None:
    if not (unknown := [*dict.fromkeys(model.tokenizer.unknown_text(text))]):
        return None
    named = (chip(visible(word[:30])) for word in unknown[:6])
    more = f"and {len(unknown) - 6} more, " if len(unknown) > 6 else ""
    return row(f"{model.name} doesn't know", *named, f"{more}and reads UNK (unknown) instead.")
