"""Building a dataset from each source: a text, the made-up world, a task, sentence pairs."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..run.runnable import Objective
from ..tokenizers import CharacterTokenizer, Tokenizer, WordTokenizer
from ..tokenizers.corpus_trainer import train_on_corpus
from . import tasks, translation, world
from .datasets import IGNORED, Batch, Examples, RunningText, padded
from .long_texts import Progress, parts

Tokens = Literal["char", "word", "bpe"]
HELD_OUT_SHARE = 0.1
MOST_WORDS = 4000  # rarer words become UNK
BPE_MERGES = 768
MOST_UNKNOWN_SHARE = 0.5
LEARNING, ENCODING, ENCODING_HELD_OUT = (0, 0.4), (0.4, 0.94), (0.94, 1)  # shares of the work


def _ids(tokenizer: Tokenizer, pieces: Iterable[str]) -> Tensor:
    ids = array("i")  # four bytes a token, where a list would take forty
    for piece in pieces:
        ids.extend(tokenizer.encode(piece))
    return torch.from_numpy(np.asarray(ids, dtype=np.int32))


def _learn_tokens(
    tokens: Tokens, train: str, held_out: str, mask: bool, progress: Progress | None
) -> Tokenizer:
    if tokens == "char":
        return CharacterTokenizer.train(parts(train + held_out, progress, LEARNING), mask)
    if tokens == "word":
        return WordTokenizer.train(parts(train, progress, LEARNING), MOST_WORDS, mask)
    return train_on_corpus(train, BPE_MERGES, mask)


def _running_text(
    train: str,
    held_out: str,
    tokens: Tokens | Tokenizer,
    context: int,
    objective: Objective,
    about: str,
    progress: Progress | None = None,
) -> RunningText:
    if context < 2:
        raise InputError(f"The context must be at least 2 tokens, not {context}.")
    if isinstance(tokens, str):
        tokens = _learn_tokens(tokens, train, held_out, objective == "masked", progress)
    train_ids = _ids(tokens, parts(train, progress, ENCODING))
    held_out_ids = _ids(tokens, parts(held_out, progress, ENCODING_HELD_OUT))
    if len(train_ids) <= 2 * context or len(held_out_ids) < 2:
        raise InputError(
            f"The text is too short: it has {len(train_ids) + len(held_out_ids):,} tokens, and a "
            f"context of {context} needs about {round((2 * context + 2) / 0.9):,}. "
            "Use a longer text or a smaller context."
        )
    unknown = int((train_ids == tokens.roles.get("unk", -1)).count_nonzero()) / len(train_ids)
    if unknown > MOST_UNKNOWN_SHARE:
        raise InputError(
            f"{unknown:.0%} of this text is unknown to the tokenizer. "
            "Start a new model with character or BPE tokens."
        )
    shown = min(context // 2, 24 if tokens.kind == "character" else 8)
    example = tokens.decode(tokens.encode(train.lstrip()[:400])[:shown])
    return RunningText(
        tokenizer=tokens,
        context=context,
        objective=objective,
        about=about,
        example=example.rstrip() or tokens.decode(train_ids[:shown].tolist()),
        train_ids=train_ids,
        held_out_ids=held_out_ids,
    )


def from_text(
    text: str,
    tokens: Tokens | Tokenizer = "char",
    context: int = 64,
    objective: Objective = "next",
    progress: Progress | None = None,
) -> RunningText:
    """The last tenth of the text is held out. To cancel, raise from `progress`."""
    cut = int(len(text) * (1 - HELD_OUT_SHARE))
    about = f"Trained from scratch on a text of {len(text):,} characters."
    return _running_text(text[:cut], text[cut:], tokens, context, objective, about, progress)


def from_world(
    tokens: Tokens | Tokenizer = "word",
    context: int = 64,
    objective: Objective = "next",
    count: int = 25_000,
) -> RunningText:
    train, held_out = " ".join(world.sentences(count)), " ".join(world.sentences(600, True))
    data = _running_text(train, held_out, tokens, context, objective, world.ABOUT)
    data.example = "the cat chased the mouse and the"
    if objective == "masked":
        data.example += " [MASK] hid"
    if len(data.tokenizer.encode(data.example)) >= context:
        data.example = "the cat"
    if data.tokenizer.kind == "word":  # prompts begin where sentences do
        stop = data.tokenizer.encode(".")[0]
        data.starts = (data.train_ids[: -context - 1] == stop).nonzero()[:, 0] + 1
    return data


def from_task(task: str, tokenizer: Tokenizer | None = None) -> Examples:
    tokenizer = tokenizer or CharacterTokenizer("0123456789+=")

    def rows(problems: Sequence[tuple[str, str]]) -> Batch:
        ids = torch.tensor(
            [[*tokenizer.encode(q + a), tokenizer.roles["eos"]] for q, a in problems]
        )
        targets = ids[:, 1:].clone()
        targets[:, : len(problems[0][0]) - 1] = IGNORED  # the question itself is random
        return Batch(ids[:, :-1], targets)

    held_out = tasks.problems(task, 500, held_out=True)
    return Examples(
        tokenizer=tokenizer,
        context=16,
        objective="next",
        about=f"Trained from scratch to {task} digits, as in {''.join(held_out[0])}.",
        example=held_out[0][0],
        exact_answers=True,
        train_rows=rows(tasks.problems(task, 20_000)),
        held_out_rows=rows(held_out),
        questions=held_out[:4],
    )


def from_translation(tokenizer: Tokenizer | None = None, count: int = 10_000) -> Examples:
    train, held_out = translation.pairs(count), translation.pairs(1000, held_out=True)
    tokenizer = tokenizer or WordTokenizer.train(" ".join(" ".join(pair) for pair in train))
    pad, bos, eos = (tokenizer.roles[role] for role in ("pad", "bos", "eos"))

    def rows(pairs: Sequence[tuple[str, str]]) -> Batch:
        outputs = [tokenizer.encode(japanese) for _, japanese in pairs]
        return Batch(
            padded([[bos, *ids] for ids in outputs], pad),
            padded([[*ids, eos] for ids in outputs], IGNORED),
            padded([tokenizer.encode(english) for english, _ in pairs], pad),
        )

    return Examples(
        tokenizer=tokenizer,
        context=32,
        objective="translate",
        about=translation.ABOUT,
        example="the cat chased the white mouse in the garden",
        exact_answers=True,
        train_rows=rows(train),
        held_out_rows=rows(held_out),
        questions=held_out[:4],
    )
