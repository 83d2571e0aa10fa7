"""One id per character: a tiny vocabulary, and long sequences."""

from .base import ListedTokenizer, well_formed


class CharacterTokenizer(ListedTokenizer):
    kind = "character"

    @classmethod
    def train(cls, text: str, mask: bool = False) -> "CharacterTokenizer":
        return cls(set(well_formed(text)), mask)

    @staticmethod
    def split_plain(text: str) -> list[str]:
        return list(text)
