"""A visitor's adapters. Each names its model and holds none of it, so models may come and go."""

import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import msgspec

from engine import InputError, Model
from engine.tuning import peft_files
from engine.tuning.adapter import Adapter, from_files

from .adapters_line import Follower

KEY_START = "lora"  # a trained model's key is all hexadecimal
MOST_KEPT = 12
GONE = (
    "An adapter opens only in the browser that made it. If that was this one, it has been "
    "deleted. Teach it again, or upload its file, on the fine-tuning page."
)


class Base(NamedTuple):
    """What opens a model that has no adapter."""

    name: str
    own: str = ""  # its key, if the visitor trained it


class Kept(NamedTuple):
    title: str
    base: Base
    number: int


class Adapters:
    """Those that they have opened lie beside their trained models, if there is a `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.runs: dict[tuple[str, Base, bool], Follower] = {}  # by tab, model, and "in a talk?"
        self._kept: dict[str, Kept] = {}
        self._opened: dict[str, Adapter] = {}
        self._unsaved: set[str] = set()
        self._lock = threading.RLock()

    @property
    def is_training(self) -> bool:
        return any(run.is_going for run in [*self.runs.values()])

    @property
    def nbytes(self) -> int:
        runs = [*self.runs.values()]
        of_runs = [run.progress.adapter for run in runs if run.progress]
        others = (it.nbytes for it in [*self._opened.values()] if it not in of_runs)
        return sum(run.nbytes for run in runs) + sum(others)

    def close(self) -> None:
        """Give up the finished runs, and what can be read again."""
        with self._lock:
            self.runs = {slot: run for slot, run in self.runs.items() if run.is_going}
            self._opened = {key: it for key, it in self._opened.items() if key in self._unsaved}

    def kept(self) -> dict[str, Kept]:
        """By key, the newest first."""
        paths = self.folder.glob(f"{KEY_START}*.zip") if self.folder else ()
        with self._lock:
            found = {key: self._kept[key] for key in self._unsaved}
            for path in paths:
                with suppress(OSError, BadZipFile, msgspec.DecodeError):
                    if path.stem not in self._kept:
                        with ZipFile(path) as archive:
                            self._kept[path.stem] = msgspec.json.decode(archive.comment, type=Kept)
                    found[path.stem] = self._kept[path.stem]
        return dict(sorted(found.items(), key=lambda item: -item[1].number))

    def keep(self, adapter: Adapter, base: Base, title: str, is_public: bool) -> str:
        """Its key. It is stored only if it isn't here already."""
        with self._lock:
            kept = self.kept()
            if key := next((key for key in kept if self._opened.get(key) is adapter), None):
                return key
            if is_public and len(kept) >= MOST_KEPT:
                raise InputError(
                    f"This server keeps {MOST_KEPT} adapters for you. "
                    "Download and delete one under “Your adapters”."
                )
            key = f"{KEY_START}{secrets.token_hex(4)}"
            number = 1 + max((each.number for each in kept.values()), default=0)
            self._kept[key] = Kept(f"{title} + your adapter {number}", base, number)
            self._opened[key] = adapter
            if not self._save(key, is_public):
                self._unsaved.add(key)
            return key

    def _save(self, key: str, is_public: bool) -> bool:
        if not self.folder:
            return False
        with suppress(OSError):
            self.folder.mkdir(0o700 if is_public else 0o777, parents=True, exist_ok=True)
            (self.folder / f"{key}.zip").write_bytes(self._opened[key].to_zip())
            with ZipFile(self.folder / f"{key}.zip", "a") as archive:
                archive.comment = msgspec.json.encode(self._kept[key])
            return True
        return False

    def is_saved(self, key: str) -> bool:
        return key not in self._unsaved

    def file(self, key: str) -> bytes:
        with self._lock:
            if key in self._opened:
                return self._opened[key].to_zip()
            if self.folder and key in self.kept():
                with suppress(OSError):
                    data = (self.folder / f"{key}.zip").read_bytes()
                    return peft_files.zipped(peft_files.unzipped(data, "Your adapter's file"))
        raise InputError(GONE)

    def open(self, key: str, base: Model) -> Model:
        with self._lock:
            if key not in self._opened:
                self._opened[key] = from_files(peft_files.unzipped(self.file(key), key), base)
            return self._opened[key].on(base)

    def delete(self, key: str) -> None:
        with self._lock:
            if self.folder and key in self.kept() and self.is_saved(key):
                try:
                    (self.folder / f"{key}.zip").unlink(missing_ok=True)
                except OSError as error:
                    raise InputError(f"It can't be deleted: {error.strerror}.") from error
            self._unsaved.discard(key)
            self._opened.pop(key, None)
