"""From token ids to the vectors that enter the first block."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import Config
from .norm import Norm
from .positions import sinusoids
from .probe import Probe


class Embedding(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.table = nn.Parameter(torch.empty(config.vocab_size, config.d_model))
        if config.positions == "learned":
            self.position_table = nn.Parameter(torch.empty(config.context, config.d_model))
        if config.n_segments:
            self.segment_table = nn.Parameter(torch.empty(config.n_segments, config.d_model))
        if config.embedding_norm:
            self.norm = Norm(config)

    def forward(self, ids: Tensor, places: Tensor, segments: Tensor | None, probe: Probe) -> Tensor:
        """Look up each token's row, then add where it stands."""
        config = self.config
        x = probe("rows", F.embedding(ids, self.table))  # (batch, token, d_model)
        if config.scale_embeddings and not probe.off("embedding_scale"):
            x = x * config.embedding_scale  # √d_model, in the 2017 paper
        x = probe("scaled", x)
        if config.positions in ("sinusoidal", "learned") and not probe.off("positions"):
            x = x + probe("positions", self.position_vectors(places)[None])
        if config.n_segments:
            segments = torch.zeros_like(ids) if segments is None else segments
            x = x + probe("segments", F.embedding(segments, self.segment_table))
        x = probe("sum", x)
        if config.embedding_norm:
            x = self.norm(x, probe)
        return probe("output", x)

    def position_vectors(self, places: Tensor) -> Tensor:
        if self.config.positions == "learned":
            return F.embedding(places, self.position_table)
        return sinusoids(places, self.config.d_model, self.config.position_base)
