"""What a server does once, when its first page runs."""

import gc
from functools import cache

from . import library
from .limits import shared_limits


@cache
def start() -> None:
    # Collections would otherwise walk torch's half a million objects again and again.
    gc.freeze()
    if shared_limits().fetch_gpt2 and library.fits("gpt2") and not library.is_ready("gpt2"):
        library.start_download("gpt2", "the server itself")
