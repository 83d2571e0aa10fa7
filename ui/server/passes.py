"""How a page has heavy work done: through the one queue, with its results remembered."""

import itertools
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import ParamSpec, TypeVar, cast

import streamlit as st

from engine import Model, Trace
from engine.run import together
from engine.run.generation import Step, Writing
from engine.tokenizers import Tokenizer
from engine.training.datasets import Dataset

from ..host.access import session
from . import sizes, writers
from .limits import MB, shared_limits
from .worker import BusyError as BusyError
from .worker import Queue, Share

P = ParamSpec("P")
T = TypeVar("T")
DRAWING_SECONDS = 0.04  # between two showings of a growing text, for each text that is growing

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


def _first_of(items: Iterator[T]) -> list[T]:
    return [*itertools.islice(items, 1)]


def _in_turns(sources: Sequence[Iterator[T]]) -> Iterator[list[list[T]]]:
    while any(new := [run(partial(_first_of, each)) for each in sources]):
        yield new


def _batched(texts: Sequence[Writing]) -> Iterator[list[list[Step]]]:
    with writers.seated(texts) as seats:
        ended = {seat for seat in seats if not seat.text.left}
        while going := [seat for seat in seats if seat not in ended]:
            for kind in {writers.next_kind(seat) for seat in going if not seat.unread}:
                run(partial(writers.step, kind), identity((writers.step, *kind)), keeps=False)
            stop_if_superseded()
            new: list[list[Step]] = [[] for _ in seats]
            for seat, own in zip(seats, new, strict=True):
                while seat.unread:
                    if isinstance(outcome := seat.unread.popleft(), Exception):
                        raise outcome
                    if outcome is None or outcome.stop:
                        ended.add(seat)
                    own += [] if outcome is None else [outcome]
            if any(new):
                yield new


def arriving(sources: Sequence[Iterator[T]]) -> Iterator[list[list[T]]]:
    """Again and again, what each has newly given. Texts are written along with other visitors'."""
    texts = [it for it in sources if isinstance(it, Writing) and together.can_join(it)]
    if texts and len(texts) == len(sources):
        return cast(Iterator[list[list[T]]], _batched(texts))
    return _in_turns(sources)


def stream(items: Iterator[T]) -> Iterator[T]:
    """Long work, an item to a turn, so that others get theirs and it can be interrupted."""
    for (new,) in arriving([items]):
        yield from new


def in_bursts(items: Iterator[T]) -> Iterator[list[T]]:
    """As `stream`, but a crowd gets several at a time: drawing each costs more than writing."""
    burst, due = list[T](), 0.0
    for (new,) in arriving([items]):
        burst += new
        if time.monotonic() >= due:
            yield burst
            burst, due = [], time.monotonic() + DRAWING_SECONDS * (writers.count() - 1)
    if burst:
        yield burst
