"""What a visitor has made here. It outlives a reload, and nobody else can name it."""

import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from engine import InputError, Model
from engine.memory import readable_size
from engine.training.job import Job, Line

from . import state, talks
from .settings import MB, limits

if TYPE_CHECKING:
    from .conversation import Conversation

OWN_MODEL = "mine"
MOST_VISITORS = 5000


@dataclass
class Visitor:
    jobs: dict[str, Job] = field(default_factory=dict)  # their run, and their paired runs
    model: Model | None = None  # the snapshot or checkpoint that they opened on the stage pages
    text: tuple[str, str] | None = None  # the name and text of the files that they uploaded
    talk: talks.Talk | None = None
    conversations: "dict[str, Conversation]" = field(default_factory=dict)  # by model
    seen: float = 0.0

    def keep_only_models(self) -> None:
        """Give up the text and the runs' histories. A last snapshot becomes their open model."""
        self.text, job = None, self.jobs.get("run")
        last = job.runs[0].snapshots[-1:] if job else []
        if job and (job.state != "ended" or self.model not in (None, *last)):
            job.runs[0].snapshots, self.jobs = last, {"run": job}
        else:
            self.model, self.jobs = self.model or next(iter(last), None), {}

    @property
    def worth_keeping(self) -> tuple[bool, bool]:
        return bool(self.jobs or self.model), bool(self.talk or self.text or self.conversations)

    @property
    def nbytes(self) -> int:
        own = 4 * self.model.n_parameters if self.model else 0
        own += self.talk.nbytes if self.talk else 0
        own += len(self.text[1]) if self.text else 0
        return own + sum(job.nbytes for job in self.jobs.values())


_visitors: dict[str, Visitor] = {}  # least recently seen first
_lock = threading.Lock()
training_line = Line()


def current() -> Visitor | None:
    """None until their browser has said who they are."""
    if (name := state.view().visitor) is None:
        return None
    with _lock:
        visitor = _visitors.pop(name, Visitor())
        _visitors[name] = visitor
        if len(_visitors) > MOST_VISITORS:
            del _visitors[min(_visitors, key=lambda other: _visitors[other].worth_keeping)]
    visitor.seen = time.monotonic()
    for job in visitor.jobs.values():
        job.heartbeat()
    return visitor


def has_unfinished_job() -> bool:
    visitor = current()
    return visitor is not None and any(job.state != "ended" for job in visitor.jobs.values())


def require_room(size: int, replacing: int = 0) -> None:
    """Nobody's trained model is dropped to make room for another's."""
    budget = limits().visitor_memory_mb * MB
    with _lock:
        everyone = list(_visitors.values())

    def is_full() -> bool:
        return size + sum(visitor.nbytes for visitor in everyone) - replacing > budget

    for visitor in everyone:
        if time.monotonic() - visitor.seen > limits().abandoned_seconds:
            if not is_full():
                return
            visitor.keep_only_models()
    if is_full():
        raise InputError(
            f"This needs {readable_size(size)}, and the {readable_size(budget)} that this server "
            "keeps for trained models is taken. Try a smaller model, or run Glassformer yourself."
        )
