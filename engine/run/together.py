"""Writing many texts at once. A step reads every weight once, however many texts it serves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..gpu_lock import turn_on
from ..model import KVCache
from .generation import Step, Writing
from .probing import probe_for
from .resuming import shared_length
from .runnable import Runnable

MOST_TEXTS = 64
MOST_BYTES = 2**29  # of keys and values, in `write_all`
TOKENS_A_STEP = 256  # of prompts: texts that are under way don't wait for a crowd to be read
WORTH_SHARING = 8  # tokens at the start of two prompts

Outcome = Step | Exception | None  # None: it has ended with nothing more to give


def length_needed(text: Writing) -> int:
    return len(text.ids) + text.left


def can_join(text: Writing) -> bool:
    """Does it differ from other texts in nothing but its tokens and its dice?"""
    config = text.model.config
    is_plain = text.is_causal and not (text.edits or text.patches) and text.source is None
    return is_plain and config.positions != "relative" and length_needed(text) <= config.context


def bytes_a_text(model: Runnable, length: int) -> int:
    config = model.config
    return 4 * 2 * config.n_layers * config.kv_heads * config.d_k * length


@dataclass(kw_only=True)
class _Rows(KVCache):
    """Some rows of a batch's keys and values. Each row writes at its own places."""

    kept: Sequence[Tensor]  # for each layer's keys and then its values: (text, head, token, d_k)
    at: tuple[Tensor, ...]  # the texts, heads and places of the new tokens

    def extend(self, layer: str, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        first = 2 * int(layer[:-1])
        keys, values = self.kept[first : first + 2]
        keys[self.at], values[self.at] = k, v
        return keys, values


class Batch:
    """Texts of one model that grow to at most `length` tokens. They may come and go at any step."""

    def __init__(self, model: Runnable, length: int) -> None:
        self.model, self.length = model, length
        self.texts: list[Writing] = []  # by row
        config = model.config
        self._kept = torch.zeros(0, 2 * config.n_layers, config.kv_heads, length, config.d_k)

    @property
    def nbytes(self) -> int:
        return self._kept.nbytes

    def step(self, wanted: Sequence[Writing]) -> dict[Writing, Outcome]:
        """One more token for each text that has a row, and for as many new ones as fit a step."""
        with turn_on(self.model.device), torch.inference_mode():
            self._keep_only([text for text in wanted if text.left > 0])
            new = [text for text in wanted if text.left > 0 and text not in self.texts]
            self._make_room(len(self.texts) + len(new))
            finals = [self._read(0, [len(it.ids) - 1 for it in self.texts])] if self.texts else []
            if new:
                finals.append(self._admit(new))
            if not finals:
                return {}
            scores = self.model.network.logits(torch.cat(finals))
            return {text: _chosen(text, own) for text, own in zip(self.texts, scores, strict=True)}

    def _keep_only(self, wanted: Sequence[Writing]) -> None:
        """The last row moves into each gap."""
        for row in reversed(range(len(self.texts))):
            if self.texts[row] not in wanted:
                last = self.texts.pop()
                if row < len(self.texts):
                    self.texts[row], self._kept[row] = last, self._kept[len(self.texts)]

    def _make_room(self, rows: int) -> None:
        """It grows by doubling, and shrinks once two thirds are unused."""
        if not rows <= len(self._kept) <= 3 * rows:
            old, shape = self._kept[: len(self.texts)], self._kept.shape[1:]
            # On a CPU, rows take no memory until they are used.
            self._kept = torch.empty(max(rows, 2 * len(old)), *shape, device=self.model.device)
            self._kept[: len(old)] = old

    def _admit(self, new: Sequence[Writing]) -> Tensor:
        """Each starts from the longest beginning that it shares with a text already read."""
        first, starts, widest = len(self.texts), list[int](), 0
        for text in new:
            shared = [shared_length(text.ids[:-1], other.ids) for other in self.texts]
            start = max(shared[:first], default=0)
            widest = max(widest, len(text.ids) - start)
            could_share_later = max(shared[first:], default=0) >= start + WORTH_SHARING
            if starts and (could_share_later or widest * (len(starts) + 1) > TOKENS_A_STEP):
                break
            row = self._kept[len(self.texts)].zero_()  # an old NaN would spread, even if masked
            if start:
                row[:, :, :start] = self._kept[shared.index(start), :, :, :start]
            self.texts.append(text)
            starts.append(start)
        return self._read(first, starts)

    def _read(self, first: int, starts: Sequence[int]) -> Tensor:
        """The last token's final vector, for rows from `first` on, each read from its own start."""
        model, network, config = self.model, self.model.network, self.model.config
        unread = [text.ids[start:] for text, start in zip(self.texts[first:], starts, strict=False)]
        rows, width = len(unread), max(map(len, unread))
        ids = model.batch_of([id_ for own in unread for id_ in own + own[-1:] * (width - len(own))])
        lasts = model.batch_of([len(own) - 1 for own in unread]).T
        # Filler stands just past its text's end, where the next token will overwrite it.
        offsets = torch.arange(width, device=model.device).minimum(lasts + 1)
        places = model.batch_of(starts).T + offsets
        keys = torch.arange(int(places.max()) + 1, device=model.device)

        probe, flat = probe_for(config, model.without), places.flatten()
        x = network.embedding(ids, flat, None, probe.at("embedding")).view(rows, width, -1)
        own = network.stack.context(flat, probe)
        turn = own.rotation and tuple(each.view(rows, 1, width, -1) for each in own.rotation)
        texts, heads = (torch.arange(n, device=model.device) for n in (rows, config.kv_heads))
        cache = _Rows(
            kept=self._kept[first : first + rows, :, :, : len(keys)].unbind(1),
            at=(texts[:, None, None], heads[:, None], places[:, None]),
        )
        own = replace(own, visible=keys <= places[:, None, :, None], rotation=turn, cache=cache)  # type: ignore[arg-type]
        final: Tensor = network.stack(x, own, None, probe)
        return final.take_along_dim(lasts[..., None], dim=1)[:, 0]


def _chosen(text: Writing, logits: Tensor) -> Outcome:
    """One text's failure is no other's."""
    try:
        return text.choose(logits)
    except Exception as error:
        return error.with_traceback(None)


def write_all(texts: Sequence[Writing]) -> list[list[Step]]:
    """What each gives alone, up to float32 rounding. They are all of one model."""
    written = {text: [] if can_join(text) else list(text) for text in texts}
    # Longest first: neighbours then need little filler, and the first of a batch sets its length.
    waiting = sorted((text for text in texts if text.left > 0), key=length_needed, reverse=True)
    while waiting:
        model, length = waiting[0].model, length_needed(waiting[0])
        batch, most = Batch(model, length), MOST_BYTES // bytes_a_text(model, length)
        alike = [text for text in waiting if 2 * length_needed(text) > length]
        while alike := [text for text in alike if text.left > 0]:
            for text, outcome in batch.step(alike[: min(max(most, 1), MOST_TEXTS)]).items():
                if isinstance(outcome, Exception):
                    raise outcome
                written[text] += [] if outcome is None else [outcome]
        waiting = [text for text in waiting if text.left > 0]
    return [written[text] for text in texts]
