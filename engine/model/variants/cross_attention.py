"""A translator's way to read its source: queries from the decoder, the rest from the encoder."""

from torch import Tensor

from ..attention import Attention, attend
from ..context import Context
from ..probe import Probe


class CrossAttention(Attention):
    def forward(self, x: Tensor, context: Context, probe: Probe) -> Tensor:
        if probe.layer not in context.read:  # the source is the same for each token written
            both = self.key(context.memory), self.value(context.memory)
            context.read[probe.layer] = [self.split_heads(each) for each in both]
        q, (k, v) = self.split_heads(self.query(x)), context.read[probe.layer]
        q, k, v = probe("queries", q), probe("keys", k), probe("values", v)
        return self.join_heads(probe("heads", attend(q, k, v, context, probe)))
