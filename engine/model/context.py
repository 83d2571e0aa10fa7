"""What a pass carries besides the tokens' vectors. It belongs to the caller, not the model."""

from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass
class KVCache:
    """The keys and values of tokens already read, so that each is computed only once."""

    layers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.layers[0][0].size(-2) if self.layers else 0

    def extend(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        if layer in self.layers:
            old_k, old_v = self.layers[layer]
            k, v = torch.cat([old_k, k], dim=-2), torch.cat([old_v, v], dim=-2)
        self.layers[layer] = k, v
        return k, v


@dataclass(frozen=True)
class Context:
    """What one kind of attention may look at."""

    visible: Tensor  # (batch, 1, query, key): True where looking is allowed
    rotation: tuple[Tensor, Tensor] | None = None  # cosines and sines, for rotary positions
    cache: KVCache | None = None
    memory: Tensor | None = None  # the encoder's output, for cross-attention


def visibility(places: Tensor, n_keys: int, causal: bool, real: Tensor | None = None) -> Tensor:
    """Two masks in one: the causal mask hides later tokens, the padding mask hides filler."""
    keys = torch.arange(n_keys, device=places.device)
    last_visible = places if causal else torch.full_like(places, n_keys)
    visible = (keys <= last_visible[:, None])[None, None]  # (1, 1, query, key)
    return visible if real is None else visible & real[:, None, None, :]
