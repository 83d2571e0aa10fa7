"""A norm on each head's queries and keys, so that their dot products can't grow without bound."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import Linear
from ..config import Config


class NormedHeads(Linear):
    """A projection, and then RMSNorm on each head's part of the result. All heads share one γ."""

    def __init__(self, config: Config, n_heads: int) -> None:
        super().__init__(config.d_model, n_heads * config.d_k, config.attention_bias)
        self.gamma, self.eps = nn.Parameter(torch.ones(config.d_k)), config.norm_eps

    def forward(self, x: Tensor) -> Tensor:
        by_head = super().forward(x).unflatten(-1, (-1, len(self.gamma)))
        return F.rms_norm(by_head, self.gamma.shape, self.gamma, self.eps).flatten(-2)
