"""A visitor's trained models. A private server keeps them on disk, and a public one in memory."""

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

MOST_IN_MEMORY = 12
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
    """Nothing on it is replaced or dropped, until its owner deletes it."""

    def __init__(self, owner: str, folder: Path | None) -> None:
        self.owner, self.folder = owner, folder
        self.problem: str | None = None  # why the last model isn't on disk
        self._in_memory: dict[str, Kept] = {}
        self._opened: LRUCache[Path, Model] = LRUCache(1)
        self._keys: WeakKeyDictionary[Model, str] = WeakKeyDictionary()
        self._lock = threading.RLock()

    @property
    def nbytes(self) -> int:
        held = [*(kept.source for kept in list(self._in_memory.values())), *self._opened.values()]
        return sum(4 * model.n_parameters for model in held if isinstance(model, Model))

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
                self._opened[source] = replace(engine.load(source), name="your model")
            return self._opened[source]

    def new_key(self) -> str:
        if not self.folder and len(self._in_memory) >= MOST_IN_MEMORY:
            raise InputError(
                f"This server keeps {MOST_IN_MEMORY} models for you. "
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
            is_due = resting or not self.folder or time.monotonic() - saved_at > SAVE_SECONDS
            if is_due and model.steps > saved:
                self._put(key, model)
                saved_at, saved = time.monotonic(), model.steps

        return keep

    def delete(self, key: str) -> None:
        with self._lock:
            self._in_memory.pop(key, None)
            self._remove_files(key)

    def _put(self, key: str, model: Model) -> None:
        with self._lock:
            self._keys[model] = key
            self._in_memory[key] = Kept(key, model.steps, time.time(), True, model)
            if not self.folder:
                return
            path = self.folder / f"step-{model.steps}.{self.owner}.{key}.safetensors"
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                engine.save(model, path)
                self._remove_files(key, but=path)
            except (OSError, InputError) as error:
                self.problem = f"Your model will be gone when the app stops. {error}"
                return
            self.problem, self._opened[path] = None, model
            del self._in_memory[key]

    def _remove_files(self, key: str, but: Path | None = None) -> None:
        for kept in self._on_disk():
            if kept.key == key and isinstance(kept.source, Path) and kept.source != but:
                try:
                    kept.source.unlink(missing_ok=True)
                except OSError as error:
                    message = f"{kept.source} can't be deleted: {error.strerror}."
                    raise InputError(message) from error

    def _on_disk(self) -> list[Kept]:
        found = []
        for path in self.folder.glob("*.safetensors") if self.folder else ():
            if name := _FILE.fullmatch(path.name):
                with suppress(OSError):  # another browser has just replaced it
                    made = path.stat().st_mtime
                    found.append(Kept(name[3], int(name[1]), made, name[2] == self.owner, path))
        return sorted(found, key=lambda kept: kept.steps)
