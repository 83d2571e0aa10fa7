"""What a pass carries besides the tokens' vectors. It belongs to the caller, not the model."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..lazy import cached_property


@dataclass
class KVCache:
    """The keys and values of tokens already read, so that each is computed only once."""

    length: int = 0  # how many tokens that is
    layers: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def extend(self, layer: str, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        if layer in self.layers:
            old_k, old_v = self.layers[layer]
            k, v = torch.cat([old_k, k], dim=-2), torch.cat([old_v, v], dim=-2)
        self.layers[layer], self.length = (k, v), k.size(-2)
        return k, v

    def up_to(self, length: int) -> "KVCache":
        """A cache of the first tokens only."""
        layers = self.layers.items()
        kept = {name: (k[..., :length, :], v[..., :length, :]) for name, (k, v) in layers}
        return KVCache(min(length, self.length), kept)

    def of_rows(self, rows: Tensor | list[int]) -> "KVCache":
        """A cache of some of a batch's texts, each as often as it is named."""
        kept = {name: (k[rows], v[rows]) for name, (k, v) in self.layers.items()}
        return KVCache(self.length, kept)


@dataclass(frozen=True)
class Context:
    """What one kind of attention may look at."""

    visible: Tensor  # (batch, 1, query, key): True where looking is allowed
    rotation: tuple[Tensor, Tensor] | None = None  # cosines and sines, for rotary positions
    cache: KVCache | None = None
    memory: Tensor | None = None  # the encoder's output, for cross-attention
    divisor: float | None = None  # of the scores, if not √d_k
    distance_bias: Tensor | None = None  # (1, head, query, key), for relative positions
    read: dict[str, list[Tensor]] = field(default_factory=dict)  # `memory`'s keys and values

    @cached_property
    def mask(self) -> Tensor:
        """`visible` as numbers to add to the scores, made once for all layers."""
        bias = 0.0 if self.distance_bias is None else self.distance_bias
        return torch.where(self.visible, bias, -torch.inf)


def visibility(places: Tensor, n_keys: int, causal: bool, real: Tensor | None = None) -> Tensor:
    """Two masks in one: the causal mask hides later tokens, the padding mask hides filler."""
    keys = torch.arange(n_keys, device=places.device)
    last_visible = places if causal else torch.full_like(places, n_keys)
    visible = (keys <= last_visible[:, None])[None, None]  # (1, 1, query, key)
    return visible if real is None else visible & real[:, None, None, :]
