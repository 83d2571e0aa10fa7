"""The limits that a container puts on this process. psutil and torch see only the host's."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

GROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _folders(controller: str) -> Iterator[Path]:
    """This process's control group and all above it, in both versions of the layout."""
    yield from (GROUPS, GROUPS / controller)
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, own = GROUPS / controller if controllers else GROUPS, PurePosixPath(name[1:])
            yield from (top / group for group in (own, *own.parents))


def memory_limit() -> int | None:
    names = ("memory.max", "memory.limit_in_bytes")
    stated = (_read(folder / name).strip() for folder in _folders("memory") for name in names)
    return min((int(limit) for limit in stated if limit.isdigit()), default=None)


def cpu_quota() -> float | None:
    """How many processors' worth of time it may use."""
    quotas = []
    for folder in _folders("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        with suppress(ValueError):  # no such files, or "max"
            allowed, period = map(int, " ".join(_read(folder / name) for name in names).split())
            if allowed > 0:
                quotas.append(allowed / period)
    return min(quotas, default=None)


def fit_threads_to_quota() -> None:
    """Threads beyond the quota spend it sooner, and then all of them wait for the next period."""
    quota = cpu_quota()
    if quota is None or os.environ.keys() & {"OMP_NUM_THREADS", "MKL_NUM_THREADS"}:
        return
    threads = max(1, int(quota))
    if threads < min(len(psutil.Process().cpu_affinity()), psutil.cpu_count(False) or sys.maxsize):
        os.environ["OMP_NUM_THREADS"] = str(threads)  # read by torch and numpy as they load
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
