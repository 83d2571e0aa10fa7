"""Roughly how much memory a result holds."""

import dataclasses

from engine import Model


def size_of(value: object) -> int:
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if dataclasses.is_dataclass(value) and not isinstance(value, Model):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return 50 + len(value) if isinstance(value, str | bytes) else 50
