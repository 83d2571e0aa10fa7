"""How much of the time training may take, how fast it really goes, and so when a run will end."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from .job import Rules

SAVED_SECONDS = 10  # a share that went unused for up to this long can be made up for
MEMORY_SECONDS = 20  # of the running averages


@dataclass(frozen=True)
class Claim:
    cost: float  # seconds of work to come
    jobs: int  # who wait for it: each gets an equal share of the time


@dataclass(frozen=True)
class Outlook:
    seconds: float
    break_at: int | None = None  # about the step that it reaches, if a crowd keeps it from its last


def _blend(old: float, new: float, seconds: float) -> float:
    return new + (old - new) * math.exp(-seconds / MEMORY_SECONDS)


class Pace:
    def __init__(self) -> None:
        self.free_at = -math.inf  # when the share allows the next step
        # The parts of a turn that aren't lost. Other pages come in bursts, which say little about
        # the next minute. A slow or shared machine lasts, so that is believed at once.
        self.left_by_pages = self.left_by_machine = 1.0
        self._watched = 0.0  # seconds
        self.correction = 1.0  # real costs, over estimated ones

    def charge(self, cost: float, spent: float, began: float, ended: float, rules: Rules) -> None:
        """`spent` is the processor time of the whole process."""
        if rules.cpu_share < 1:
            owed = cost / rules.cpu_share / rules.at_once
            self.free_at = max(self.free_at, began - SAVED_SECONDS) + owed
        taken = ended - began
        if had := min(taken, max(cost, spent)):
            self.left_by_pages = _blend(self.left_by_pages, min(1.0, cost / had), taken)
            self._watched = min(self._watched + taken, MEMORY_SECONDS)
            trust = min(1.0, taken / self._watched)
            self.left_by_machine += trust * (had / taken - self.left_by_machine)

    def compare(self, cost: float, expected: float) -> None:
        if expected:
            self.correction = _blend(self.correction, cost / expected, expected)

    def wait(self, mine: Claim, others: Sequence[Claim], rules: Rules, now: float) -> float:
        meanwhile = sum(min(it.cost, mine.cost * it.jobs / mine.jobs) for it in others)
        cost = (mine.cost + meanwhile) / rules.at_once
        saved = min(SAVED_SECONDS, now - self.free_at)
        flat_out = max(cost, mine.cost) / max(self.left_by_pages * self.left_by_machine, 0.01)
        return max(flat_out, cost / rules.cpu_share - saved) if rules.cpu_share < 1 else flat_out

    def outlook(
        self,
        mine: Claim,
        steps: range,
        others: Sequence[Claim],
        until_break: float,
        rules: Rules,
        now: float,
    ) -> Outlook:
        """`steps` are those still to be taken."""

        def wait_until(step: int) -> float:
            part = (step - steps.start + 1) / len(steps)
            return self.wait(Claim(mine.cost * part, mine.jobs), others, rules, now)

        if (whole := self.wait(mine, others, rules, now)) <= until_break:
            return Outlook(whole)
        return Outlook(until_break, steps.start + bisect(steps, until_break, key=wait_until))
