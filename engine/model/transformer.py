"""The whole model: embeddings, a stack of blocks, and a score for every token it knows."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..kernels import linear
from .block import Block
from .config import Config
from .context import Context, KVCache, visibility
from .embedding import Embedding
from .norm import Norm
from .positions import rotation
from .probe import Probe
from .variants.distance_bias import DistanceBias
from .variants.last_layer import WithLastLayer
from .variants.side_by_side import SideBySideBlock


class Stack(nn.Module):
    """Blocks of one design, each with its own weights, run one after another."""

    def __init__(self, config: Config, n_layers: int, causal: bool, reads_encoder: bool) -> None:
        super().__init__()
        self.config, self.causal = config, causal
        block = SideBySideBlock if config.side_by_side else Block
        self.blocks = nn.ModuleList(block(config, reads_encoder) for _ in range(n_layers))
        if config.positions == "relative":
            self.distance_bias = DistanceBias(config, causal)
        # Pre-norm blocks never normalise the stream itself, so it is done once at the end.
        self.final_norm = Norm(config) if config.norm_position == "pre" else None

    def forward(self, x: Tensor, own: Context, cross: Context | None, probe: Probe) -> Tensor:
        for layer, block in enumerate(self.blocks):
            x = block(x, own, cross, probe.at(layer))
        return self.finish(x, probe)

    def finish(self, x: Tensor, probe: Probe) -> Tensor:
        if self.final_norm is not None:
            x = self.final_norm(x, probe.at("final"))
        return probe("final", x)

    def context(
        self, places: Tensor, probe: Probe, real: Tensor | None = None, cache: KVCache | None = None
    ) -> Context:
        config = self.config
        n_keys = len(places) + (cache.length if cache else 0)
        visible = visibility(places, n_keys, self.causal and not probe.off("mask"), real)
        positions, turn, bias = "none" if probe.off("positions") else config.positions, None, None
        if positions == "rotary":
            turn = rotation(
                places, config.turned_width, config.position_base, config.rotary_slowing
            )
        if positions == "relative":
            bias = self.distance_bias(places, n_keys)
        return Context(visible, turn, cache, divisor=config.score_divisor, distance_bias=bias)


class Transformer(WithLastLayer):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        two_stacks = config.n_encoder_layers > 0
        self.embedding = Embedding(config)
        if two_stacks:
            self.encoder = Stack(config, config.n_encoder_layers, False, reads_encoder=False)
        self.stack = Stack(config, config.n_layers, config.causal, reads_encoder=two_stacks)
        if config.output_transform:
            self.add_last_layer()
        if not config.tied_output:
            self.output_table = nn.Parameter(torch.empty(config.n_scores, config.d_model))

    def forward(
        self,
        ids: Tensor,  # (batch, token)
        probe: Probe,
        *,
        real: Tensor | None = None,  # (batch, token): False for padding
        segments: Tensor | None = None,
        cache: KVCache | None = None,
        cross: Context | None = None,  # from `encode`
    ) -> Tensor:
        """One final vector per token. `logits` turns any of them into scores."""
        places = torch.arange(ids.size(1), device=ids.device) + (cache.length if cache else 0)
        x = self.embedding(ids, places, segments, probe.at("embedding"))
        return self.stack(x, self.stack.context(places, probe, real, cache), cross, probe)

    def encode(self, ids: Tensor, probe: Probe, real: Tensor | None = None) -> Context:
        """Read the source sentence once, for cross-attention to look at."""
        probe = probe.at("encoder")
        places = torch.arange(ids.size(1), device=ids.device)
        own = self.encoder.context(places, probe, real)
        x = self.embedding(ids, places, None, probe.at("embedding"))
        memory = self.encoder(x, own, None, probe)
        return Context(own.visible[:, :, :1], memory=memory, divisor=own.divisor)

    def logits(self, final: Tensor, only: Sequence[int] | None = None) -> Tensor:
        """A token's score is the dot product of the final vector with that token's row."""
        rows = self.output_rows if only is None else self.output_rows[list(only)]
        if not self.config.output_transform:
            return linear(final * self.config.logit_factor, rows)  # (..., vocab_size), or `only`
        bias = self.output_bias if only is None else self.output_bias[list(only)]
        return linear(self.last_layer(final), rows, bias)

    @property
    def output_rows(self) -> Tensor:
        return self.embedding.table if self.config.tied_output else self.output_table
