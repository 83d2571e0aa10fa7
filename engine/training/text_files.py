"""Turning a file that someone saved into text."""

import math
import unicodedata
from pathlib import Path

import charset_normalizer
import regex

from ..errors import InputError
from ..memory import readable_size

MOST_BYTES = 20 * 2**20
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Almost any bytes decode somehow, but only text comes out with so few characters like these.
_UNPRINTABLE = regex.compile(r"[[\p{Cc}\p{Co}\p{Cn}]--[\s\x1b]]", regex.VERSION1)
MOST_UNPRINTABLE_SHARE = 0.02


def check_size(size: int, name: str, most: int = MOST_BYTES) -> None:
    if size > most:
        raise InputError(
            f"{name} is too large: {readable_size(size)}, and the limit is {most / 2**20:g} MB."
        )


def tidy(text: str) -> str:
    """The same text, however its line ends and accents were stored."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _is_binary(text: str) -> bool:
    return "\0" in text or len(_UNPRINTABLE.findall(text)) > MOST_UNPRINTABLE_SHARE * len(text)


def decode_exactly(data: bytes, name: str, most: int) -> str:
    check_size(len(data), name, most)
    # The first encoding that fits every byte wins. Given a longer sample, the library would prefer
    # whichever reading looks tidiest, and garble UTF-8 that mixes scripts.
    match = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or _is_binary(text := str(match)):
        raise InputError(
            f"{name} is not plain text: it is a binary file, or in an unusual encoding. "
            "Save it as UTF-8 text."
        )
    if not text.strip():
        raise InputError(f"{name} is empty.")
    return text


def decode_text(data: bytes, name: str, most: int = MOST_BYTES) -> str:
    return tidy(decode_exactly(data, name, most))


def read_text(path: Path) -> str:
    try:
        check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            return decode_text(file.read(MOST_BYTES + 1), str(path))  # a pipe states no size
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error
