"""Small problems with exactly one right answer."""

import random
from collections.abc import Callable

from .world import is_held_out

DIGITS = 6


def _rearranged(rule: Callable[[str], str]) -> Callable[[random.Random], tuple[str, str]]:
    def problem(rng: random.Random) -> tuple[str, str]:
        digits = "".join(rng.choices("0123456789", k=DIGITS))
        return f"{digits}=", rule(digits)

    return problem


def _add(rng: random.Random) -> tuple[str, str]:
    a, b = rng.randrange(100), rng.randrange(100)
    return f"{a:02}+{b:02}=", f"{a + b:03}"


TASKS = {
    "copy": _rearranged(lambda digits: digits),
    "reverse": _rearranged(lambda digits: digits[::-1]),
    "sort": _rearranged(lambda digits: "".join(sorted(digits))),
    "add": _add,
}


def problems(task: str, count: int, held_out: bool = False) -> list[tuple[str, str]]:
    """Questions and their answers. A held-out question never appears in training."""
    rng, found = random.Random(0), list[tuple[str, str]]()
    while len(found) < count:
        question, answer = TASKS[task](rng)
        if is_held_out(question) == held_out:
            found.append((question, answer))
    return found
