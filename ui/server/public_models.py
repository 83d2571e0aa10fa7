"""The disk that a public server lends to trained models: a folder for each visitor, for a time."""

import hashlib
import os
import re
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache, cached

RECOUNT_SECONDS = 10
_OURS = re.compile(r"[0-9a-f]{64}")


def folder_of(root: Path, visitor: str) -> Path:
    return root / hashlib.sha256(visitor.encode()).hexdigest()


@cached(TTLCache(1000, RECOUNT_SECONDS), lock=threading.Lock())
def note_visit(folder: Path) -> None:
    with suppress(OSError):  # most visitors have none
        os.utime(folder)


@cached(TTLCache(4, RECOUNT_SECONDS), lock=threading.Lock())
def bytes_after_sweeping(root: Path, lifetime: float) -> int:
    """Remove the folders whose owners have stayed away for so many seconds, and size the rest."""
    total = 0
    for folder in root.glob("*"):
        with suppress(OSError):  # its owner, or another replica, has just changed it
            if _OURS.fullmatch(folder.name) and time.time() - folder.stat().st_mtime > lifetime:
                shutil.rmtree(folder)
            else:
                total += sum(file.stat().st_size for file in folder.iterdir())
    return total
