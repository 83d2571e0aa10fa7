"""A small network that works on each token alone."""

from collections.abc import Callable
from functools import partial

import torch.nn.functional as F
from torch import Tensor, nn

from ..kernels import Linear
from .config import Activation, Config
from .probe import Probe

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


class FeedForward(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[config.activation]
        bias = config.feed_forward_bias
        self.expand = Linear(config.d_model, config.d_ff, bias)
        self.gated = Linear(config.d_model, config.d_ff, bias) if config.gated else None
        self.compress = Linear(config.d_ff, config.d_model, bias)

    def forward(self, x: Tensor, probe: Probe) -> Tensor:
        """Expand, activate, compress."""
        neurons = probe("expanded", self.expand(x))  # (batch, token, d_ff)
        if not probe.off("activation"):
            neurons = self.activation(neurons)
        if self.gated is not None:  # each neuron decides how much of a second value gets through
            neurons = neurons * probe("gated", self.gated(x))
        return self.compress(probe("activated", neurons))  # (batch, token, d_model)
