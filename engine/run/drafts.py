"""Speculative decoding: a small model guesses a few tokens, and a large one checks them at once."""

from collections.abc import Iterator
from typing import NamedTuple

from ..clocks import stopwatch
from ..errors import InputError
from .reading import Reader, Start
from .resuming import shared_length
from .runnable import Runnable


class Round(NamedTuple):
    """One pass of the large model."""

    drafted: list[int]
    accepted: int  # the draft's first few
    own: list[int]  # the checker's token after those, unless they end the text
    drafting_seconds: float
    checking_seconds: float

    @property
    def ids(self) -> list[int]:
        return self.drafted[: self.accepted] + self.own


def rounds(start: Start, drafter: Runnable, count: int, ahead: int) -> Iterator[Round]:
    """Up to `count` tokens, each the model's own top guess. With 0 `ahead`, nothing is drafted."""
    _require_a_match(start, drafter, count, ahead)
    checker, quick = Reader(start), Reader(Start(drafter, start.prompt, written=start.written))
    text, ends = [*start.ids], start.model.tokenizer.end_ids
    while (left := len(start.ids) + count - len(text)) > 0:
        seconds, draft = stopwatch(drafter.device), list[int]()
        while len(draft) < min(ahead, left - 1) and not (draft and draft[-1] in ends):
            draft.append(int(quick.logits([text + draft]).argmax()))
        drafting, seconds = seconds(), stopwatch(start.model.device)
        wanted = checker.logits([text + draft], last=len(draft) + 1)[0].argmax(dim=-1).tolist()
        accepted = shared_length(draft, wanted)
        own = [] if accepted and draft[accepted - 1] in ends else [wanted[accepted]]
        text += draft[:accepted] + own
        for reader in (checker, quick):  # what was rejected leaves their caches
            reader.back_to(len(text) - 1)
        yield Round(draft, accepted, own, drafting, seconds())
        if text[-1] in ends:
            return


def _require_a_match(start: Start, drafter: Runnable, count: int, ahead: int) -> None:
    model = start.model
    if ahead < 0:
        raise InputError(f"The tokens to guess ahead must be 0 or more, not {ahead}.")
    if not start.is_causal:
        raise InputError(
            "Without the causal mask each token would see the guesses after it, so one pass can't "
            "check them."
        )
    theirs, own = ((it.objective, it.config.vocab_size) for it in (drafter, model))
    if theirs != own or drafter.tokenizer.decode(start.ids) != model.tokenizer.decode(start.ids):
        raise InputError(f"{drafter.name} doesn't write the same tokens as {model.name}.")
    if len(start.ids) + count - 1 > drafter.config.context:
        raise InputError(f"{drafter.name} holds only {drafter.config.context:,} tokens.")
