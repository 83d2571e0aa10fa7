"""The whole model: embeddings, a stack of blocks, and a score for every token it knows."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..kernels import Linear, linear
from .block import Block
from .config import Config
from .context import Context, KVCache, visibility
from .embedding import Embedding
from .feed_forward import ACTIVATIONS
from .norm import Norm
from .positions import rotation
from .probe import Probe


class Stack(nn.Module):
    """Blocks of one design, each with its own weights, run one after another."""

    def __init__(self, config: Config, n_layers: int, causal: bool, reads_encoder: bool) -> None:
        super().__init__()
        self.config, self.causal = config, causal
        self.blocks = nn.ModuleList(Block(config, reads_encoder) for _ in range(n_layers))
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
        rotary = config.positions == "rotary" and not probe.off("positions")
        turn = rotation(places, config.d_k, config.position_base) if rotary else None
        return Context(visible, turn, cache)


class Transformer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        two_stacks = config.n_encoder_layers > 0
        self.embedding = Embedding(config)
        if two_stacks:
            self.encoder = Stack(config, config.n_encoder_layers, False, reads_encoder=False)
        self.stack = Stack(config, config.n_layers, config.causal, reads_encoder=two_stacks)
        if config.output_transform:
            self.transform = Linear(config.d_model, config.d_model)
            self.transform_norm = Norm(config)
            self.output_bias = nn.Parameter(torch.zeros(config.vocab_size))
        if not config.tied_output:
            self.output_table = nn.Parameter(torch.empty(config.vocab_size, config.d_model))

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
        return Context(own.visible[:, :, :1], memory=self.encoder(x, own, None, probe))

    def logits(self, final: Tensor, only: Sequence[int] | None = None) -> Tensor:
        """A token's score is the dot product of the final vector with that token's row."""
        rows = self.output_rows if only is None else self.output_rows[list(only)]
        if not self.config.output_transform:
            return linear(final, rows)  # (..., vocab_size), or a score for each id in `only`
        final = ACTIVATIONS[self.config.activation](self.transform(final))
        bias = self.output_bias if only is None else self.output_bias[list(only)]
        return linear(self.transform_norm(final, Probe()), rows, bias)

    @property
    def output_rows(self) -> Tensor:
        return self.embedding.table if self.config.tied_output else self.output_table
