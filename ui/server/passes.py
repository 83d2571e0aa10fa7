"""How a page has heavy work done: through the one queue, with its results remembered."""

import itertools
import threading
import weakref
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import ParamSpec, TypeVar

import streamlit as st

from engine import Model, Trace
from engine.tokenizers import Tokenizer
from engine.training.datasets import Dataset

from ..host.access import session
from . import sizes
from .limits import MB, shared_limits
from .worker import BusyError as BusyError
from .worker import Queue, Share

P = ParamSpec("P")
T = TypeVar("T")

_starting = threading.Lock()
_serials: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
_next_serial = itertools.count()


@cache
def _queue() -> Queue:
    most_waiting, most_bytes = shared_limits().waiting_passes, shared_limits().result_memory_mb * MB
    return Queue(most_waiting, most_bytes, sizes.is_short)


def queue() -> Queue:
    with _starting:
        return _queue()


def identity(value: object) -> Hashable:
    """Big objects are known by a number that is never reused, so a key doesn't keep them alive."""
    if isinstance(value, Trace | Model | Tokenizer | Dataset):
        return ("object", _serials.setdefault(value, next(_next_serial)))
    if isinstance(value, list | tuple):
        return tuple(map(identity, value))
    assert isinstance(value, Hashable)
    return value


def stop_if_superseded() -> None:
    """Streamlit ends an outdated run when it next touches the session state."""
    st.session_state.get("tab")


def run(
    work: Callable[[], T],
    key: Hashable | None = None,
    share: Share | None = None,
    keeps: bool = True,
) -> T:
    """In this visitor's turn. With a key, it is shared, and remembered if it `keeps`."""
    return queue().run(key, work, stop_if_superseded, session(), share, keeps)


def compute(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """`function(*arguments)`, queued and remembered. Keyword arguments must not affect it."""
    return run(partial(function, *arguments, **named), identity((function, *arguments)))


def compute_ahead(function: Callable[P, object], *arguments: P.args, **named: P.kwargs) -> None:
    if queue().idle:
        queue().submit(identity((function, *arguments)), partial(function, *arguments, **named))
