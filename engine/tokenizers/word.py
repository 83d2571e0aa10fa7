"""One id per word. Case, spacing and unseen words are lost."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from .base import ListedTokenizer, well_formed

_WORD_OR_SIGN = regex.compile(r"\w+(?:'\w+)*|(?=\S)\X")
_STRAIGHT_QUOTES = str.maketrans("’‘“”", "''\"\"")
_HUGS_LEFT = frozenset(".,!?;:")


class WordTokenizer(ListedTokenizer):
    kind = "word"

    @classmethod
    def train(
        cls, text: str | Iterable[str], most: int | None = None, mask: bool = False
    ) -> "WordTokenizer":
        """A vocabulary of the `most` commonest words in `text`, which may come in parts."""
        counts: Counter[str] = Counter()
        for part in [text] if isinstance(text, str) else text:
            counts.update(cls.split_plain(well_formed(part)))
        return cls((word for word, _ in counts.most_common(most)), mask)

    @staticmethod
    def split_plain(text: str) -> list[str]:
        tidy = unicodedata.normalize("NFC", text).lower().translate(_STRAIGHT_QUOTES)
        return _WORD_OR_SIGN.findall(tidy)

    @staticmethod
    def plain_spans(text: str) -> list[tuple[int, int]]:
        return [word.span() for word in _WORD_OR_SIGN.finditer(text.translate(_STRAIGHT_QUOTES))]

    def decode(self, ids: Sequence[int]) -> str:
        words = (self.vocabulary[id_] for id_ in ids)
        return "".join(word if word in _HUGS_LEFT else f" {word}" for word in words).lstrip()
