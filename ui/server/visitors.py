"""What a visitor has made here. It outlives a reload, and nobody else can name it."""

import hashlib
import threading
import time
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from platformdirs import user_data_path

from engine import InputError
from engine.memory import readable_size
from engine.training.datasets import Dataset
from engine.training.job import Job

from ..host.access import setting
from . import public_models
from .adapters import Adapters
from .background import Task
from .conversation import Conversation
from .crowd import training_line
from .limits import MB, limits, shared_limits
from .own_talk import OwnTalk
from .shelf import Shelf

MOST_VISITORS = 5000
SWEEP_SECONDS = 600


@dataclass(frozen=True, eq=False)
class OwnText:
    name: str
    text: str
    encodings: str = ""  # of the files that it was read from


@dataclass(eq=False)
class Visitor:
    shelf: Shelf
    talk: OwnTalk
    jobs: dict[str, Job] = field(default_factory=dict)  # their run, and their paired runs
    run_is_private: bool = False  # it learns from their own text
    text: OwnText | None = None
    cutting: Task[Dataset] | None = None  # that text, into tokens
    conversations: dict[str, Conversation] = field(default_factory=dict)  # by model, and talk
    seen: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.adapters = Adapters(self.shelf.folder)

    def keep_only_models(self) -> None:
        """Give up the text and the finished runs' histories. Their models are on the shelf."""
        self.text = self.cutting = None
        self.adapters.close()
        self.shelf.close()
        self.jobs = {slot: job for slot, job in self.jobs.items() if job.state != "ended"}

    @property
    def is_training(self) -> bool:
        return self.adapters.is_training or any(job.state != "ended" for job in self.jobs.values())

    @property
    def worth_keeping(self) -> tuple[bool, bool]:
        has_small_things = bool(self.text or self.conversations or self.adapters.nbytes)
        return bool(self.jobs or self.shelf.in_memory), has_small_things

    @property
    def nbytes(self) -> int:
        """Without runs and models, which visitors can share."""
        own = self.talk.now.nbytes + (len(self.text.text) if self.text else 0)
        return own + self.adapters.nbytes + (self.cutting.nbytes if self.cutting else 0)


_visitors: dict[tuple[str, bool], Visitor] = {}  # least recently seen first
_lock = threading.Lock()
_swept_at = -inf


def data_folder() -> Path:
    chosen = setting("GLASSFORMER_DATA_FOLDER")
    return Path(chosen).expanduser() if chosen else user_data_path("glassformer", appauthor=False)


def _newcomer(name: str) -> Visitor:
    owner = hashlib.sha256(name.encode()).hexdigest()[:8]  # a file's name must not give it away
    if limits().public:
        folder = public_models.folder_of(data_folder() / "visitors", name)
        return Visitor(Shelf(owner, folder, is_public=True), OwnTalk(owner, None))
    return Visitor(Shelf(owner, data_folder() / "models"), OwnTalk(owner, data_folder() / "talks"))


def named(name: str) -> Visitor:
    """Asking also tells their runs that somebody is still watching."""
    key = name, limits().public
    with _lock:
        _visitors[key] = visitor = _visitors.pop(key, None) or _newcomer(name)
        if len(_visitors) > MOST_VISITORS:
            del _visitors[min(_visitors, key=lambda other: _visitors[other].worth_keeping)]
    visitor.seen = time.monotonic()
    for job in visitor.jobs.values():
        training_line.heartbeat(job)
    if visitor.shelf.is_public and visitor.shelf.folder:
        public_models.note_visit(visitor.shelf.folder)
        if visitor.seen - _swept_at > SWEEP_SECONDS:
            _sweep()
    return visitor


def _sweep() -> int:
    """Forget a public server's visitors who have long been away. Returns the disk in use."""
    global _swept_at
    _swept_at, lifetime = time.monotonic(), limits().kept_hours * 3600
    with _lock:
        for key, visitor in [*_visitors.items()]:
            if visitor.shelf.is_public and _swept_at - visitor.seen > lifetime:
                del _visitors[key]
    return public_models.bytes_after_sweeping(data_folder() / "visitors", lifetime)


def require_disk(size: int) -> None:
    """For one more model."""
    allowed = limits()
    if allowed.public and size + _sweep() > allowed.kept_disk_mb * MB:
        raise InputError(
            f"The {readable_size(allowed.kept_disk_mb * MB)} of disk that this server keeps for "
            "trained models is taken. Try again later, or run Glassformer yourself."
        )


def require_room(size: int, replacing: int = 0) -> None:
    """Nobody's trained model is dropped to make room for another's."""
    budget = limits().visitor_memory_mb * MB
    with _lock:
        everyone = list(_visitors.values())

    def is_full() -> bool:
        shared = training_line.nbytes(model for it in everyone for model in it.shelf.in_memory)
        return size + shared + sum(visitor.nbytes for visitor in everyone) - replacing > budget

    if not is_full():
        return
    for visitor in everyone:
        if time.monotonic() - visitor.seen > shared_limits().abandoned_seconds:
            visitor.keep_only_models()
            if not is_full():
                return
    training_line.thin(is_full)
    if is_full():
        raise InputError(
            f"This needs {readable_size(size)}, and the {readable_size(budget)} that this server "
            "keeps for trained models is taken. Try a smaller model, or run Glassformer yourself."
        )
