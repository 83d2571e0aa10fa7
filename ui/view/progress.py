"""Which set of exercises a visitor has, and how far they have got.

Their browser keeps it, and hands it over when a tab connects. No link holds any of it.
"""

import msgspec

from engine.exercises import MOST_SEED

from . import state
from .settings import EVERYWHERE, Whole

FIRST_SET = 1
MOST_KEPT = 200  # exercises: five whole sets, and more
LONGEST_RECORD = 3000


class Attempt(msgspec.Struct, frozen=True, omit_defaults=True):
    entered: tuple[str, ...] = ()
    drawn: tuple[str, ...] = ()  # the last try at a goal that could be read
    is_checked: bool = False  # they have asked about `entered`, and not only typed it
    wrong: int = 0
    shows_steps: bool = False
    is_done: bool = False


def key(seed: int, stage: str, name: str) -> str:
    return f"{seed}/{stage}/{name}"


def attempt(key: str) -> Attempt:
    try:
        return msgspec.json.decode(state.view().progress.get(key, "{}"), type=Attempt)
    except msgspec.DecodeError:
        return Attempt()


def _keep(records: list[tuple[str, str]]) -> None:
    state.view().progress = dict(records[-MOST_KEPT:])


def record(key: str, attempt: Attempt) -> None:
    """The latest comes last."""
    others = [it for it in state.view().progress.items() if it[0] != key]
    _keep([*others, (key, msgspec.json.encode(attempt).decode())])


def restore(stored: str) -> None:
    try:
        records = msgspec.json.decode(stored, type=dict[str, str])
    except msgspec.DecodeError:
        records = {}
    _keep([it for it in records.items() if sum(map(len, it)) <= LONGEST_RECORD])


def clear() -> None:
    _keep([])


def _last_set() -> int:
    """So that someone who comes back without their link finds their own set."""
    seed = next(reversed(state.view().progress), "").partition("/")[0]
    return int(seed) if seed.isdecimal() and len(seed) < 9 else FIRST_SET


SET = Whole("set", "Set", below=MOST_SEED + 1, default=lambda page: _last_set(), scope=EVERYWHERE)
