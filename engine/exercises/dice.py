"""Chance that comes out the same on every machine, so that paper and screen always agree."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


class UnsuitableError(Exception):
    """These numbers make a poor exercise, so others are drawn."""


def need(condition: object) -> None:
    if not condition:
        raise UnsuitableError


class Dice:
    """Python promises to keep only `random()` the same, and torch promises nothing."""

    def __init__(self, seed: str) -> None:
        self._source = random.Random()
        self._source.seed(seed, version=2)

    def whole(self, low: int, high: int) -> int:
        """Both ends can come up."""
        return low + int(self._source.random() * (high - low + 1))

    def vector(self, width: int, low: int, high: int) -> list[int]:
        return [self.whole(low, high) for _ in range(width)]

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.whole(0, len(options) - 1)]

    def some_of(self, options: Sequence[T], count: int) -> list[T]:
        left = list(options)
        return [left.pop(self.whole(0, len(left) - 1)) for _ in range(count)]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.some_of(options, len(options))
