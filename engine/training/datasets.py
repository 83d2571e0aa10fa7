"""Token ids arranged as batches of inputs and the targets that should be predicted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..lazy import cached_property
from ..run.runnable import Objective
from ..run.sampling import seeded
from ..tokenizers import Tokenizer

IGNORED = -100  # a target that doesn't count towards the loss
MASKED_SHARE = 0.15
QUICK_TOKENS = 4096  # held-out tokens scored while training runs
BIGRAM_TOKENS = 200_000


@dataclass(frozen=True)
class Batch:
    inputs: Tensor  # (row, token)
    targets: Tensor  # (row, token)
    source: Tensor | None = None  # the sentence to translate

    def __getitem__(self, rows: slice | Tensor) -> "Batch":
        source = None if self.source is None else self.source[rows]
        return Batch(self.inputs[rows], self.targets[rows], source)

    def to(self, device: torch.device) -> "Batch":
        source = None if self.source is None else self.source.to(device)
        return Batch(self.inputs.to(device), self.targets.to(device), source)


@dataclass(eq=False, kw_only=True)
class Dataset(ABC):
    tokenizer: Tokenizer
    context: int
    objective: Objective
    about: str
    example: str
    exact_answers: bool = False

    @abstractmethod
    def batch(self, rows: int, generator: torch.Generator) -> Batch: ...

    @abstractmethod
    def _held_out(self) -> Batch: ...

    @cached_property
    def held_out(self) -> Batch:
        """Every held-out target, once."""
        return self._held_out()

    @cached_property
    def quick_held_out(self) -> Batch:
        """A fixed, evenly spread part of it."""
        rows, length = self.held_out.inputs.shape
        return self.held_out[torch.arange(0, rows, math.ceil(rows * length / QUICK_TOKENS))]

    @property
    def nbytes(self) -> int:
        parts = [*vars(self).values()]
        parts += [it for part in parts if isinstance(part, Batch) for it in vars(part).values()]
        return sum(part.nbytes for part in parts if isinstance(part, Tensor))

    @property
    def uniform_loss(self) -> float:
        """The loss of giving every token the same chance."""
        return math.log(self.tokenizer.vocab_size)

    @cached_property
    def bigram_loss(self) -> float:
        """The held-out loss of a table of which token follows which, with no neural network."""
        size, generator = self.tokenizer.vocab_size, seeded(0)
        rows = BIGRAM_TOKENS // self.context // 20 + 1
        drawn = [self._bigrams(self.batch(rows, generator)) for _ in range(20)]
        before, after = torch.cat(drawn, dim=1)
        pairs, counts = (before * size + after).unique(return_counts=True)
        alone = (after.bincount(minlength=size) + 1) / (len(after) + size)
        asked_before, asked_after = self._bigrams(self.quick_held_out)
        asked = asked_before * size + asked_after
        at = torch.searchsorted(pairs, asked).clamp(max=len(pairs) - 1)
        seen = counts[at] * (pairs[at] == asked)
        # Witten-Bell smoothing: a token with many different followers expects more new ones.
        variety = (pairs // size).bincount(minlength=size)[asked_before].clamp(min=1)
        total = before.bincount(minlength=size)[asked_before]
        return float(-((seen + variety * alone[asked_after]) / (total + variety)).log().mean())

    def _bigrams(self, batch: Batch) -> Tensor:
        before = batch.inputs.roll(1, dims=1) if self.objective == "masked" else batch.inputs
        counted = batch.targets != IGNORED
        return torch.stack([before[counted], batch.targets[counted]])


@dataclass(eq=False, kw_only=True)
class RunningText(Dataset):
    """Windows cut from one long text, to predict either each next token or masked ones."""

    train_ids: Tensor
    held_out_ids: Tensor
    starts: Tensor | None = None  # where windows may begin, if not anywhere

    def batch(self, rows: int, generator: torch.Generator) -> Batch:
        length = self.context + 1
        if self.objective == "masked":  # short windows too, as an encoder sees a text's length
            length = round(2 * (self.context / 2) ** float(torch.rand((), generator=generator)))
            rows = rows * self.context // length
        if self.starts is None:
            first = torch.randint(len(self.train_ids) - length + 1, (rows,), generator=generator)
        else:
            first = self.starts[torch.randint(len(self.starts), (rows,), generator=generator)]
        windows = self.train_ids[first[:, None] + torch.arange(length)].long()
        if self.objective == "masked":
            return self._masked(windows, generator)
        return Batch(windows[:, :-1], windows[:, 1:])

    def _masked(self, windows: Tensor, generator: torch.Generator) -> Batch:
        """As in BERT, a few chosen tokens are left or swapped, so that none can be trusted."""
        chance = torch.rand(windows.shape, generator=generator)
        chosen = (chance < MASKED_SHARE) | (chance == chance.amin(dim=1, keepdim=True))
        fate = torch.rand(windows.shape, generator=generator)
        swapped = torch.randint(self.tokenizer.vocab_size, windows.shape, generator=generator)
        inputs = windows.masked_fill(chosen & (fate < 0.8), self.tokenizer.roles["mask"])
        inputs = torch.where(chosen & (fate > 0.9), swapped, inputs)
        return Batch(inputs, windows.masked_fill(~chosen, IGNORED))

    def _held_out(self) -> Batch:
        ids = self.held_out_ids.long()
        if self.objective == "masked":
            length = min(self.context, len(ids))
            return self._masked(ids[: len(ids) // length * length].view(-1, length), seeded(0))
        spare = (0, -(len(ids) - 1) % self.context)
        inputs, targets = F.pad(ids[:-1], spare), F.pad(ids[1:], spare, value=IGNORED)
        return Batch(inputs.view(-1, self.context), targets.view(-1, self.context))


@dataclass(eq=False, kw_only=True)
class Examples(Dataset):
    """Separate questions, each with one right answer."""

    train_rows: Batch
    held_out_rows: Batch
    questions: Sequence[tuple[str, str]]  # a few held-out ones, with their answers

    def batch(self, rows: int, generator: torch.Generator) -> Batch:
        chosen = torch.randint(len(self.train_rows.inputs), (rows,), generator=generator)
        return self.train_rows[chosen]

    def _held_out(self) -> Batch:
        return self.held_out_rows


def padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (longest - len(row))] for row in rows])


def in_parts(batch: Batch, vocab_size: int) -> Iterator[Batch]:
    """Few enough rows at a time that their logits stay small."""
    rows, length = batch.inputs.shape
    step = max(1, min(QUICK_TOKENS, 2**21 // vocab_size) // length)
    return (batch[first : first + step] for first in range(0, rows, step))
