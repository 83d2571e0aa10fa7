"""One id per character: a tiny vocabulary, and long sequences."""

from .base import ListedTokenizer


class CharacterTokenizer(ListedTokenizer):
    kind = "character"

    @classmethod
    def train(cls, text: str, mask: bool = False) -> "CharacterTokenizer":
        return cls(set(text), mask)

    @staticmethod
    def split_plain(text: str) -> list[str]:
        return list(text)
