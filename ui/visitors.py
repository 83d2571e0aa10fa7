"""What a visitor has made here. It outlives a reload, and nobody else can name it."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from engine import InputError, Model
from engine.memory import readable_size
from engine.training.job import Job, Line

from . import state
from .settings import MB, limits

if TYPE_CHECKING:
    from .conversation import Conversation
    from .talks import Talk

OWN_MODEL = "mine"
MOST_VISITORS = 5000


@dataclass
class Visitor:
    jobs: dict[str, Job] = field(default_factory=dict)  # their run, and their paired runs
    model: Model | None = None  # the snapshot or checkpoint that they opened on the stage pages
    text: tuple[str, str] | None = None  # the name and text of the files that they uploaded
    talk: "Talk | None" = None
    conversations: "dict[str, Conversation]" = field(default_factory=dict)  # by model

    @property
    def worth_keeping(self) -> tuple[bool, bool]:
        return bool(self.nbytes), bool(self.talk or self.conversations)

    @property
    def nbytes(self) -> int:
        own = 4 * self.model.n_parameters if self.model else 0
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
    for job in visitor.jobs.values():
        job.heartbeat()
    return visitor


def require_room(size: int, replacing: int = 0) -> None:
    """Nobody's trained model is dropped to make room for another's."""
    budget = limits().visitor_memory_mb * MB
    with _lock:
        everyone = list(_visitors.values())
    if size + sum(visitor.nbytes for visitor in everyone) - replacing > budget:
        for job in (job for visitor in everyone for job in visitor.jobs.values()):
            job.shrink_if_abandoned()
    if size + sum(visitor.nbytes for visitor in everyone) - replacing > budget:
        raise InputError(
            f"This needs {readable_size(size)}, and the {readable_size(budget)} that this server "
            "keeps for trained models is taken. Try a smaller model, or run Glassformer yourself."
        )
