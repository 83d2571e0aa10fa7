"""Tokens as a person can read them: whitespace shown, and parts of a character grouped."""

import codecs
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from .base import Tokenizer

_WHITESPACE = {" ": "·", "\n": "↵", "\t": "⇥", "\r": "␍"}


@dataclass(frozen=True)
class Shown:
    label: str  # enough to recognise it on an axis
    character: str = ""  # the text that it spells together with its neighbours, if it is a part
    part: int = 0  # which of those parts it is, from 1
    hex: str = ""


def visible(text: str) -> str:
    """`text` with every character that prints as nothing made visible."""
    shown = []
    for at, character in enumerate(text):
        category = unicodedata.category(character)
        joins_emoji = character == "\u200d" and 0 < at < len(text) - 1
        if character in _WHITESPACE:
            shown.append(_WHITESPACE[character])
        elif (category[0] in "CZ" and not joins_emoji) or character == "\ufffd":
            shown.append(f"‹U+{ord(character):04X}›")
        else:
            shown.append(f"◌{character}" if at == 0 and category[0] == "M" else character)
    return "".join(shown)


def piece_label(piece: bytes) -> str:
    """One token on its own: its text, or its bytes if it is not whole characters."""
    try:
        return visible(piece.decode())
    except UnicodeDecodeError:
        return f"‹{piece.hex(' ').upper()}›"


def label(tokenizer: Tokenizer, id_: int) -> str:
    return piece_label(tokenizer.piece(id_))


def show_pieces(pieces: Sequence[bytes]) -> list[Shown]:
    shown: list[Shown] = []
    group: list[bytes] = []
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    for at, piece in enumerate(pieces):
        group.append(piece)
        decoder.decode(piece)
        if decoder.getstate()[0] and at < len(pieces) - 1:  # a character is still unfinished
            continue
        whole = b"".join(group)
        text = whole.decode(errors="ignore")
        if len(group) == 1 or text.encode() != whole:
            shown += [Shown(piece_label(part)) for part in group]
        else:
            shown += [
                Shown(f"{visible(text)} {n}/{len(group)}", visible(text), n, part.hex(" ").upper())
                for n, part in enumerate(group, 1)
            ]
        group = []
    return shown


def show(tokenizer: Tokenizer, ids: Sequence[int]) -> list[Shown]:
    return show_pieces([tokenizer.piece(id_) for id_ in ids])


def labels(tokenizer: Tokenizer, ids: Sequence[int]) -> list[str]:
    return [token.label for token in show(tokenizer, ids)]
