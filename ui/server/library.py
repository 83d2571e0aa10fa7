"""The models that all visitors share, kept within one budget."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

import engine
from engine import InputError, Model
from engine.checkpoints.catalogue import BUNDLED, NAMES
from engine.errors import DamagedFileError
from engine.memory import require_memory
from engine.packed import forget_transposes
from engine.tokenizers import Tokenizer

from . import passes, room, stock, turns
from .room import Need

LOOKING_SECONDS = 0.25
LOADING_PEAK = 1.15  # times a model's size
_loaded: OrderedDict[str, Model] = OrderedDict()  # least recently used first
# One that is dropped lives on while a page uses it, and is then taken back, not loaded twice.
_alive: WeakValueDictionary[str, Model] = WeakValueDictionary()
_changed_at: dict[str, float | None] = {}
_lock, _loading, _loading_bundled = threading.Lock(), threading.Lock(), threading.Lock()


def _cached(name: str) -> Model | None:
    changed = os.path.getmtime(os.path.expanduser(name)) if stock.is_path(name) else None
    with _lock:
        if _changed_at.get(name, changed) != changed:  # trained again since it was opened
            _loaded.pop(name, None)
            _alive.pop(name, None)
        _changed_at[name] = changed
        if name in _loaded:
            _loaded.move_to_end(name)
        return _loaded.get(name)


def _drop_oldest(but: Model | None = None) -> bool:
    """Its memory comes back once the pages that are using it have been drawn."""
    with _lock:
        oldest = next((n for n, it in _loaded.items() if n not in BUNDLED and it is not but), None)
        if oldest is None:
            return False
        _loaded.pop(oldest).forget()
    passes.queue().forget()  # remembered traces would keep it alive
    return True


def drop_all() -> None:
    while _drop_oldest():
        pass
    _alive.clear()


def room_for(size: int, need: Need, in_use: Model | None = None) -> AbstractContextManager[None]:
    sacrifices: list[room.Sacrifice] = [
        passes.queue().forget_largest,
        lambda _: forget_transposes(),
        lambda _: _drop_oldest(in_use),
    ]
    return room.shared.taken(size, need, sacrifices, passes.stop_if_superseded)


def tidy() -> None:
    room.shared.tidy(passes.queue().forget)


def _load(name: str) -> Model:
    size, budget = stock.size(name), stock.budget()
    require_memory(size, name, budget)
    while size + sum(4 * m.n_parameters for m in [*_loaded.values()]) > budget and _drop_oldest():
        pass
    if model := _alive.get(name):
        return model
    with room_for(int(size * LOADING_PEAK), Need.MODEL):
        return engine.load(name)


@contextmanager
def _turn_to_load(name: str) -> Iterator[None]:
    """Large models are loaded one at a time. A bundled one never waits for them."""
    lock = _loading_bundled if name in BUNDLED else _loading
    with turns.stepping_aside():
        while not lock.acquire(timeout=LOOKING_SECONDS):
            passes.stop_if_superseded()
        try:
            yield
        finally:
            lock.release()


def open_model(name: str) -> Model:
    if model := _cached(name):
        return model
    with _turn_to_load(name):
        if model := _cached(name):
            return model
        try:
            model = _load(name)
            if name not in NAMES and model.name in NAMES:  # it must not pass for that one
                model = replace(model, name=f"{model.name} (your copy)")
        except DamagedFileError as error:
            stock.note_damage(name)
            raise InputError(f"The files of {name} are damaged.") from error
        with _lock:
            _loaded[name] = _alive[name] = model
        return model


def is_open(name: str) -> bool:
    return name in _loaded


def tokenizer_of(name: str) -> Tokenizer | None:
    """Without loading its weights."""
    return model.tokenizer if (model := _loaded.get(name)) else stock.tokenizer_of(name)
