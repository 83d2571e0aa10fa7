"""The models that all visitors share, kept within one budget."""

import os
import re
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import engine
from engine import Config, InputError, Model
from engine.checkpoints import download, pretrained
from engine.checkpoints.assembly import count_parameters
from engine.checkpoints.catalogue import BUNDLED, DOWNLOADED, NAMES
from engine.checkpoints.loading import bundled_config
from engine.errors import DamagedFileError, DownloadError
from engine.memory import require_memory
from engine.packed import forget_transposes
from engine.tokenizers import Tokenizer

from . import downloads, passes, room, turns
from .downloads import Download
from .limits import MB, limits, shared_limits
from .room import Need

_HUB_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?)")
LOOKING_SECONDS = 0.25
LOADING_PEAK = 1.15  # times a model's size
_loaded: OrderedDict[str, Model] = OrderedDict()  # least recently used first
# One that is dropped lives on while a page uses it, and is then taken back, not loaded twice.
_alive: WeakValueDictionary[str, Model] = WeakValueDictionary()
_changed_at: dict[str, float | None] = {}
_on_disk = set(BUNDLED)
_damaged: set[str] = set()
_lock, _loading, _loading_bundled = threading.Lock(), threading.Lock(), threading.Lock()


def name_in(typed: str) -> str:
    """The model meant by a pasted page address, or by a path in quotation marks."""
    name = typed.strip().strip("\"'“”‘’`").strip()
    address = _HUB_ADDRESS.match(name)
    return address[1] if address else name


def is_path(name: str) -> bool:
    return name not in NAMES and not limits().public and os.path.exists(os.path.expanduser(name))


def check_allowed(name: str) -> None:
    if name not in NAMES and limits().public:
        raise InputError("This server offers only the models in its list.")
    if name not in NAMES and not is_path(name):
        download.source_of(name)


def is_ready(name: str) -> bool:
    """Can it be opened without the network?"""
    if name in _damaged or downloads.is_running(name):
        return False
    if name not in _on_disk and not is_path(name):
        if not download.cached_folder(download.source_of(name)):
            return False
        _on_disk.add(name)
    return True


def _budget() -> int:
    return shared_limits().model_memory_mb * MB


def fits(*names: str) -> bool:
    """All at once."""
    return sum(map(_size, set(names))) <= _budget()


def default_name() -> str:
    return "gpt2" if fits("gpt2") and is_ready("gpt2") else "tiny"


def check_fits(name: str) -> None:
    if name in DOWNLOADED:
        require_memory(_size(name), name, _budget())


def start_download(name: str, visitor: object) -> None:
    def fetch(status: Download) -> None:
        download.fetch(download.source_of(name), status.report, again=name in _damaged)
        _damaged.discard(name)

    check_fits(name)
    downloads.start(name, fetch, visitor)


def _size(name: str) -> int:
    if name in DOWNLOADED:
        return 4 * DOWNLOADED[name].parameters
    path = Path(name).expanduser()
    if name in BUNDLED or path.is_file():
        return 0 if name in BUNDLED else path.stat().st_size
    folder = path if path.is_dir() else download.fetch(download.source_of(name))
    return 4 * count_parameters(pretrained.read_config(folder))


def _cached(name: str) -> Model | None:
    changed = os.path.getmtime(os.path.expanduser(name)) if is_path(name) else None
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
    size = _size(name)
    require_memory(size, name, _budget())
    while (
        size + sum(4 * m.n_parameters for m in [*_loaded.values()]) > _budget() and _drop_oldest()
    ):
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
            if not is_path(name):
                _damaged.add(name)
                message = f"The downloaded copy of {name} is damaged, and must be fetched again."
                downloads.by_name[name] = Download(running=False, error=DownloadError(message))
            raise InputError(f"The files of {name} are damaged.") from error
        with _lock:
            _loaded[name] = _alive[name] = model
        return model


def config_of(name: str) -> Config | None:
    """A catalogue model's settings, if it is on disk."""
    if name in BUNDLED:
        return bundled_config(name)
    with suppress(ValueError):  # a damaged file: opening the model itself says so
        return pretrained.read_config(download.fetch(DOWNLOADED[name])) if is_ready(name) else None
    return None


def is_open(name: str) -> bool:
    return name in _loaded


@cache
def _read_tokenizer(name: str) -> Tokenizer:
    return pretrained.read_tokenizer(download.fetch(DOWNLOADED[name]), DOWNLOADED[name])


def tokenizer_of(name: str) -> Tokenizer | None:
    """A catalogue model's tokenizer without its weights, if it is on disk."""
    if model := _loaded.get(name):
        return model.tokenizer
    try:
        return _read_tokenizer(name) if is_ready(name) else None
    except Exception:  # a damaged file: opening the model itself says so and offers a new copy
        return None
