"""How much memory a result holds, and the whole process."""

import dataclasses

import psutil

from engine import Model

from .limits import MB, shared_limits

MARGIN = 0.19  # of the memory: for the jobs that are running, and for what is small


def in_use() -> int:
    return int(psutil.Process().memory_info().rss)


def ceiling() -> int:
    return int(shared_limits().memory_mb * MB * (1 - MARGIN))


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


def is_short() -> bool:
    """So short that no job should begin while another is half done."""
    return in_use() > ceiling() * (1 + MARGIN / 2)
