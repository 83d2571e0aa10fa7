"""What a learner does to an exercise. Each event names its own, whatever is on screen by then."""

import json
import random

import msgspec
from msgspec.structs import replace

from engine import InputError
from engine.exercises import Exercise, Goal, for_stage
from engine.exercises.numbers import LONGEST

from ..view import progress
from ..view.lesson import Action
from ..view.page import Page
from ..view.progress import SET, Attempt

WRONG_BEFORE_STEPS = 2
SETS_TO_DRAW = range(1000, 10_000)  # easy to note down, and clear of a class's first hundreds


class Answer(msgspec.Struct):
    seed: int
    name: str
    entered: tuple[str, ...] = ()


def about(seed: int, name: str, *entered: str) -> str:
    """An action's argument."""
    return json.dumps({"seed": seed, "name": name, "entered": entered})


def _opened(page: Page, argument: str) -> tuple[str, Exercise, tuple[str, ...]]:
    sent = msgspec.json.decode(argument, type=Answer)
    exercises = for_stage(page.lesson.name, sent.seed)
    if sent.name not in exercises:
        raise InputError("This stage has no such exercise.")
    entered = tuple(text[: LONGEST + 1] for text in sent.entered[:9])  # still too long to read
    return progress.key(sent.seed, page.lesson.name, sent.name), exercises[sent.name], entered


def _enter(page: Page, argument: str, is_checked: bool) -> None:
    key, exercise, entered = _opened(page, argument)
    before = progress.attempt(key)
    now = replace(before, entered=entered, is_checked=is_checked)
    try:
        is_right = exercise.check(entered).is_right
    except InputError:  # the page says why, and it doesn't count as wrong
        progress.record(key, now)
        return
    is_repeat = before.is_checked and before.entered == entered
    wrong = before.wrong + (is_checked and not is_right and not is_repeat)
    shows_steps = before.shows_steps or wrong >= WRONG_BEFORE_STEPS
    drawn = entered if isinstance(exercise, Goal) else ()
    now = replace(now, drawn=drawn, wrong=wrong, shows_steps=shows_steps)
    progress.record(key, replace(now, is_done=before.is_done or is_right))


def _show_steps(page: Page, argument: str) -> None:
    key, _, _ = _opened(page, argument)
    progress.record(key, replace(progress.attempt(key), shows_steps=True))


def _start_again(page: Page, argument: str) -> None:
    progress.record(_opened(page, argument)[0], Attempt())


def _another_set(page: Page, _: str) -> None:
    now = SET(page)
    page.set({SET: next(it for it in random.sample(SETS_TO_DRAW, 2) if it != now)})


ACTIONS: dict[str, Action] = {
    "check_answer": lambda page, argument: _enter(page, argument, is_checked=True),
    "try_answer": lambda page, argument: _enter(page, argument, is_checked=False),
    "show_steps": _show_steps,
    "start_exercise_again": _start_again,
    "another_set": _another_set,
    "clear_progress": lambda page, _: progress.clear(),
}
