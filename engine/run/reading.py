"""Passes over texts that grow, for writing that is more than one token after another."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..errors import NumbersOverflowedError
from ..gpu_lock import takes_turns
from ..model import KVCache
from .edits import Edit
from .probing import probe_for
from .runnable import Runnable

Rows = Sequence[Sequence[int]]


class Start(NamedTuple):
    """Where writing begins."""

    model: Runnable
    prompt: tuple[int, ...]
    edits: frozenset[Edit] = frozenset()
    written: tuple[int, ...] = ()

    @property
    def off(self) -> frozenset[Edit]:
        return self.edits | self.model.without

    @property
    def source(self) -> tuple[int, ...]:
        return self.prompt if self.model.objective == "translate" else ()

    @property
    def ids(self) -> tuple[int, ...]:
        """The text that grows. A translator's is its own, which opens with BOS."""
        opening = (self.model.tokenizer.roles["bos"],) if self.source else self.prompt
        return *opening, *self.written

    @property
    def is_causal(self) -> bool:
        """If not, a new token changes the earlier ones, so nothing can be kept."""
        return self.model.config.causal and Edit("mask") not in self.off

    def text_of(self, ids: Sequence[int], with_end: bool = False) -> str:
        """What these tokens add to the text."""
        tokenizer, before = self.model.tokenizer, self.written if self.source else self.ids
        added = [id_ for id_ in ids if with_end or id_ not in tokenizer.end_ids]
        return tokenizer.decode([*before, *added])[len(tokenizer.decode(before)) :]


def finite(logits: Tensor) -> Tensor:
    if not logits.sum().isfinite():
        raise NumbersOverflowedError("The numbers overflowed, so nothing is predicted.")
    return logits


class Reader:
    """Give it whole texts of one length. It works out only the tokens that its cache lacks."""

    def __init__(self, start: Start, caches: bool = True) -> None:
        self.start, self.device = start, start.model.device
        self.cache = KVCache() if caches and start.is_causal else None
        self.recorded: dict[str, Tensor] = {}  # by the last pass
        self._read_source()

    @takes_turns
    @torch.inference_mode()
    def _read_source(self) -> None:
        model, source = self.start.model, self.start.source
        probe = probe_for(model.config, self.start.off)
        self.cross = model.network.encode(model.batch_of(source), probe) if source else None

    @property
    def n_kept(self) -> int:
        return self.cache.length if self.cache else 0

    @takes_turns
    @torch.inference_mode()
    def logits(self, rows: Rows, last: int = 1, keep: Collection[str] = ()) -> Tensor:
        """(row, token, vocabulary), after each of the `last` tokens."""
        network, first = self.start.model.network, self.n_kept
        probe = probe_for(network.config, self.start.off, first=first, keep=keep)
        ids = torch.tensor([row[first:] for row in rows], device=self.device)
        final = network(ids, probe, cache=self.cache, cross=self.cross)
        self.recorded = probe.plan.recorded
        return finite(network.logits(final[:, -last:]))

    @takes_turns
    @torch.inference_mode()
    def back_to(self, n_tokens: int) -> None:
        if self.cache and n_tokens < self.n_kept:
            self.cache = self.cache.up_to(n_tokens) if n_tokens else KVCache()

    @takes_turns
    @torch.inference_mode()
    def follow(self, rows: Sequence[int]) -> None:
        """The next texts go on from these rows of the last."""
        if self.cache:
            self.cache = self.cache.of_rows([*rows])
