"""Making a trace, with as much as can be taken from an earlier one."""

import threading
from weakref import WeakKeyDictionary

from ..errors import NumbersOverflowedError
from ..gpu_lock import takes_turns
from ..kernels import without_autograd
from ..model.names import site_of
from .edits import Edit
from .patches import Patch
from .probing import probe_for, require_reached
from .resuming import EMBEDDING, Resumed, depth_of, first_difference, shared_length
from .runnable import Runnable
from .trace import Chunk, Trace

# Below this a whole pass costs about the same, unless one token is added.
SHORTEST_REUSED_PREFIX = 16
MOST_CHUNKS = 24  # then start afresh, so that a long chain doesn't pin old memory

_last_traces: WeakKeyDictionary[Runnable, threading.local] = WeakKeyDictionary()


def forget(model: Runnable) -> None:
    _last_traces.pop(model, None)


def _stamp(model: Runnable) -> int:
    """It changes with the weights, unless they are written where autograd can't see, as `.data`."""
    weights = model.network.parameters()
    return hash(tuple((id(it), it.is_inference() or it._version) for it in weights))


def _overflowed(trace: Trace) -> NumbersOverflowedError:
    error = NumbersOverflowedError(
        "The numbers grew past what a 32-bit float can hold, so nothing is predicted."
    )
    error.trace = trace
    return error


@takes_turns
@without_autograd()
def record(
    model: Runnable,
    ids: list[int],
    off: frozenset[Edit] = frozenset(),
    patches: tuple[Patch, ...] = (),
    source: list[int] | None = None,
    reuse: Trace | None = None,
) -> Trace:
    """One pass, with every tensor kept. Without `reuse`, this thread's last trace is tried."""
    thread = _last_traces.setdefault(model, threading.local())
    last = getattr(thread, "last", None)
    earlier = reuse or (Trace(model, *last) if last and thread.stamp == _stamp(model) else None)
    chunks = _resumed(earlier, ids, off, patches) if earlier and earlier.model is model else None
    chunks = chunks or afresh(model, ids, off, patches, source)
    encoder = Trace(model, source, off, patches, chunks, is_encoder=True) if source else None
    trace = Trace(model, ids, off, patches, chunks, encoder)
    if not trace["final"].square().sum().isfinite():
        raise _overflowed(trace)
    worth_keeping = trace.causal and not source and len(ids) >= SHORTEST_REUSED_PREFIX
    worth_keeping &= not model.editable
    # Not the trace itself: it refers to the model, which would then never be freed.
    thread.last = (ids, off, patches, chunks) if worth_keeping and not reuse else None
    thread.stamp = thread.last and _stamp(model)
    return trace


def afresh(
    model: Runnable,
    ids: list[int],
    off: frozenset[Edit] = frozenset(),
    patches: tuple[Patch, ...] = (),
    source: list[int] | None = None,
) -> tuple[Chunk, ...]:
    probe = probe_for(model.config, off | model.without, patches, keep=None)
    cross = model.network.encode(model.batch_of(source), probe) if source else None
    model.network(model.batch_of(ids), probe, segments=model.segments_of(ids), cross=cross)
    require_reached(probe, patches)
    return (Chunk(probe.plan.recorded, len(ids)),)


def _resumed(
    earlier: Trace, ids: list[int], off: frozenset[Edit], patches: tuple[Patch, ...]
) -> tuple[Chunk, ...] | None:
    """The earlier trace's chunks for the tokens that agree, and a new one. None if nothing does."""
    model, (depth, first) = earlier.model, first_difference(earlier, off, patches)
    if ids != earlier.ids:
        depth = EMBEDDING
    first = min(first, shared_length(ids[:-1], earlier.ids))
    is_worth_it = first >= SHORTEST_REUSED_PREFIX or first == len(earlier) == len(ids) - 1
    if not is_worth_it or len(earlier.chunks) >= MOST_CHUNKS:
        first = 0
    # Chunks are joined token by token, which suits neither a grid nor a second stack.
    is_unfused = any(patch.edit.site.is_fused for patch in (*patches, *earlier.patches))
    if is_unfused or model.config.n_encoder_layers or (depth, first) == (EMBEDDING, 0):
        return None
    probe = probe_for(model.config, off | model.without, patches, first=first, keep=None)
    for name in earlier.names if depth > EMBEDDING else ():
        if depth_of(site_of(name), earlier) < depth:
            probe.plan.recorded[name] = earlier[name][None, ..., first:, :]
    Resumed(earlier, probe, ids, first, depth).through(range(depth, earlier.n_layers + 1))
    require_reached(probe, patches)
    return (*earlier.first(first), Chunk(probe.plan.recorded, len(ids) - first))
