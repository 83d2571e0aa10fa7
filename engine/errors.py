"""Errors whose message is written for the person who caused them."""

import operator
from typing import Any


class InputError(ValueError):
    """Something the caller supplied can't be used. The message names the cause."""

    may_pass_later = False  # can the same request succeed, with no setting changed?


class EmptyPromptError(InputError):
    """There is no text, or none that makes a token."""

    def __init__(self) -> None:
        super().__init__("The prompt is empty: type a few words.")


class DownloadError(InputError):
    """A model's files could not be fetched."""

    def __init__(self, message: str, may_pass_later: bool = True) -> None:
        super().__init__(message)
        self.may_pass_later = may_pass_later


class DamagedFileError(InputError):
    """A model's file exists but can't be read."""


class NumbersOverflowedError(InputError):
    """An edited model produced infinities, so it has no prediction to show."""

    trace: Any = None  # the pass, if one was recorded: it is sound up to the overflow


def whole(name: str, value: Any) -> int:
    """NumPy's and torch's integers count too."""
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r:.60}.") from None
