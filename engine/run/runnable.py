"""What a pass needs to know of a model. `engine.Model` adds text, and the calls that users make."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor

from ..gpu_lock import takes_turns
from ..lazy import cached_property
from ..model import Config, Transformer
from ..tokenizers import Tokenizer
from ..tokenizers.labels import Labels
from .edits import Edit

Objective = Literal["next", "masked", "translate", "classify"]


@dataclass(frozen=True, eq=False, repr=False)
class Runnable:
    name: str
    network: Transformer
    tokenizer: Tokenizer
    objective: Objective = "next"
    without: frozenset[Edit] = frozenset()  # parts that it was trained without
    editable: bool = field(default=False, kw_only=True)  # its weights may change between passes

    @property
    def config(self) -> Config:
        return self.network.config

    @cached_property
    def answers(self) -> Tokenizer:
        """What each logit is the score of: a token, or else one of a classifier's labels."""
        return Labels(self.config.labels) if self.config.labels else self.tokenizer

    @property
    def device(self) -> torch.device:
        return self.network.embedding.table.device

    def batch_of(self, ids: Sequence[int]) -> Tensor:
        return torch.tensor([ids], device=self.device)

    def segments_of(self, ids: Sequence[int]) -> Tensor | None:
        """Tokens after the first separator belong to a second sentence."""
        if self.config.n_segments < 2:
            return None
        separators = (self.batch_of(ids) == self.tokenizer.roles.get("separator", -1)).long()
        return (separators.cumsum(dim=1) - separators).clamp(max=1)

    @takes_turns
    @torch.no_grad()
    def logits(self, final: Tensor, only: Sequence[int] | None = None) -> Tensor:
        return self.network.logits(final, only)
