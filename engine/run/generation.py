"""The loop: predict, draw a token, append it, predict again."""

from collections.abc import Iterator, Sequence
from typing import Literal

import torch
from torch import Tensor

from ..errors import InputError, NumbersOverflowedError
from ..gpu_lock import turn_on
from ..kernels import one_draw
from ..model import Context
from .edits import Edit
from .patches import Patch
from .probing import probe_for, require_reached
from .roomy_cache import RoomyCache
from .runnable import Runnable
from .sampling import Sampling, distribution, seeded

RIVALS = 5
AS_PREDICTED = Sampling()


class Step(str):
    """The text that one token adds (none, if it ends mid-character), and how it was chosen."""

    id: int
    probability: float  # the model's own, before temperature and filters
    rivals: list[tuple[int, float]]  # the likeliest ids at that moment
    stop: Literal["end", "length"] | None  # why nothing follows it


class Writing(Iterator[Step]):
    """Up to `count` tokens after `prompt` and `written`, one at a time."""

    def __init__(
        self,
        model: Runnable,
        prompt: Sequence[int],
        count: int,
        sampling: Sampling,
        edits: frozenset[Edit] = frozenset(),
        seed: int | None = None,
        written: Sequence[int] = (),
        patches: Sequence[Patch] = (),
        gives_end: bool = True,  # the end token is a step too
    ) -> None:
        self.model, self.left, self.sampling, self.gives_end = model, count, sampling, gives_end
        self.edits, self.patches, self._generator = edits, patches, seeded(seed)
        for _ in written:  # use up their draws, so that going on gives what never stopping would
            one_draw(torch.ones(model.config.vocab_size), self._generator)
        translates = model.objective == "translate"
        self.source = list(prompt) if translates else None
        self.ids = [model.tokenizer.roles["bos"], *written] if translates else [*prompt, *written]
        self._start = 1 if translates else 0  # a translation's text begins after BOS
        self._shown = len(model.tokenizer.decode(self.ids[self._start :]))
        # Without the causal mask a new token changes the earlier ones, so nothing can be kept.
        self.is_causal = model.config.causal and Edit("mask") not in edits | model.without
        self._cache = RoomyCache() if self.is_causal else None
        self._cross: Context | None = None
        self._is_first = True

    def __next__(self) -> Step:
        if self.left > 0:
            with turn_on(self.model.device), torch.inference_mode():
                if (step := self.choose(self.predict())) is not None:
                    return step
        self._cache = None
        raise StopIteration

    def predict(self) -> Tensor:
        """A score for every token that could come next."""
        return self.read()[0]

    def read(self, guessed: Sequence[int] = ()) -> Tensor:
        """Scores after the text, and after each guess. Only what isn't in the cache is read."""
        model, network, cache = self.model, self.model.network, self._cache
        if len(self.ids) > model.config.context:
            raise InputError(f"{model.name} holds {model.config.context:,} tokens, and is full.")
        first = cache.length if cache else 0
        probe = probe_for(model.config, self.edits | model.without, self.patches, first=first)
        if self.source is not None and self._is_first:
            self._cross = network.encode(model.batch_of(self.source), probe)
        unread = model.batch_of([*self.ids[first:], *guessed])
        final = network(unread, probe, cache=cache, cross=self._cross)
        require_reached(probe, self.patches if self._is_first else ())
        self._is_first = False
        return network.logits(final[0, -1 - len(guessed) :])

    def choose(self, logits: Tensor) -> Step | None:
        """Draw a token, and add it to the text. None for an end token that isn't to be given."""
        chances, tokenizer = logits.softmax(dim=-1), self.model.tokenizer
        if chances[0].isnan():
            self.left = 0
            raise NumbersOverflowedError("The numbers overflowed, so nothing is predicted.")
        if self.sampling.temperature == 0:
            chosen = int(logits.argmax())
        elif self.sampling == AS_PREDICTED:
            chosen = one_draw(chances, self._generator)
        else:
            chosen = one_draw(distribution(logits, self.sampling), self._generator)
        self.ids.append(chosen)
        text = tokenizer.decode(self.ids[self._start :])
        best = chances.topk(min(RIVALS, len(chances)))
        step, self._shown = Step(text[self._shown :]), len(text)
        step.id, step.probability = chosen, float(chances[chosen])
        step.rivals = list(zip(best.indices.tolist(), best.values.tolist(), strict=True))
        has_ended = chosen in tokenizer.end_ids
        self.left = 0 if has_ended else self.left - 1
        step.stop = "end" if has_ended else None if self.left else "length"
        return None if has_ended and not self.gives_end else step
