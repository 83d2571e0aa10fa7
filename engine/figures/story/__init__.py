"""The story of one prediction. Each chapter is a file, with its words beside its pictures.

Every story has the same beats in the same order, so that a beat's number means the same for any
model and any prompt.
"""

from collections.abc import Sequence
from functools import partial

from ...analysis.story import Facts
from ..film.frame import TALL, WIDE, Screen
from ..film.reel import Beat, reel
from . import (
    again,
    blocks,
    feed_forward,
    heads,
    inside,
    prediction,
    query,
    reading,
    tokens,
    vectors,
)
from .script import Script, StoryBeat

CHAPTERS: dict[str, list[StoryBeat]] = {
    "Tokens": [*tokens.BEATS],
    "Vectors": [*vectors.BEATS],
    "Blocks": [*blocks.BEATS, *inside.BEATS],
    "Attention": [*query.BEATS, *reading.BEATS, *heads.BEATS],
    "Feed-forward": [*feed_forward.BEATS],
    "Prediction": [*prediction.BEATS],
    "Again": [*again.BEATS],
}
BEATS = [beat for beats in CHAPTERS.values() for beat in beats]
OUTLINE = [(title, len(beats)) for title, beats in CHAPTERS.items()]


def number_of(name: str) -> int:
    """Of the beat that the function of this name draws."""
    return [beat.__name__ for beat in BEATS].index(name) + 1


def opening(facts: Facts) -> Beat:
    """The first beat, which is quick to make. It plays while the others are being made."""
    return partial(BEATS[0], Script(facts, is_live=True, is_opening=True))


def told(facts: Facts, is_live: bool = False, screens: Sequence[Screen] = (WIDE, TALL)) -> bytes:
    script = Script(facts, is_live)
    return reel([partial(beat, script) for beat in BEATS], screens)
