"""How wide words will be, near enough to lay them out before any browser has measured them."""

import unicodedata
from functools import cache

_NARROW_AND_WIDE = {  # in ems, near enough for any humanist sans-serif
    " ": 0.21,
    "iljI.,:;'!|·": 0.26,
    "tfr()[]-/": 0.33,
    "sczxkvy“”?": 0.45,
    "aeg0123456789": 0.5,
    "mwMW%@…": 0.81,
}


@cache
def _width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.15
    usual = 0.61 if character.isupper() else 0.55
    return next((ems for some, ems in _NARROW_AND_WIDE.items() if character in some), usual)


def width_of(words: str, size: float) -> float:
    return size * sum(map(_width, words))


def fitted(words: str, size: float, room: float) -> str:
    """Cut short, where squeezing it a little wouldn't be enough."""
    if width_of(words, size) <= 1.25 * room:
        return words
    words = words[:80]
    while len(words) > 1 and width_of(f"{words}…", size) > 1.1 * room:
        words = words[:-1]
    return f"{words}…"


def wrapped(words: str, size: float, room: float) -> str:
    lines: list[str] = []
    for word in words.split(" "):
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)
