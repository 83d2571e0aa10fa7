"""A pass that takes up a trace where the two begin to differ: at some depth, from some token."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import torch
from torch import Tensor

from ..model import Context, KVCache, Probe
from ..model.names import Site
from .edits import Edit
from .patches import Patch
from .trace import Trace

EMBEDDING = -1  # as a depth. Blocks follow from 0, and the final norm comes after them


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def depth_of(place: Site | Edit, trace: Trace) -> int:
    if place.encoder != trace.is_encoder:
        return EMBEDDING
    if place.layer is not None:
        return place.layer
    return trace.n_layers if place.part == "final" else EMBEDDING


def after_last_attention(trace: Trace, name: str) -> bool:
    """From there on no token reads another, so only those that are asked for need be run."""
    last = f"{trace.prefix}{trace.n_layers - 1}.feed_forward."
    return name.startswith((last, f"{trace.prefix}final"))


def first_difference(
    trace: Trace, off: frozenset[Edit], patches: Sequence[Patch]
) -> tuple[int, int]:
    """The depth and the token before which a pass with these edits agrees with the trace."""
    same = shared_length(trace.patches, patches)
    starts = [(trace.n_layers, len(trace) if trace.causal else 0)]
    starts += [(depth_of(edit, trace), 0) for edit in off ^ trace.edits]
    for patch in (*trace.patches[same:], *patches[same:]):
        site = patch.edit.site
        starts.append((depth_of(site, trace), 0 if site.of_source else patch.tokens.start))
    return min(depth for depth, _ in starts), min(token for _, token in starts)


class Resumed:
    """`rows` copies of the tokens `ids[first:]`, from `depth` on. `trace` supplies the rest."""

    def __init__(
        self,
        trace: Trace,
        probe: Probe,
        ids: list[int],
        first: int,
        depth: int,
        rows: int = 1,
        real: Tensor | None = None,  # (1, token): False for padding
    ) -> None:
        self.trace, self.ids, self.first, self.rows = trace, ids, first, rows
        self.probe = probe.at("encoder") if trace.is_encoder else probe
        self.places = torch.arange(first, len(ids), device=trace.device)
        cache = KVCache(first) if first else None
        self.own = trace.stack.context(self.places, self.probe, real, cache)
        self.cross: Context | None = None
        if (source := trace.encoder) and depth == EMBEDDING:
            batch = self._repeated(trace.model.batch_of(source.ids)[0])
            self.cross = trace.model.network.encode(batch, probe)
        elif source:
            memory = self._repeated(source["final"])
            self.cross = replace(trace.context(cross=True, last=1), memory=memory)

    def _repeated(self, tensor: Tensor) -> Tensor:
        return tensor.expand(self.rows, *tensor.shape)

    def _recall(self, layer: int) -> None:
        """The earlier tokens' keys and values. Each row gets a copy, so one layer's at a time."""
        if self.own.cache is not None:
            both = (self.trace[f"{layer}.attention.{name}"] for name in ("keys", "values"))
            k, v = (self._repeated(tensor.narrow(1, 0, self.first)) for tensor in both)
            self.own.cache.layers = {f"{layer}.": (k, v)}

    def input_to(self, depth: int) -> Tensor:
        """As the trace has it: ids for the embedding, and otherwise the residual stream."""
        if depth == EMBEDDING:
            return self._repeated(self.trace.model.batch_of(self.ids[self.first :])[0])
        return self._repeated(self.trace.hidden(depth)[self.first : len(self.ids)])

    def through(self, depths: range, x: Tensor | None = None) -> Tensor:
        trace, probe = self.trace, self.probe
        x = self.input_to(depths.start) if x is None else x
        for depth in depths:
            if depth == EMBEDDING:
                segments = trace.model.segments_of(self.ids)
                segments = None if segments is None else segments[:, self.first :]
                x = trace.model.network.embedding(x, self.places, segments, probe.at("embedding"))
            elif depth < trace.n_layers:
                self._recall(depth)
                x = trace.block(depth)(x, self.own, self.cross, probe.at(depth))
            else:
                x = trace.stack.finish(x, probe)
        return x
