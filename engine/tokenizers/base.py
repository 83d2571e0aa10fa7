"""What every tokenizer offers."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import regex

from ..lazy import cached_property

MASK = "[MASK]"
RESERVED = {"pad": "<PAD>", "unk": "<UNK>", "bos": "<BOS>", "eos": "<EOS>"}


class Tokenizer(ABC):
    kind: str  # "word", "character", "BPE" or "WordPiece"
    vocab_size: int
    roles: dict[str, int]  # pad, unk, bos, eos, mask, separator: whichever it has
    special_ids: frozenset[int]
    bos_id: int | None = None  # a token that opened its training texts, and that `framed` omits

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def piece(self, id_: int) -> bytes:
        """What one token stands for. In BPE that can be part of a character."""

    def decode(self, ids: Sequence[int]) -> str:
        """The text again. Bytes that don't yet make a whole character are left out."""
        return b"".join(map(self.piece, ids)).decode(errors="ignore")

    def framed(self, ids: list[int]) -> list[int]:
        """`ids` with whatever the model expects around a text."""
        return ids

    def own_places(self, count: int) -> range:
        """Where the text's own tokens are, among `count` framed ones."""
        return range(count)

    def unknown_text(self, text: str) -> list[str]:
        """What each unknown token in `text` replaced, in order."""
        return []

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where in `text` each token was read. Parts of a character all span the whole of it."""
        starts = list(accumulate((len(c.encode()) for c in well_formed(text)), initial=0))
        ends = accumulate((len(self.piece(id_)) for id_ in self.encode(text)), initial=0)
        return [(bisect_right(starts, a) - 1, bisect_left(starts, b)) for a, b in pairwise(ends)]

    def skipped(self, text: str) -> list[str]:
        """The characters of `text` that would be dropped for want of any token."""
        return []

    def token(self, id_: int) -> str:
        """One token as a string, with loose bytes written as \\xNN."""
        return self.piece(id_).decode(errors="backslashreplace")

    @cached_property
    def named_tokens(self) -> dict[str, str]:
        """Special tokens under the names that chat templates use, such as `bos_token`."""
        return {f"{role}_token": self.token(id_) for role, id_ in self.roles.items()}

    @cached_property
    def end_ids(self) -> frozenset[int]:
        return frozenset(id_ for role, id_ in self.roles.items() if role == "eos")


class ListedTokenizer(Tokenizer):
    """A plain list: PAD, UNK, BOS and EOS, then [MASK] if wanted, then the sorted entries."""

    def __init__(self, entries: Iterable[str], mask: bool = False) -> None:
        specials = RESERVED | ({"mask": MASK} if mask else {})
        self.entries = sorted(set(entries) - set(specials.values()))
        self.vocabulary = [*specials.values(), *self.entries]
        self.ids = {entry: id_ for id_, entry in enumerate(self.vocabulary)}
        self.vocab_size = len(self.vocabulary)
        self.roles = {role: id_ for id_, role in enumerate(specials)}
        self.special_ids = frozenset(self.roles.values())
        self._special = regex.compile(f"({'|'.join(map(regex.escape, specials.values()))})")

    @staticmethod
    @abstractmethod
    def split_plain(text: str) -> list[str]: ...

    def split(self, text: str) -> list[str]:
        pieces: list[str] = []
        for index, part in enumerate(self._special.split(well_formed(text))):
            pieces += [part] if index % 2 else self.split_plain(part)
        return pieces

    @staticmethod
    def plain_spans(text: str) -> list[tuple[int, int]]:
        return list(pairwise(range(len(text) + 1)))

    def spans(self, text: str) -> list[tuple[int, int]]:
        found, start = list[tuple[int, int]](), 0
        for index, part in enumerate(self._special.split(well_formed(text))):
            within = [(0, len(part))] if index % 2 else self.plain_spans(part)
            found += [(start + first, start + last) for first, last in within]
            start += len(part)
        return found

    def encode(self, text: str) -> list[int]:
        lookup, unknown = self.ids.get, self.roles["unk"]
        return [lookup(piece, unknown) for piece in self.split(text)]

    def piece(self, id_: int) -> bytes:
        return self.vocabulary[id_].encode()

    def unknown_text(self, text: str) -> list[str]:
        unknown = self.roles["unk"]
        return [piece for piece in self.split(text) if self.ids.get(piece, unknown) == unknown]


def well_formed(text: str) -> str:
    """Half of a surrogate pair can reach us from a browser, but can't be written as UTF-8."""
    return text.encode(errors="replace").decode()
