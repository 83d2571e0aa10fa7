"""Relative positions: each head adds a learned number to a score, for how far away the key is."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..config import Config


class DistanceBias(nn.Module):
    """One table for a whole stack: every block adds the same numbers."""

    def __init__(self, config: Config, causal: bool) -> None:
        super().__init__()
        self.causal, self.farthest = causal, config.farthest_distance
        self.table = nn.Parameter(torch.empty(config.distance_groups, config.n_heads))

    def forward(self, places: Tensor, n_keys: int) -> Tensor:
        ahead = torch.arange(n_keys, device=places.device) - places[:, None]  # (query, key)
        return F.embedding(self.groups(ahead), self.table).permute(2, 0, 1)[None]

    def groups(self, ahead: Tensor) -> Tensor:
        """The table's row for each distance. Near ones have a row each, and far ones share."""
        # A stack that can look both ways keeps half of its rows for each.
        rows = len(self.table) // (1 if self.causal else 2)
        first = 0 if self.causal else (ahead > 0) * rows
        distance = (-ahead).clamp(min=0) if self.causal else ahead.abs()
        near = rows // 2
        beyond = (distance.clamp(min=near) / near).log() / math.log(self.farthest / near)
        far = (near + (beyond * (rows - near)).long()).clamp(max=rows - 1)
        return first + torch.where(distance < near, distance, far)
