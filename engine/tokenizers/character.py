"""One id per character: a tiny vocabulary, and long sequences."""

from collections.abc import Iterable

from .base import ListedTokenizer, well_formed


class CharacterTokenizer(ListedTokenizer):
    kind = "character"

    @classmethod
    def train(cls, text: str | Iterable[str], mask: bool = False) -> "CharacterTokenizer":
        """A vocabulary of every character in `text`, which may come in parts."""
        characters: set[str] = set()
        for part in [text] if isinstance(text, str) else text:
            characters.update(well_formed(part))
        return cls(characters, mask)

    @staticmethod
    def split_plain(text: str) -> list[str]:
        return list(text)
