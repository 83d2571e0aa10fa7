"""Which heads matter to a prediction, found by switching each off in turn."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..model import Context
from ..probe import Probe
from ..trace import Trace

TOKENS_AT_ONCE = 1024


def rank_heads(trace: Trace, position: int, cross: bool = False) -> Iterator[Tensor]:
    """For each layer, (heads,): the top token's probability with that one head off.

    Earlier layers are unaffected, so each pass starts at the edited layer, and a layer's heads
    share one batch with a different head silenced in each row.
    """
    target = int(trace.logits_at(position).argmax())
    n_heads = trace.model.config.n_heads
    keep = 1 - torch.eye(n_heads, device=trace.model.device)[:, :, None, None]
    for layer in range(trace.n_layers):
        name = f"{layer}.{'cross_' * cross}attention.heads"
        parts = keep.split(max(1, TOKENS_AT_ONCE // len(trace)))
        yield torch.cat([_chances(trace, layer, name, gate, position)[:, target] for gate in parts])


@torch.inference_mode()
def _chances(trace: Trace, layer: int, name: str, gate: Tensor, position: int) -> Tensor:
    probe = Probe(trace.edits | trace.model.without, gates={name: gate})
    own, cross = trace.contexts()
    if cross is not None and cross.memory is not None:
        cross = Context(cross.visible, memory=cross.memory.expand(len(gate), -1, -1))
    x = trace.hidden(layer).expand(len(gate), -1, -1)
    final = trace.stack(x, own, cross, probe, first=layer)
    return trace.model.logits(final[:, position]).softmax(dim=-1)


def strongest(effects: Tensor, count: int) -> list[tuple[int, int, float]]:
    """The (layer, head, value) of the largest values in a (layers, heads) table, by size."""
    order = effects.abs().flatten().topk(min(count, effects.numel())).indices.tolist()
    heads = effects.size(1)
    return [(at // heads, at % heads, float(effects.flatten()[at])) for at in order]


def changes(per_layer: list[Tensor], before: float) -> Tensor:
    """(layers, heads), in percentage points."""
    return (torch.stack(per_layer) - before) * 100


def count_below(effects: Tensor, size: float) -> int:
    return int((effects.abs() < size).sum())
