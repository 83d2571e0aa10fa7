"""How much memory this process may use, so that a big model is refused before it is built."""

import ctypes
import sys

import psutil

from .containers import memory_limit
from .errors import InputError


def total_memory() -> int:
    return min(psutil.virtual_memory().total, memory_limit() or sys.maxsize)


def release_freed() -> None:
    """Hand freed memory back to the system. glibc otherwise keeps hundreds of MB of it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def readable_size(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:,.0f} MB" if size > 1e7 else f"{size / 1e6:.1f} MB"


def require_memory(size: int, what: str, available: int | None = None) -> None:
    if available is None:
        available = min(total_memory(), psutil.virtual_memory().available)
    if size > available:
        raise InputError(
            f"{what} needs about {readable_size(size)} of memory, "
            f"and {readable_size(available)} is available."
        )
