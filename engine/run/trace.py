"""Every intermediate tensor of one pass. Pages are views of this."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor

from ..errors import InputError
from ..gpu_lock import takes_turns
from ..lazy import cached_property
from ..model import Context, Probe, Stack
from ..model.attention import attention_weights
from ..model.block import Block
from ..model.names import SUBLAYERS
from ..model.probe import Plan
from .edits import Edit
from .patches import Patch
from .runnable import Runnable

Tensors = dict[str, Tensor]


def attention_name(cross: bool) -> str:
    return "cross_attention" if cross else "attention"


@dataclass(frozen=True)
class Chunk:
    """What one pass recorded. A longer prompt shares its beginning with a shorter one's chunks."""

    recorded: dict[str, Tensor]
    length: int  # tokens in use, from the start

    @cached_property
    def nbytes(self) -> int:
        storages = (tensor.untyped_storage() for tensor in self.recorded.values())
        return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


@dataclass(frozen=True, eq=False)
class Trace:
    """`trace["3.attention.queries"]` is that tensor, with no batch dimension.

    Attention weights and logits are large and cheap to derive, so they are computed on demand.
    An encoder-decoder's trace describes the decoder; `trace.encoder` describes the other stack.
    """

    model: Runnable
    ids: list[int]
    edits: frozenset[Edit]  # the parts that were switched off
    patches: tuple[Patch, ...]  # each `Replace` and `Add`
    chunks: tuple[Chunk, ...]
    encoder: "Trace | None" = None
    is_encoder: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Trace({self.model.name!r}, {self.tokens!r})"

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.chunks[0].recorded

    @takes_turns
    def __getitem__(self, name: str) -> Tensor:
        name = self.prefix + name
        if len(self.chunks) == 1:  # which in a translator has tensors of two lengths
            return self.chunks[0].recorded[name][0]
        parts = [chunk.recorded[name][0].narrow(-2, 0, chunk.length) for chunk in self.chunks]
        return torch.cat(parts, dim=-2)

    @property
    def names(self) -> list[str]:
        recorded = self.chunks[0].recorded
        own = (name for name in recorded if name.startswith("encoder.") == self.is_encoder)
        return [name.removeprefix(self.prefix) for name in own]

    @cached_property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def prefix(self) -> str:
        return "encoder." if self.is_encoder else ""

    @cached_property
    def tokens(self) -> list[str]:
        return [self.model.tokenizer.token(id_) for id_ in self.ids]

    @property
    def stack(self) -> Stack:
        return self.model.network.encoder if self.is_encoder else self.model.network.stack

    @property
    def n_layers(self) -> int:
        return len(self.stack.blocks)

    @property
    def sublayers(self) -> list[str]:
        return [name for name in SUBLAYERS if self.encoder or name != "cross_attention"]

    @property
    def causal(self) -> bool:
        return self.stack.causal and not self.is_off("mask")

    def is_off(self, part: str, layer: int | None = None) -> bool:
        """Is that part switched off, in that layer or else everywhere?"""
        return (self._probe() if layer is None else self._probe().at(layer)).off(part)

    @property
    def nbytes(self) -> int:
        return sum(chunk.nbytes for chunk in self.chunks)

    def block(self, layer: int) -> Block:
        return cast(Block, self.stack.blocks[layer])

    def _probe(self) -> Probe:
        """For deriving what wasn't recorded. It skips the steps that the pass skipped."""
        off = {edit.step for edit in self.edits | self.model.without}
        return Probe(Plan(off=off), self.prefix)

    @takes_turns
    def steps(self, layer: int, sublayer: str, work: Callable[[Probe], object]) -> Tensors:
        """What a fused call would hide: every tensor of `work`, which is a norm or a softmax."""
        probe = self._probe().at(layer).at(sublayer)
        probe.plan.unfused, probe.plan.keep = {probe.prefix}, None
        work(probe)
        return {name.removeprefix(probe.prefix): x for name, x in probe.plan.recorded.items()}

    @takes_turns
    @torch.no_grad()
    def logits_if_last(self, stream: Tensor) -> Tensor:
        """The scores that vectors of the residual stream would give if no more blocks followed."""
        return self.model.logits(self.stack.finish(stream, self._probe()))

    def hidden(self, depth: int) -> Tensor:
        """The residual stream after `depth` blocks: (tokens, d_model)."""
        return self[f"{depth - 1}.feed_forward.stream_out" if depth else "embedding.output"]

    @takes_turns
    def per_head(self, layer: int, name: str, cross: bool = False) -> Tensor:
        """Queries, keys, values or outputs as (heads, tokens, d_k), shared ones repeated."""
        if not 0 <= layer < self.n_layers:
            raise InputError(f"There is no layer {layer}: they run from 0 to {self.n_layers - 1}.")
        if cross and self.encoder is None:
            raise InputError("Only the decoder of an encoder-decoder has cross-attention.")
        tensor = self[f"{layer}.{attention_name(cross)}.{name}"]
        group = self.model.config.n_heads // len(tensor)
        return tensor if group == 1 else tensor.repeat_interleave(group, dim=0)

    @cached_property
    def _own(self) -> Context:
        with torch.no_grad():
            return self.stack.context(torch.arange(len(self), device=self.device), self._probe())

    @takes_turns
    def context(self, cross: bool = False, last: int = 0) -> Context:
        """What attention may look at, and adds to its scores: for all queries or the `last` few."""
        own = self._own
        if cross and self.encoder:
            visible = own.visible.new_ones(1, 1, last or len(self), len(self.encoder))
            return Context(visible[:, :, : len(self)], divisor=own.divisor)
        if not last:
            return own
        bias = None if own.distance_bias is None else own.distance_bias[:, :, -last:]
        return replace(own, visible=own.visible[:, :, -last:], distance_bias=bias)

    def visible(self, cross: bool = False) -> Tensor:
        """(queries, keys): True where attention may look."""
        return self.context(cross).visible[0, 0]

    @takes_turns
    def attention(self, layer: int, cross: bool = False, last: int = 0) -> Tensor:
        """Attention weights: (heads, queries, keys), for all queries or the `last` few."""
        layer += self.n_layers if -self.n_layers <= layer < 0 else 0
        q, k = self.per_head(layer, "queries", cross), self.per_head(layer, "keys", cross)
        if (name := f"{layer}.{attention_name(cross)}.weights") in self:  # it ran step by step
            return self[name][:, -last:]
        context, probe = self.context(cross, last), self._probe().at(layer)
        return attention_weights(q[None, :, -last:], k[None], context, probe)[0]

    @cached_property
    def predicts_at(self) -> int:
        """The token that makes the prediction: the first mask or the last; a classifier's first."""
        if self.model.config.labels:
            return 0
        mask = self.model.tokenizer.roles.get("mask")
        return self.ids.index(mask) if mask in self.ids else len(self) - 1

    def logits_at(self, position: int) -> Tensor:
        if position == self.predicts_at:
            return self.next_logits
        return self.model.logits(self["final"][position, None])[0]

    @cached_property
    def next_logits(self) -> Tensor:
        """A score for every token of the vocabulary: (vocab,)."""
        return self.model.logits(self["final"][self.predicts_at, None])[0]

    @property
    def logits(self) -> Tensor:
        """The scores at every position: (tokens, vocab)."""
        return self.model.logits(self["final"])

    def first(self, length: int) -> tuple[Chunk, ...]:
        """The chunks that cover the first `length` tokens."""
        kept = []
        for chunk in self.chunks:
            if length > 0:
                kept.append(chunk if chunk.length <= length else Chunk(chunk.recorded, length))
            length -= chunk.length
        return tuple(kept)
