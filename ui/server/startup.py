"""What a server does once, when its first page runs, and again if its code has been reloaded."""

import gc
from collections.abc import Callable
from functools import cache

import streamlit as st

from . import library, stock
from .limits import shared_limits


@st.cache_resource(show_spinner=False)
def _earlier_libraries() -> list[Callable[[], None]]:
    """This outlives a reload, which would otherwise leave the old code's models in memory."""
    return []


@cache
def start() -> None:
    for drop_all in _earlier_libraries():
        if drop_all is not library.drop_all:
            drop_all()
    _earlier_libraries()[:] = [library.drop_all]
    # Collections would otherwise walk torch's half a million objects again and again.
    gc.freeze()
    if shared_limits().fetch_gpt2 and stock.fits("gpt2") and not stock.is_ready("gpt2"):
        stock.start_download("gpt2", "the server itself")
