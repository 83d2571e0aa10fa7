"""What is being explained: an answer at one place, perhaps rather than a rival."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ... import run
from ...errors import InputError
from ...run import Trace
from ...run.edits import Edits
from ...tokenizers import Tokenizer, display
from ...tokenizers.labels import Labels

LONGEST_WORD = 200  # characters


@dataclass(frozen=True)
class Question:
    position: int  # the token that makes the prediction
    target: int
    rival: int | None = None

    @property
    def scored(self) -> list[int] | None:
        """The only ids whose scores matter, if that isn't all of them."""
        return None if self.rival is None else [self.target, self.rival]

    def lead(self, scores: Tensor) -> Tensor:
        """From rows of the `scored` logits: the log of the odds on the target.

        The odds are against the rival, or else against all other tokens together.
        """
        if self.rival is not None:
            return scores[..., 0] - scores[..., 1]
        others = scores.index_fill(-1, torch.tensor(self.target, device=scores.device), -torch.inf)
        return scores[..., self.target] - others.logsumexp(dim=-1)

    def lead_in(self, trace: Trace) -> float:
        logits = trace.logits_at(self.position)
        return float(self.lead(logits[self.scored] if self.scored else logits))

    def leads_under(self, trace: Trace, each: Sequence[Edits]) -> Tensor:
        return finite(self.lead(run.scores(trace, each, at=self.position, only=self.scored)))


def finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise InputError("With these parts off, the numbers overflow once a token is changed.")
    return values.cpu()


def chance(lead: float) -> float:
    """The target's probability. With a rival, it is as if there were no other tokens."""
    return float(torch.tensor(lead, dtype=torch.float64).sigmoid())


def listed(tokenizer: Tokenizer, ids: Sequence[int], most: int = 6) -> str:
    labels = [f"“{label}”" for label in display.labels(tokenizer, ids)]
    return " ".join([*labels[:most], "…"] if len(labels) > most else labels)


def spelled(tokenizer: Tokenizer, word: str, logits: Tensor | None = None) -> list[int]:
    """A word's tokens. One without a space before it gets one, if that scores higher."""
    if len(word) > LONGEST_WORD:
        raise InputError(f"That is {len(word):,} characters. Give one word.")
    if tokenizer.skipped(word) or tokenizer.unknown_text(word):
        raise InputError(f"This model doesn't know “{word.strip()}”, so it can never say it.")
    if isinstance(tokenizer, Labels) and word.strip() and not tokenizer.encode(word):
        labels = listed(tokenizer, range(tokenizer.vocab_size))
        raise InputError(f"This model has no label “{word.strip()}”. It has {labels}.")
    if not (ids := tokenizer.encode(word)):
        raise InputError("Give a word to explain.")
    if tokenizer.kind != "BPE" or word[0].isspace() or ids[0] in tokenizer.special_ids:
        return ids
    spaced = tokenizer.encode(f" {word}")
    return spaced if logits is None or logits[spaced[0]] > logits[ids[0]] else ids


def one_token(tokenizer: Tokenizer, given: str | int, logits: Tensor | None = None) -> int:
    if isinstance(given, str):
        first, *rest = ids = spelled(tokenizer, given, logits)
        if rest:
            raise InputError(
                f"“{given}” is {len(ids)} tokens, {listed(tokenizer, ids)}, and a model predicts "
                f"one at a time. Give one, such as the first: {tokenizer.token(first)!r}."
            )
        return first
    try:
        id_ = operator.index(given)
    except TypeError as error:
        raise InputError(f"Give a word or a token's id, not a {type(given).__name__}.") from error
    if not 0 <= id_ < tokenizer.vocab_size:
        raise InputError(f"Token ids must be from 0 to {tokenizer.vocab_size - 1}.")
    return id_
