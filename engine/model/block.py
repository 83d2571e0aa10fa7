"""Attention and the feed-forward network, each wrapped in a residual connection and a norm."""

from collections.abc import Callable

from torch import Tensor, nn

from ..run.probe import Probe
from .attention import Attention
from .config import Config
from .context import Context
from .feed_forward import FeedForward
from .norm import Norm


class Block(nn.Module):
    def __init__(self, config: Config, reads_encoder: bool = False) -> None:
        super().__init__()
        self.norm_first = config.norm_position == "pre"
        self.attention = Attention(config)
        self.attention_norm = Norm(config)
        if reads_encoder:
            self.cross_attention = Attention(config)
            self.cross_attention_norm = Norm(config)
        self.feed_forward = FeedForward(config)
        self.feed_forward_norm = Norm(config)

    def forward(self, x: Tensor, own: Context, cross: Context | None, probe: Probe) -> Tensor:
        x = self.sublayer("attention", x, probe, self.attention_norm, self.attention, own)
        if cross is not None:
            norm, attention = self.cross_attention_norm, self.cross_attention
            x = self.sublayer("cross_attention", x, probe, norm, attention, cross)
        return self.sublayer("feed_forward", x, probe, self.feed_forward_norm, self.feed_forward)

    def sublayer(
        self, name: str, x: Tensor, probe: Probe, norm: Norm, f: Callable[..., Tensor], *to: Context
    ) -> Tensor:
        """Post-norm is Norm(x + f(x)). Pre-norm is x + f(Norm(x))."""
        probe = probe.at(name)
        x = probe("stream_in", x)  # (batch, token, d_model): the residual stream
        update = f(probe("input", norm(x, probe) if self.norm_first else x), *to, probe)
        update = probe("output", 0 * x if probe.off(name) else probe.dropout(update))
        total = probe("sum", update if probe.off("residual") else x + update)
        return probe("stream_out", total if self.norm_first else norm(total, probe))
