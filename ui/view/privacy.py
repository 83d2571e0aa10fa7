"""Telling whether a prompt still holds private text, after any editing."""

from dataclasses import dataclass, replace

TELLING_RUN = 4  # characters of one word
TELLING_END = 5  # characters at the start or the end of a prompt


def _runs(text: str) -> set[str]:
    words = text.casefold().split()
    return {w[at : at + TELLING_RUN] for w in words for at in range(len(w) - TELLING_RUN + 1)}


@dataclass(frozen=True)
class Private:
    words: str  # what the visitor wrote, or was answered
    prompt: str  # the last prompt that held any of it

    def is_in(self, text: str) -> bool:
        ends = slice(TELLING_END), slice(-TELLING_END, None)
        return bool(text) and (
            any(text.casefold() in known.casefold() for known in (self.words, self.prompt))
            or any(text[end] == self.prompt[end] for end in ends)
            or not _runs(text).isdisjoint(_runs(self.words))
        )

    def following(self, text: str) -> "Private":
        return replace(self, prompt=text) if self.is_in(text) else self
