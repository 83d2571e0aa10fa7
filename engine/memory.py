"""How much memory this process may use, so that a big model is refused before it is built."""

from pathlib import Path

import psutil

from .errors import InputError

# In a container, psutil reports the host's memory.
CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def total_memory() -> int:
    stated = (path.read_text().strip() for path in CONTAINER_LIMITS if path.exists())
    return min([psutil.virtual_memory().total, *(int(s) for s in stated if s.isdigit())])


def readable_size(size: float) -> str:
    return (
        f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.{0 if size > 1e7 else 1}f} MB"
    )


def require_memory(size: int, what: str, available: int | None = None) -> None:
    if available is None:
        available = min(total_memory(), psutil.virtual_memory().available)
    if size > available:
        raise InputError(
            f"{what} needs about {readable_size(size)} of memory, "
            f"and {readable_size(available)} is available."
        )
