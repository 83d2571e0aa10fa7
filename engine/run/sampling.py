"""From scores to one chosen token."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import InputError, whole

ROUNDING = 1e-6  # in float32, 0.5 + 0.3 can fall this far short of the 0.8 that it reaches


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise InputError(f"Temperature must be 0 or more, not {self.temperature}.")
        if self.top_k < 0:
            raise InputError(f"top_k must be 0 (keep all) or more, not {self.top_k}.")
        if not 0 < self.top_p <= 1:
            raise InputError(f"top_p must be above 0 and at most 1, not {self.top_p}.")

    @property
    def filters(self) -> bool:
        return bool(self.top_k) or self.top_p < 1


def tempered(logits: Tensor, temperature: float) -> Tensor:
    """softmax(logits / temperature). At zero, all of the probability goes to the top score."""
    if temperature == 0:
        return torch.zeros_like(logits).scatter(-1, logits.argmax(dim=-1, keepdim=True), 1.0)
    below_top = logits - logits.amax(dim=-1, keepdim=True)  # so that dividing can't overflow
    return (below_top / min(max(temperature, 1e-30), 1e30)).softmax(dim=-1)


def filtered(ranked: Tensor, top_k: int, top_p: float) -> Tensor:
    """Keep the k likeliest, then the fewest of those whose shares reach p. Best comes first."""
    if top_k:
        ranked = ranked * (torch.arange(ranked.size(-1), device=ranked.device) < top_k)
        ranked = ranked / ranked.sum(dim=-1, keepdim=True)
    if top_p < 1:
        before = ranked.cumsum(dim=-1) - ranked
        ranked = ranked * (before < max(top_p * (1 - ROUNDING), 1e-30))
        ranked = ranked / ranked.sum(dim=-1, keepdim=True)
    return ranked


def distribution(logits: Tensor, sampling: Sampling) -> Tensor:
    """The chance that each token of the vocabulary is drawn."""
    chances = tempered(logits, sampling.temperature)
    if sampling.temperature == 0 or not sampling.filters:
        return chances
    most = min(sampling.top_k or len(chances), len(chances))
    ids = logits.topk(most).indices  # by score: a high temperature can round chances together
    kept = filtered(chances[ids], most, sampling.top_p)
    return torch.zeros_like(chances).scatter(0, ids, kept)


def draw(chances: Tensor, generator: torch.Generator, count: int = 1) -> Tensor:
    return torch.multinomial(chances.cpu(), count, replacement=True, generator=generator)


def seeded(seed: int | None) -> torch.Generator:
    """A generator of the caller's own: torch's default one is shared by all threads."""
    generator = torch.Generator()
    if seed is None:
        generator.seed()
    elif not -(2**63) <= (seed := whole("seed", seed)) < 2**64:
        raise InputError("The seed must be a whole number that fits in 64 bits.")
    else:
        generator.manual_seed(seed)
    return generator
