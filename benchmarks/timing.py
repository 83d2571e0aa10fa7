"""Medians of repeated runs, and a table that puts each figure beside its baseline."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
HEADER = "| Work | Ours | Baseline | Speed-up | Target | |\n|---|--:|--:|--:|--:|---|"


@dataclass(frozen=True)
class Row:
    work: str
    ours: float  # seconds
    baseline: float
    target: float  # the speed-up wanted; below 1, ours may be that much slower

    @property
    def ratio(self) -> float:
        return self.baseline / self.ours

    @property
    def met(self) -> bool:
        return self.ratio >= self.target

    def __str__(self) -> str:
        return (
            f"| {self.work} | {1000 * self.ours:,.0f} ms | {1000 * self.baseline:,.0f} ms "
            f"| {self.ratio:.2f}x | {self.target:.3g}x | {'met' if self.met else 'MISSED'} |"
        )


def seconds(work: Callable[[T], object], given: T) -> float:
    start = time.perf_counter()
    work(given)
    return time.perf_counter() - start


def medians(fresh: Callable[[], T], repeats: int, *sides: Callable[[T], object]) -> list[float]:
    """Each side's median time. They take turns on each fresh input, so noise falls on all alike.

    One extra round comes first and isn't counted. Nor is the time that `fresh` takes.
    """
    rounds = []
    for _ in range(repeats + 1):
        given = fresh()
        rounds.append([seconds(side, given) for side in sides])
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def print_table(rows: Iterable[Row]) -> list[Row]:
    """Markdown, a row at a time as each is measured."""
    print(HEADER, flush=True)
    printed = []
    for row in rows:
        print(row, flush=True)
        printed.append(row)
    return printed
