"""A KV cache that grows in place. The plain one copies all that it holds for each new token."""

from dataclasses import dataclass, field

from torch import Tensor

from ..model import KVCache

SPARE = 64  # tokens


@dataclass
class RoomyCache(KVCache):
    """`layers` holds views of the start of each room."""

    rooms: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def extend(self, layer: str, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        old = self.layers[layer][0].size(2) if layer in self.layers else 0
        length = old + k.size(2)
        if layer not in self.rooms or length > self.rooms[layer][0].size(2):
            k, v = super().extend(layer, k, v)
            shape = *k.shape[:2], length + SPARE, k.size(3)
            self.rooms[layer], old = (k.new_empty(shape), v.new_empty(shape)), 0
        keys, values = self.rooms[layer]
        keys[:, :, old:length], values[:, :, old:length] = k, v
        self.layers[layer], self.length = (keys[:, :, :length], values[:, :, :length]), length
        return self.layers[layer]

    def back_to(self, length: int) -> None:
        if length < self.length:
            self.layers, self.length = self.up_to(length).layers, length
