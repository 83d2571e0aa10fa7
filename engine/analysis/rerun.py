"""Running a trace's input again, differently."""

from collections.abc import Iterable

from torch import Tensor

from ..run.edits import Edit
from ..run.probe import Probe
from ..run.trace import Trace


def probe_for(trace: Trace, edits: Iterable[Edit], record: bool = False) -> Probe:
    return Probe({*edits, *trace.model.without}, record=record)


def final_vectors(trace: Trace, probe: Probe) -> Tensor:
    """(tokens, d_model), from the same ids under the probe's edits."""
    model, source = trace.model, trace.encoder
    if trace.is_encoder:
        memory = model.network.encode(model.batch_of(trace.ids), probe).memory
        assert memory is not None
        return memory[0]
    cross = source and model.network.encode(model.batch_of(source.ids), probe)
    segments = model.segments_of(trace.ids)
    return model.network(model.batch_of(trace.ids), probe, segments=segments, cross=cross)[0]
