"""Always taking the top token, a model often repeats itself. One pass can then check many tokens.

This is drafts.py with no second model: the guess is whatever followed the same tokens before.
"""

from collections.abc import Sequence
from itertools import cycle, islice

from torch import Tensor

from .generation import Writing

SHORTEST_ECHO, LONGEST_ECHO = 2, 6  # tokens; the longer the echo, the further it is trusted


def guess(ids: Sequence[int]) -> list[int]:
    """What came after the last time that the text ended as it does now."""
    longest, place = 0, 0
    for end in reversed(range(1, len(ids))):
        length = 0
        while length < min(end, LONGEST_ECHO) and ids[end - 1 - length] == ids[-1 - length]:
            length += 1
        if length > longest:
            longest, place = length, end
        if longest == LONGEST_ECHO:
            break
    return [*islice(cycle(ids[place:]), 2 * longest + 3)] if longest >= SHORTEST_ECHO else []


class Echoing(Writing):
    """The same tokens and chances, up to float32 rounding, in fewer passes."""

    _checked: Sequence[tuple[int, Tensor]] = ()  # each guess, and the scores if it proves right

    def predict(self) -> Tensor:
        if self._checked and self._checked[0][0] == self.ids[-1]:
            (_, scores), *self._checked = self._checked
            return scores
        assert self._cache
        self._cache.back_to(len(self.ids) - 1)
        guessed = guess(self.ids)[: self.left - 1]
        scores, *later = self.read(guessed)
        self._checked = [*zip(guessed, later, strict=True)]
        return scores
