"""One share of a softmax, in the numbers that a person would get on a calculator."""

import math
from dataclasses import dataclass

LARGEST_READABLE_POWER = 10  # beyond it, e to that power has too many digits to follow


@dataclass(frozen=True)
class Share:
    less: float  # taken off every score first, which changes no share. Zero where none need be
    gap: float  # the score after that
    power: float  # and over the temperature
    positive: float  # e to that power
    total: float


def plainly(score: float, below_top: float, total: float, temperature: float = 1) -> Share:
    """`total` is the sum with the highest score taken off, as the model works it out."""
    top = score - below_top
    less = top if abs(top / temperature) > LARGEST_READABLE_POWER else 0.0
    gap = below_top if less else score
    whole = total * math.exp((top - less) / temperature)
    return Share(less, gap, gap / temperature, math.exp(gap / temperature), whole)
