"""Attention and the feed-forward network, each wrapped in a residual connection and a norm."""

from torch import Tensor, nn

from .attention import Attention
from .config import Config
from .context import Context
from .feed_forward import FeedForward
from .norm import Norm
from .probe import Change, Probe
from .variants.cross_attention import CrossAttention
from .variants.experts import Experts


class Block(nn.Module):
    def __init__(self, config: Config, reads_encoder: bool = False) -> None:
        super().__init__()
        self.norm_first = config.norm_position == "pre"
        self.attention = Attention(config)
        self.attention_norm = Norm(config)
        if reads_encoder:
            self.cross_attention = CrossAttention(config)
            self.cross_attention_norm = Norm(config)
        self.feed_forward = Experts(config) if config.n_experts else FeedForward(config)
        self.feed_forward_norm = Norm(config)

    def forward(self, x: Tensor, own: Context, cross: Context | None, probe: Probe) -> Tensor:
        """x is the residual stream, (batch, token, d_model). Each sublayer adds an update to it."""
        x, attention, norm = self.enter("attention", x, probe, own)
        if self.norm_first:
            x = x + attention(norm(x))  # pre-norm, as in GPT-2 and Llama
        else:
            x = norm(x + attention(x))  # post-norm, as in the 2017 paper and BERT
        x = self.leave("attention", x, probe)

        if cross is not None:  # a translator's decoder also reads the encoder
            x, cross_attention, norm = self.enter("cross_attention", x, probe, cross)
            x = x + cross_attention(norm(x)) if self.norm_first else norm(x + cross_attention(x))
            x = self.leave("cross_attention", x, probe)

        x, feed_forward, norm = self.enter("feed_forward", x, probe)
        x = x + feed_forward(norm(x)) if self.norm_first else norm(x + feed_forward(x))
        return self.leave("feed_forward", x, probe)

    # The rest is no arithmetic: it only shows the probe what goes in and out.

    def enter(
        self, name: str, x: Tensor, probe: Probe, *context: Context
    ) -> tuple[Tensor, Change, Change]:
        """The stream, the sublayer of that name, and its norm."""
        probe = probe.at(name)

        def sublayer(x: Tensor) -> Tensor:
            return probe("output", getattr(self, name)(probe("input", x), *context, probe))

        def norm(x: Tensor) -> Tensor:
            return getattr(self, f"{name}_norm")(x if self.norm_first else probe("sum", x), probe)

        return probe("stream_in", x), sublayer, norm

    def leave(self, name: str, x: Tensor, probe: Probe) -> Tensor:
        return probe(f"{name}.stream_out", probe(f"{name}.sum", x) if self.norm_first else x)
