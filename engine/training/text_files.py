"""Turning a file that someone saved into text."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import chardet
import regex

from ..errors import InputError
from ..memory import readable_size

MOST_BYTES = 20 * 2**20
LEAST_CONFIDENCE = 0.05  # below it a guess is chance, and the commonest old encoding is likelier
# Almost any bytes decode somehow, but only text comes out with so few characters like these.
_UNPRINTABLE = regex.compile(r"[[\p{Cc}\p{Co}\p{Cn}]--[\s\x1b]]", regex.VERSION1)
MOST_UNPRINTABLE_SHARE = 0.02
# Documents that can be all printable characters, of which few are the writer's.
_MARKUP = {"{\\rtf": "a Rich Text (RTF) document", "%PDF-": "a PDF document"}


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str  # as people know it, such as "Windows-1251"


def check_size(size: int, name: str, most: int = MOST_BYTES) -> None:
    if size > most:
        raise InputError(
            f"{name} is too large: {readable_size(size)}, and the limit is {most / 2**20:g} MB."
        )


def tidy(text: str) -> str:
    """The same text, however its line ends and accents were stored."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _detected(data: bytes) -> str:
    # Ordinary ASCII can look like HZ or UTF-7. Where the library names nothing, as for a log
    # with colour codes, `_require_plain_text` has the last word.
    found = chardet.detect(
        data.replace(b"\r", b"\n"),  # so that line ends don't sway it
        max_bytes=max(len(data), 1),
        prefer_superset=True,
        exclude_encodings=["hz", "utf-7"],
        no_match_encoding=None,
    )
    if found["encoding"] is None:
        return "utf-8"
    return found["encoding"] if found["confidence"] >= LEAST_CONFIDENCE else "Windows-1252"


def _line_after(text: str) -> int:
    return tidy(text).count("\n") + 1


def _stray_byte(data: bytes, name: str, encoding: str, at: int) -> InputError:
    line = _line_after(data[:at].decode(encoding, errors="replace"))
    return InputError(
        f"{name} is not all {encoding}: line {line:,} has a stray byte (0x{data[at]:02X}). "
        "Retype that part in an editor, and save the file as UTF-8."
    )


def _require_undamaged(data: bytes, name: str) -> None:
    """One bad byte makes UTF-8 pass for some older encoding, which garbles every other letter."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        readable = data.decode(errors="ignore")
        stray = len(data) - len(readable.encode())
        if len(readable) - len(readable.encode("ascii", errors="ignore")) > stray:
            raise _stray_byte(data, name, "UTF-8", error.start) from None


def _require_plain_text(text: str, name: str) -> None:
    for opening, kind in _MARKUP.items():
        if text.lstrip().startswith(opening):
            raise InputError(f"{name} is {kind}, not plain text. Save it as UTF-8 text.")
    if len(_UNPRINTABLE.findall(text)) > MOST_UNPRINTABLE_SHARE * len(text):
        raise InputError(
            f"{name} is not plain text: it is a binary file, or in an unusual encoding. "
            "Save it as UTF-8 text."
        )
    if "\0" in text:
        line = _line_after(text.partition("\0")[0])
        raise InputError(f"{name} has a zero byte on line {line:,}, as only binary files should.")
    if not text.strip():
        raise InputError(f"{name} is empty.")


def _decoded(data: bytes, name: str, most: int, stated: str | None = None) -> Decoded:
    check_size(len(data), name, most)
    encoding = stated or _detected(data)
    label = encoding.upper().removesuffix("-SIG").replace("WINDOWS", "Windows")
    if not stated and not label.startswith(("UTF-16", "UTF-32")) and b"\0" not in data:
        _require_undamaged(data, name)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        _require_plain_text(data.decode(encoding, errors="replace"), name)
        raise _stray_byte(data, name, label, error.start) from None
    except (LookupError, ValueError):
        raise InputError(f"There is no text encoding called {encoding[:40]!r}.") from None
    _require_plain_text(text, name)
    return Decoded(text, "ASCII" if data.isascii() and len(text) == len(data) else label)


def decode_exactly(data: bytes, name: str, most: int) -> str:
    return _decoded(data, name, most).text


def decode(data: bytes, name: str, most: int = MOST_BYTES, encoding: str | None = None) -> Decoded:
    """A tidied text. Its encoding is detected unless given, so tell the user which was read."""
    exact = _decoded(data, name, most, encoding)
    return Decoded(tidy(exact.text), exact.encoding)


def read_file(path: Path, encoding: str | None = None) -> Decoded:
    try:
        check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)  # a pipe states no size
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error
    return decode(data, str(path), encoding=encoding)
