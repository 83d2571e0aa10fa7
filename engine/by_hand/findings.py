"""What the small model's numbers amount to."""

from collections.abc import Sequence
from dataclasses import replace

from .design import INTENDED, Setup
from .working import Worked, work_out

TIE = 0.005  # closer than this, two numbers can print alike
UNCHANGED = 1e-5


def leader(values: Sequence[float]) -> int | None:
    """Where the highest is, unless it is shared."""
    second, first = sorted(values)[-2:]
    return values.index(first) if first - second > TIE else None


def is_right(done: Worked) -> bool:
    return leader(done.chances) == done.setup.target


def most_read(done: Worked, head: int) -> int | None:
    """The place that gets most of the last token's attention."""
    return leader(done.plain[f"shares{head}"][-1])


def loudest_neuron(done: Worked) -> int | None:
    fired = done.plain["fired"][-1]
    return leader(fired) if max(fired) > TIE else None


def changes(before: Worked, now: Worked) -> dict[tuple[str, int, int], float | None]:
    """Each cell that differs, with what it was. None if it is new."""
    found: dict[tuple[str, int, int], float | None] = {}
    for name, rows in now.plain.items():
        old = before.plain.get(name, [])
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                if r >= len(old) or c >= len(old[r]):
                    found[name, r, c] = None
                elif value != old[r][c] and abs(value - old[r][c]) > UNCHANGED:
                    found[name, r, c] = old[r][c]
    return found


def on_each_sentence(setup: Setup) -> list[Worked]:
    """These weights, on the sentences that the first weights were set for."""
    return [work_out(replace(setup, ids=ids, target=target)) for ids, target in INTENDED.items()]
