"""Short texts traced in one pass, end to end, where none can see another."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ..kernels import without_autograd
from .packing import visible_within
from .probing import probe_for
from .runnable import Runnable
from .trace import Chunk, Trace
from .tracing import afresh


class _SortedByText(dict[str, Tensor]):
    """Stands for a probe's record. Each text gets copies, so that it holds no other's numbers,
    and the pass can use the same memory again for every layer."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = lengths
        self.records: list[dict[str, Tensor]] = [{} for _ in lengths]
        self._copied = WeakIdKeyDictionary()  # most tensors have several names

    def __setitem__(self, name: str, tensor: Tensor) -> None:
        if (parts := self._copied.get(tensor)) is None:
            cut = torch.ops.aten.split_with_sizes_copy.default
            parts = self._copied[tensor] = cut(tensor, self.lengths, -2)
        for record, part in zip(self.records, parts, strict=True):
            record[name] = part


def suits(model: Runnable) -> bool:
    is_plain = not model.config.n_encoder_layers and model.config.positions != "relative"
    return is_plain and model.device.type == "cpu"


@without_autograd()
def record(model: Runnable, texts: Sequence[list[int]]) -> list[Trace]:
    """A trace of each text, and its prediction. One that overflows is given too."""
    network, lengths = model.network, [*map(len, texts)]
    places = model.batch_of([place for text in texts for place in range(len(text))])[0]
    owners = model.batch_of([row for row, text in enumerate(texts) for _ in text])[0]
    probe = probe_for(model.config, model.without, keep=None)
    probe.plan.recorded = kept = _SortedByText(lengths)
    visible = visible_within(owners, places, network.stack.causal and not probe.off("mask"))
    own = replace(network.stack.context(places, probe), visible=visible[None, None])
    segments = [each for text in texts if (each := model.segments_of(text)) is not None]
    ids = model.batch_of([id_ for text in texts for id_ in text])
    x = network.embedding(
        ids, places, torch.cat(segments, 1) if segments else None, probe.at("embedding")
    )
    if not network.stack(x, own, None, probe).isfinite().all():
        # A masked NaN still spreads, so one text's overflow would be everyone's.
        return [Trace(model, text, frozenset(), (), afresh(model, text)) for text in texts]
    traces = [
        Trace(model, text, frozenset(), (), (Chunk(recorded, len(text)),))
        for text, recorded in zip(texts, kept.records, strict=True)
    ]
    scores = model.logits(torch.stack([trace["final"][trace.predicts_at] for trace in traces]))
    for trace, logits in zip(traces, scores, strict=True):
        vars(trace)["next_logits"] = logits.clone()
    return traces
