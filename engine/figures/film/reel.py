"""Beats, and the data in which they travel to the player."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
from markupsafe import Markup

from ..glossary import as_text
from ..markup import Event
from .frame import TALL, WIDE, Frame, Screen
from .shapes import Shape

BULKY = ("values", "tip")
WORDS_A_SECOND = 5.5  # reading goes on while the picture moves


@dataclass(frozen=True)
class Dial:
    """A slider over a beat's variants."""

    label: str
    texts: Sequence[str]
    tour: Sequence[int] = ()  # the variants that it visits by itself, while playing


@dataclass(frozen=True)
class Words:
    """What a beat says, which is the same on every screen."""

    caption: Markup
    line: Markup
    link: tuple[str, Event] | None = None  # a button beside the slider
    variant: int = 0  # the one that is shown first
    dial: Dial | None = None
    moves: float = 1.8  # seconds


Beat = Callable[[Frame], Words]  # it draws on the frame


def reel(beats: Sequence[Beat], screens: Sequence[Screen] = (WIDE, TALL)) -> bytes:
    """JSON. Each shape, list of field names and bulky field is written once, in a pool."""
    numbers: dict[bytes, int] = {}

    def number(value: object) -> int:
        return numbers.setdefault(msgspec.json.encode(value), len(numbers))

    def packed(shape: Shape) -> list[object]:
        parts = msgspec.to_builtins(shape)
        values = [number(part) if name in BULKY else part for name, part in parts.items()]
        return [number([*parts]), *values]

    def numbered(shapes: list[Shape]) -> list[int]:
        return [number(packed(shape)) for shape in shapes]

    written = []
    for beat in beats:
        frames: dict[str, object] = {}
        for screen in screens:
            words = beat(frame := Frame(screen))
            frames[screen.name] = {
                "size": [screen.width, screen.height],
                "shapes": numbered(frame.shapes),
                "cues": frame.cues,
                "variants": [numbered(variant.shapes) for variant in frame.variants],
            }
        text = as_text(words.caption + " " + words.line)
        read = len(text.split()) / WORDS_A_SECOND
        said = {"caption": str(words.caption), "line": str(words.line), "text": text}
        lasts = {"lasts": round(max(words.moves + 2.5, read + 1), 1)}
        written.append(vars(words) | said | lasts | {"frames": frames})
    encoded = msgspec.json.encode({"pool": [*map(msgspec.Raw, numbers)], "beats": written})
    return encoded.replace(b"<", b"\\u003c")  # so that it can stand inside a script element
