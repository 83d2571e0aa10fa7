"""Bring each token's numbers to a standard size, using that token's numbers only."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import Config
from .probe import Probe


class Norm(nn.Module):
    """Layer norm, or RMSNorm, which skips the mean and has no β."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.eps = config.norm_eps
        self.gamma = nn.Parameter(torch.ones(config.d_model))
        self.beta = nn.Parameter(torch.zeros(config.d_model)) if config.norm == "layer" else None

    def forward(self, x: Tensor, probe: Probe) -> Tensor:
        x = probe("before_norm", x)  # (batch, token, d_model)
        if probe.off("norm"):
            return probe("after_norm", x)
        if probe.wants_steps:
            return probe("after_norm", self.step_by_step(x, probe))
        if self.beta is None:  # the same arithmetic in one fused call
            return probe("after_norm", F.rms_norm(x, x.shape[-1:], self.gamma, self.eps))
        return probe("after_norm", F.layer_norm(x, x.shape[-1:], self.gamma, self.beta, self.eps))

    def step_by_step(self, x: Tensor, probe: Probe) -> Tensor:
        if self.beta is not None:
            x = probe("centred", x - probe("mean", x.mean(dim=-1, keepdim=True)))
        variance = probe("variance", x.square().mean(dim=-1, keepdim=True))  # one per token
        normalised = probe("normalised", x / (variance + self.eps).sqrt())
        stretched = probe("stretched", normalised * self.gamma)
        return stretched if self.beta is None else stretched + self.beta
