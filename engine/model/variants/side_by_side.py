"""A block whose two sublayers both read its input, so that they can run at the same time."""

from torch import Tensor

from ..block import Block
from ..context import Context
from ..probe import Probe


class SideBySideBlock(Block):
    def forward(self, x: Tensor, own: Context, cross: Context | None, probe: Probe) -> Tensor:
        """x + attention(norm(x)) + feed_forward(norm(x)): the network never sees the heads."""
        x, attention, norm = self.enter("attention", x, probe, own)
        total = self.leave("attention", x + attention(norm(x)), probe)
        total, feed_forward, norm = self.enter("feed_forward", total, probe)
        return self.leave("feed_forward", total + feed_forward(norm(x)), probe)
