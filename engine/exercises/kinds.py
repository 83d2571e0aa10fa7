"""The three kinds of exercise, and how each judges what a learner enters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from markupsafe import Markup

from ..errors import InputError
from ..figures.base import Drawing
from ..figures.markup import joined, tag
from .dice import need
from .numbers import readings
from .writing import Grid, number, share

APART = 3  # tolerances between a right answer and a known mistake, or between two mistakes


class Verdict(NamedTuple):
    is_right: bool
    hint: str = ""


@dataclass(frozen=True, kw_only=True)
class Exercise:
    kind: ClassVar[str]
    title: str
    story: Markup  # the situation, and the rule that the model follows
    given: Sequence[Grid]
    asked: Markup
    steps: Sequence[Markup]

    @property
    def solved(self) -> str:
        """The answer, as a key gives it."""
        raise NotImplementedError

    def check(self, entered: Sequence[str]) -> Verdict:
        """`entered` has a text for each box. One that can't be read raises an InputError."""
        raise NotImplementedError

    def tables(self) -> Markup:
        return tag("div", *(grid.markup() for grid in self.given), class_="gf-givens")

    def working(self) -> Markup:
        return tag("ol", joined(tag("li", step) for step in self.steps), class_="gf-steps")


def _only(entered: Sequence[str]) -> str:
    if isinstance(entered, str) or len(entered) != 1:
        raise InputError("This exercise takes a list of one answer.")
    return entered[0]


def need_apart(values: Iterable[float], gap: float = 0.5) -> None:
    need(all(round(b - a, 6) > gap for a, b in pairwise(sorted(values))))


@dataclass(frozen=True, kw_only=True)
class WorkOut(Exercise):
    kind = "Work it out"
    answer: float
    mistakes: Sequence[tuple[float, str]]  # the number that each leads to, and its hint
    nudge: str  # for a number that no known mistake explains
    form: Literal["whole", "decimal", "share"] = "whole"

    def __post_init__(self) -> None:
        need_apart([self.answer, *(value for value, _ in self.mistakes)], APART * self.tolerance)

    @property
    def tolerance(self) -> float:
        """Enough for someone who rounds to two decimal places at every step."""
        return {"whole": 0.05, "decimal": 0.02, "share": 0.01}[self.form]

    @property
    def wanted(self) -> str:
        return {
            "whole": "a whole number",
            "decimal": "to two decimal places",
            "share": "to the nearest 1%",
        }[self.form]

    @property
    def solved(self) -> str:
        return self.written(self.answer)

    def written(self, value: float) -> str:
        return share(value) if self.form == "share" and abs(value) <= 1 else number(value)

    def check(self, entered: Sequence[str]) -> Verdict:
        meant = readings(_only(entered), may_be_percent=self.form == "share")

        def is_near(value: float, tolerances: float = 1, among: Sequence[float] = meant) -> bool:
            return any(round(abs(it - value), 9) <= tolerances * self.tolerance for it in among)

        if is_near(self.answer, 0 if self.form == "whole" else 1):
            return Verdict(True)
        for reading, (value, hint) in product(meant, self.mistakes):
            if is_near(value, among=[reading]):  # as it was typed, before any other meaning
                return Verdict(False, hint)
        if is_near(self.answer, APART):
            return Verdict(False, f"Close. Round only at the end: the answer is {self.wanted}.")
        if is_near(-self.answer):
            return Verdict(False, "The size is right. Check the minus signs.")
        return Verdict(False, self.nudge)


@dataclass(frozen=True, kw_only=True)
class Predict(Exercise):
    kind = "Predict"
    options: Mapping[str, str]  # each, with the hint for someone who wrongly chooses it
    right: str

    def __post_init__(self) -> None:
        assert self.right in self.options

    @property
    def solved(self) -> str:
        return self.right

    def check(self, entered: Sequence[str]) -> Verdict:
        if (chosen := _only(entered)) not in self.options:
            raise InputError("Choose one of the answers on offer.")
        return Verdict(True) if chosen == self.right else Verdict(False, self.options[chosen])


def up_or_down(before: float, after: float, hint: str) -> dict[str, Any]:
    """The `options` and the `right` one, for a number that a change may move."""
    up, down, same = "It goes up", "It goes down", "It stays the same"
    if after == before:
        return {"options": dict.fromkeys([up, down, same], hint), "right": same}
    need(round(abs(after - before), 6) > 0.02)
    wrong_way = f"It does move, but check which way. {hint}"
    options = {up: wrong_way, down: wrong_way, same: f"This change does reach it. {hint}"}
    return {"options": options, "right": up if after > before else down}


class Entry(Protocol):
    """What the boxes of a goal take."""

    @property
    def wanted(self) -> str: ...

    def read(self, typed: str) -> Any: ...


@dataclass(frozen=True)
class Between:
    low: float
    high: float
    step: float = 1

    @property
    def wanted(self) -> str:
        return f"numbers from {number(self.low)} to {number(self.high)}"

    def read(self, typed: str) -> float:
        for value in readings(typed):
            if self.low <= value <= self.high:
                return value
        raise InputError(f"Keep to {self.wanted}.")


class Outcome(NamedTuple):
    is_reached: bool
    said: str  # how things stand
    picture: Drawing
    hint: str  # if the goal isn't reached


@dataclass(frozen=True, kw_only=True)
class Goal(Exercise):
    """Whatever is entered goes through the model, so every way of reaching the goal counts."""

    kind = "Reach the goal"
    boxes: Sequence[str]  # their labels
    takes: Entry
    start: Sequence[str]
    solution: Sequence[str]  # one of many
    judge: Callable[[list[Any]], Outcome]
    sketch: Drawing | None = None  # to draw on, for someone who has only paper

    def __post_init__(self) -> None:
        need(not self.outcome(self.start).is_reached and self.outcome(self.solution).is_reached)

    @property
    def solved(self) -> str:
        return f"For example {', '.join(self.solution)}"

    def outcome(self, entered: Sequence[str]) -> Outcome:
        if isinstance(entered, str) or len(entered) != len(self.boxes):
            raise InputError(f"This exercise takes a list of {len(self.boxes)} answers.")
        values = []
        for label, typed in zip(self.boxes, entered, strict=True):
            try:
                values.append(self.takes.read(typed))
            except InputError as error:
                raise InputError(f"{label}: {error}") from None
        return self.judge(values)

    def check(self, entered: Sequence[str]) -> Verdict:
        outcome = self.outcome(entered)
        return Verdict(True) if outcome.is_reached else Verdict(False, outcome.hint)


def typed(values: Iterable[float]) -> list[str]:
    return [number(value) for value in values]
