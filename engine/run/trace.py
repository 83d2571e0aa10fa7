"""Every intermediate tensor of one pass. Pages are views of this."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

import torch
from torch import Tensor

from ..errors import InputError
from ..gpu_lock import takes_turns
from ..model import Context, Stack
from ..model.attention import attention_weights
from ..model.block import Block
from .edits import Edit
from .probe import Probe

if TYPE_CHECKING:
    from ..language_model import Model


@dataclass(frozen=True)
class Chunk:
    """What one pass recorded. A longer prompt shares its beginning with a shorter one's chunks."""

    recorded: dict[str, Tensor]
    length: int  # tokens in use, from the start

    @cached_property
    def nbytes(self) -> int:
        return sum({t.data_ptr(): t.nbytes for t in self.recorded.values()}.values())


@dataclass(frozen=True, eq=False)
class Trace:
    """`trace["3.attention.queries"]` is that tensor, with no batch dimension.

    Attention weights and logits are large and cheap to derive, so they are computed on demand.
    An encoder-decoder's trace describes the decoder; `trace.encoder` describes the other stack.
    """

    model: "Model"
    ids: list[int]
    edits: frozenset[Edit]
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
        if self.model.config.n_encoder_layers:  # one chunk, with tensors of two lengths
            return self.chunks[0].recorded[name][0]
        parts = [chunk.recorded[name][0, ..., : chunk.length, :] for chunk in self.chunks]
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=-2)

    @property
    def names(self) -> list[str]:
        recorded = self.chunks[0].recorded
        own = (name for name in recorded if name.startswith("encoder.") == self.is_encoder)
        return [name.removeprefix(self.prefix) for name in own]

    @property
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
        return ["attention", *(["cross_attention"] if self.encoder else []), "feed_forward"]

    @property
    def causal(self) -> bool:
        return self.stack.causal and not self.is_off("mask")

    def is_off(self, part: str, layer: int | None = None) -> bool:
        """Is that part switched off, in that layer or else everywhere?"""
        return (self.probe() if layer is None else self.probe(layer)).off(part)

    @property
    def nbytes(self) -> int:
        return sum(chunk.nbytes for chunk in self.chunks)

    def block(self, layer: int) -> Block:
        return cast(Block, self.stack.blocks[layer])

    def probe(self, *places: str | int, steps: bool = False) -> Probe:
        """A fresh probe with this trace's edits, for running one part again."""
        probe = Probe(self.edits | self.model.without, steps=steps)
        for place in ("encoder", *places) if self.is_encoder else places:
            probe = probe.at(place)
        return probe

    @takes_turns
    def contexts(self) -> tuple[Context, Context | None]:
        """What self-attention and cross-attention were allowed to see."""
        own = self.stack.context(torch.arange(len(self), device=self.model.device), self.probe())
        if self.encoder is None:
            return own, None
        everything = own.visible.new_ones(1, 1, 1, len(self.encoder))
        return own, Context(everything, memory=self.encoder["final"][None])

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
        tensor = self[f"{layer}.{'cross_' * cross}attention.{name}"]
        group = self.model.config.n_heads // len(tensor)
        return tensor if group == 1 else tensor.repeat_interleave(group, dim=0)

    @cached_property
    def _visible(self) -> tuple[Tensor, Tensor | None]:
        own, cross = self.contexts()
        return own.visible[0, 0], None if cross is None else cross.visible[0, 0]

    def visible(self, cross: bool = False) -> Tensor:
        """(queries, keys): True where attention may look."""
        mask = self._visible[cross]
        assert mask is not None
        return mask.expand(len(self), -1)

    @takes_turns
    def attention(self, layer: int, cross: bool = False) -> Tensor:
        """Attention weights: (heads, queries, keys)."""
        layer += self.n_layers if -self.n_layers <= layer < 0 else 0
        q, k = self.per_head(layer, "queries", cross), self.per_head(layer, "keys", cross)
        return attention_weights(q, k, self.visible(cross), self.probe(layer))

    @cached_property
    def predicts_at(self) -> int:
        """The token whose final vector makes the prediction: the first mask, or the last token."""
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
