"""How many people are here now. A crowd is served with less guessing ahead."""

import threading

from cachetools import TTLCache

from engine.training.line import Line

from ..host.access import session
from .limits import limits

LATELY_SECONDS, A_CROWD = 60, 12
# A prompt is sent once its keys have paused for this long, which grows with the crowd.
TYPING_SECONDS, FOR_EACH_VISITOR, MOST_TYPING_SECONDS = 0.18, 0.02, 0.8

_seen: TTLCache[str, None] = TTLCache(10_000, LATELY_SECONDS)
_lock = threading.Lock()
training_line = Line()


def note_visit() -> None:
    """A server that is somebody's own has no crowd, however many tabs they open."""
    if limits().public:
        with _lock:
            _seen[session()] = None


def size() -> int:
    with _lock:
        return len(_seen)


def is_large() -> bool:
    return size() >= A_CROWD


def typing_pause() -> float:
    return min(TYPING_SECONDS + FOR_EACH_VISITOR * max(size() - A_CROWD, 0), MOST_TYPING_SECONDS)
