"""Medians of repeated runs, and tables that put each figure beside its baseline or its budget."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """Work beside the same work done another way."""

    HEADER: ClassVar = "| Work | Ours | Baseline | Speed-up | Target | |\n|---|--:|--:|--:|--:|---|"
    work: str
    ours: float  # seconds
    baseline: float
    target: float  # the speed-up wanted; below 1, ours may be that much slower

    def __str__(self) -> str:
        ratio = self.baseline / self.ours
        return (
            f"| {self.work} | {1000 * self.ours:,.0f} ms | {1000 * self.baseline:,.0f} ms "
            f"| {ratio:.2f}x | {self.target:.3g}x | {'met' if ratio >= self.target else 'MISSED'} |"
        )


@dataclass(frozen=True)
class Budgeted:
    """Work that has no baseline, only a time that it may take."""

    HEADER: ClassVar = "| Work | Time | Budget | |\n|---|--:|--:|---|"
    work: str
    taken: float  # seconds
    budget: float

    def __str__(self) -> str:
        return (
            f"| {self.work} | {1000 * self.taken:,.0f} ms | {1000 * self.budget:,.0f} ms "
            f"| {'met' if self.taken <= self.budget else 'MISSED'} |"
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


def print_table(rows: Iterable[Row | Budgeted]) -> None:
    """Markdown, a row at a time as each is measured. A row of the other kind begins a new table."""
    header = None
    for row in rows:
        if header != row.HEADER:
            print(f"\n{row.HEADER}" if header else row.HEADER)
            header = row.HEADER
        print(row, flush=True)
