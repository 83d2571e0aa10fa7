"""A visitor's trained models. They wait on disk, and are opened on use."""

import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

from cachetools import LRUCache

import engine
from engine import InputError, Model

MOST_ON_A_PUBLIC_SERVER = 12
SAVE_SECONDS = 10  # between copies of a model that is still training
_FILE = re.compile(r"step-(\d+)\.(\w+)\.(\w+)\.safetensors")


@dataclass(frozen=True)
class Kept:
    key: str  # never reused, so an old link can't name another model by mistake
    steps: int
    made: float
    is_own: bool  # made in this browser
    source: Model | Path

    @property
    def title(self) -> str:
        return f"yours, at step {self.steps:,}"


class Shelf:
    """Nothing on it is replaced, or dropped to make room."""

    def __init__(self, owner: str, folder: Path | None, is_public: bool = False) -> None:
        self.owner, self.folder, self.is_public = owner, folder, is_public
        self.problem: str | None = None  # why the last model isn't on disk
        self._in_memory: dict[str, Kept] = {}
        self._opened: LRUCache[Path, Model] = LRUCache(1)
        self._keys: WeakKeyDictionary[Model, str] = WeakKeyDictionary()
        self._lock = threading.RLock()

    @property
    def in_memory(self) -> list[Model]:
        with self._lock:
            held = [*(kept.source for kept in self._in_memory.values()), *self._opened.values()]
        return [model for model in held if isinstance(model, Model)]

    def close(self) -> None:
        """What is on disk will be read again."""
        with self._lock:
            self._opened.clear()

    def all(self) -> list[Kept]:
        """The newest first. On disk, that includes what this computer's other browsers made."""
        with self._lock:
            found = {kept.key: kept for kept in self._on_disk()} | self._in_memory
        return sorted(found.values(), key=lambda kept: kept.made, reverse=True)

    def titles(self) -> dict[str, str]:
        """By key. Models with as many steps are numbered, the oldest first."""
        titles, seen = {}, list[str]()
        for kept in reversed(self.all()):
            seen.append(kept.title)
            count = seen.count(kept.title)
            titles[kept.key] = kept.title if count == 1 else f"{kept.title} ({count})"
        return dict(reversed(titles.items()))

    def open(self, key: str) -> Model:
        with self._lock:
            source = next((kept.source for kept in self.all() if kept.key == key), None)
            if source is None:
                raise InputError("That model has been deleted.")
            if isinstance(source, Model):
                return source
            if source not in self._opened:
                self._opened[source] = replace(self._read(source), name="your model")
            return self._opened[source]

    def _read(self, path: Path) -> Model:
        try:
            return engine.load(path)
        except InputError as error:
            if self.is_public:  # the message names a path
                raise InputError("That model's file can't be read any more.") from error
            raise

    def new_key(self) -> str:
        if self.is_public and len(self.all()) >= MOST_ON_A_PUBLIC_SERVER:
            raise InputError(
                f"This server keeps {MOST_ON_A_PUBLIC_SERVER} models for you. "
                "Download and delete one under “Save and load”."
            )
        return secrets.token_hex(4)

    def add(self, model: Model) -> str:
        """Its key. It is stored only if it isn't here already."""
        here = (self._keys.get(model), model.steps)
        if here not in [(kept.key, kept.steps) for kept in self.all()]:
            self._put(self.new_key(), model)
        return self._keys[model]

    def keeper(self, key: str) -> Callable[[Model, bool], None]:
        """Follows one training run, whose newest snapshot takes the place of its last."""
        saved_at, saved = time.monotonic(), 0

        def keep(model: Model, resting: bool) -> None:
            nonlocal saved_at, saved
            if self.is_public and not resting:  # a class would keep the disk busy
                self._hold(key, model)
            elif model.steps > saved and (resting or time.monotonic() - saved_at > SAVE_SECONDS):
                self._put(key, model)
                saved_at, saved = time.monotonic(), model.steps

        return keep

    def delete(self, key: str) -> None:
        with self._lock:
            self._in_memory.pop(key, None)
            self._remove_files(key)

    def _hold(self, key: str, model: Model) -> None:
        with self._lock:
            self._keys[model] = key
            self._in_memory[key] = Kept(key, model.steps, time.time(), True, model)

    def _put(self, key: str, model: Model) -> None:
        with self._lock:
            self._hold(key, model)
            if not self.folder:
                return
            path = self.folder / f"step-{model.steps}.{self.owner}.{key}.safetensors"
            try:
                self.folder.mkdir(0o700 if self.is_public else 0o777, parents=True, exist_ok=True)
                engine.save(model, path)
                self._remove_files(key, but=path)
            except (OSError, InputError) as error:
                cause = "Download it to keep it." if self.is_public else error  # it names a path
                self.problem = f"Your model will be gone when the app stops. {cause}"
                return
            self.problem, self._opened[path] = None, model
            del self._in_memory[key]

    def _remove_files(self, key: str, but: Path | None = None) -> None:
        for kept in self._on_disk():
            if kept.key == key and isinstance(kept.source, Path) and kept.source != but:
                try:
                    kept.source.unlink(missing_ok=True)
                except OSError as error:
                    name = "That model" if self.is_public else kept.source
                    message = f"{name} can't be deleted: {error.strerror}."
                    raise InputError(message) from error

    def _on_disk(self) -> list[Kept]:
        found = []
        for path in self.folder.glob("*.safetensors") if self.folder else ():
            if name := _FILE.fullmatch(path.name):
                with suppress(OSError):  # another browser has just replaced it
                    made = path.stat().st_mtime
                    found.append(Kept(name[3], int(name[1]), made, name[2] == self.owner, path))
        return sorted(found, key=lambda kept: kept.steps)
