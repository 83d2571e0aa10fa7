"""One pass over several different texts, which goes no deeper than it must."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..gpu_lock import takes_turns
from ..kernels import without_autograd
from .edits import Edit
from .patches import site_in
from .probing import probe_for, require_reached
from .runnable import Runnable

Texts = Sequence[Sequence[int]]


def _padded(model: Runnable, texts: Texts) -> tuple[Tensor, Tensor]:
    """The ids as (text, token), and which of them are real."""
    ids = pad_sequence([model.batch_of(text)[0] for text in texts], batch_first=True)
    lengths = model.batch_of([len(text) for text in texts]).T
    return ids, torch.arange(ids.size(1), device=model.device) < lengths


@takes_turns
@without_autograd()
def read_together(
    model: Runnable,
    texts: Texts,
    keep: Sequence[str],
    off: frozenset[Edit] = frozenset(),
    sources: Texts = (),
) -> list[Tensor]:
    """Each tensor in `keep`, as (text, token, width). Past a text's end, the rows mean nothing.

    The names are those of one stack's blocks. A translator's decoder also needs its `sources`.
    """
    network, sites = model.network, [site_in(name, model.config) for name in keep]
    whole = probe_for(model.config, off | model.without, keep=keep)
    cross = None
    if sources:
        ids, real = _padded(model, sources)
        cross = network.encode(ids, whole, real)
    in_encoder = sites[0].encoder
    stack, probe = (network.encoder, whole.at("encoder")) if in_encoder else (network.stack, whole)
    ids, real = _padded(model, texts)
    places = torch.arange(ids.size(1), device=model.device)
    own = stack.context(places, probe, real)
    rows = [row for text in ids.tolist() if (row := model.segments_of(text)) is not None]
    x = network.embedding(ids, places, torch.cat(rows) if rows else None, probe.at("embedding"))
    for layer in range(max(site.layer or 0 for site in sites) + 1):
        x = stack.blocks[layer](x, own, cross, probe.at(layer))
    require_reached(whole, (), keep)
    return [whole.plan.recorded[name] for name in keep]
