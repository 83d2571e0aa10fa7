"""A classifier's answers. They are numbered and named as tokens are, so pages show both alike."""

from collections.abc import Sequence

from .base import Tokenizer, well_formed


class Labels(Tokenizer):
    kind = "label"

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels, self.vocab_size = [*map(well_formed, labels)], len(labels)
        self.roles, self.special_ids = {}, frozenset()

    def encode(self, text: str) -> list[int]:
        """The label with this name, in any case. None is an empty list."""
        alike = [
            at for at, it in enumerate(self.labels) if it.casefold() == text.strip().casefold()
        ]
        return [self.labels.index(text)] if text in self.labels else alike[:1]

    def piece(self, id_: int) -> bytes:
        return self.labels[id_].encode()
