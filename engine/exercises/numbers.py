"""Reading a number as people type it: 0.25, .25, 0,25, 25%, 1/4, ¼, −3, 14 400."""

import math
import re
import unicodedata

from ..errors import InputError

LONGEST = 40  # characters
_TIDY = str.maketrans(
    dict.fromkeys("−–—‐‑﹣－", "-")
    | dict.fromkeys("⁄∕÷／", "/")
    | dict.fromkeys("٫．·", ".")
    | dict.fromkeys("'’٬", " ")
    | dict.fromkeys("％٪", "%")
    | {"，": ",", "＋": "+"}
)
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_WHOLE_TEXT = re.compile(r"(?:[=≈~] ?)?([-+]?) ?(.+?) ?(%|per ?cent)?")
_FRACTION = re.compile(r"(?:(\d+) (?=\d+ ?/ ?\d+$))?([\d.,]+) ?/ ?(-?)([\d.,]+)")
_PLAIN = re.compile(r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?")
_GROUPED = re.compile(r"(?!0)\d{1,3}([., ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def _unsigned(text: str) -> list[float]:
    found = [float(text.replace(",", "."))] if _PLAIN.fullmatch(text) else []
    if grouped := _GROUPED.fullmatch(text):
        found.append(float(text.replace(grouped[1], "").replace(",", ".")))
    return found


def _sizes(text: str) -> list[float]:
    if not (fraction := _FRACTION.fullmatch(text)):
        return _unsigned(text)
    whole, over, minus, under = fraction.groups()
    if 0 in _unsigned(under):
        raise InputError("Nothing can be divided by 0.")
    sign = -1 if minus else 1
    # Both halves follow one habit, so 1,000/2,000 is a half whichever it is.
    halves = _unsigned(over), _unsigned(under)
    pairs = [(halves[0][at], halves[1][at]) for at in (0, -1)] if all(halves) else []
    return [int(whole or 0) + sign * top / bottom for top, bottom in pairs]


def readings(typed: str, may_be_percent: bool = False) -> list[float]:
    """All that it can mean. 1,000 is one in Berlin and a thousand in London, in that order.

    With `may_be_percent`, a bare 25 can also mean 25%.
    """
    if not typed.strip():
        raise InputError("Type a number first.")
    spelled = _VULGAR.sub(lambda it: f" {unicodedata.normalize('NFKC', it[0])}", typed)
    text = " ".join(spelled.translate(_TIDY).lower().split())
    parts = _WHOLE_TEXT.fullmatch(text) if len(typed) <= LONGEST else None
    sizes = _sizes(parts[2]) if parts else []
    if not parts or not sizes or not all(map(math.isfinite, sizes)):
        raise InputError("That can't be read as one number. Write it like 3, −0.25, 1/4 or 25%.")
    sign, is_percent = -1 if parts[1] == "-" else 1, bool(parts[3])
    found = [sign * size / (100 if is_percent else 1) for size in sizes]
    if may_be_percent and not is_percent:
        found += [value / 100 for value in found if value > 1]
    return list(dict.fromkeys(found))
