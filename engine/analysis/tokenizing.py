"""Comparing tokenizers: what each keeps of a text, and what it loses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

import regex

from ..tokenizers import Tokenizer
from ..tokenizers.bpe import GPT2_PATTERN
from ..tokenizers.bpe_trainer import Merge, tokenizer_from


@dataclass(frozen=True)
class RoundTrip:
    ids: list[int]
    exact: bool
    changes: list[tuple[str, str]]  # (typed, returned) spans, which are equal where nothing changed
    losses: list[str]


def round_trip(tokenizer: Tokenizer, text: str) -> RoundTrip:
    ids = tokenizer.encode(text)
    returned = tokenizer.decode(ids)
    if returned == text:
        return RoundTrip(ids, True, [(text, text)], [])
    before, after = (
        re.findall(r"\w+|<UNK>|<unk>|\[UNK\]|\s+|.", t, re.DOTALL) for t in (text, returned)
    )
    spans = SequenceMatcher(None, before, after).get_opcodes()
    changes = [("".join(before[a:b]), "".join(after[c:d])) for _, a, b, c, d in spans]
    unknown = len(tokenizer.unknown_text(text))
    signs = {
        f"{unknown:,} unknown": unknown > 0,
        "case": text != text.lower() and tokenizer.encode("A") == tokenizer.encode("a"),
        "spacing": tokenizer.kind != "character"
        and re.findall(r"\s+", text) != re.findall(r"\s+", returned),
    }
    return RoundTrip(
        ids, False, changes, [loss for loss, seen in signs.items() if seen] or ["accents or signs"]
    )


def padded_batch(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    """Rows of one length: BOS, the text, EOS, then PAD."""
    roles = tokenizer.roles
    rows = [[roles["bos"], *tokenizer.encode(text), roles["eos"]] for text in texts]
    return [row + [roles["pad"]] * (max(map(len, rows)) - len(row)) for row in rows]


def after_merges(merges: Sequence[Merge], text: str) -> tuple[Tokenizer, list[int]]:
    tokenizer = tokenizer_from(list(merges))
    return tokenizer, tokenizer.encode(text)


class Cut(NamedTuple):
    log_chance: float
    pieces: tuple[str, ...]


def likeliest_cuts(word: str, log_chances: Mapping[str, float], count: int) -> list[Cut]:
    """Unigram's choice first, then the runners-up. Each extends a good cut of a shorter start."""
    best = [[Cut(0.0, ())]]
    for end in range(1, len(word) + 1):
        cuts = (
            Cut(before.log_chance + log_chances[piece], (*before.pieces, piece))
            for start in range(end)
            if (piece := word[start:end]) in log_chances
            for before in best[start]
        )
        best.append(nlargest(count, cuts))
    return best[-1]


def longest_word(text: str, most: int) -> str:
    """The longest chunk that GPT-2's BPE would work on, up to `most` bytes."""
    chunks = (chunk for chunk in regex.findall(GPT2_PATTERN, text) if len(chunk.encode()) <= most)
    return max(chunks, key=len, default=" tokenization")


def first_chunk(text: str) -> str:
    return next(iter(regex.findall(GPT2_PATTERN, text)), "")
