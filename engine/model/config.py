"""The settings that tell one Transformer from another. The defaults are the 2017 paper's."""

import math
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError

Positions = Literal["sinusoidal", "learned", "rotary", "none"]
Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]


@dataclass(frozen=True, kw_only=True)
class Config:
    vocab_size: int
    context: int  # the most tokens it can read at once
    d_model: int = 512  # numbers per token
    d_ff: int = 2048  # neurons in each feed-forward network
    n_layers: int = 6
    n_heads: int = 8
    n_kv_heads: int | None = None  # fewer than n_heads: groups of heads share keys and values
    d_head: int | None = None  # d_model / n_heads unless given
    causal: bool = True  # may a token look only backwards?
    n_encoder_layers: int = 0  # above 0: a second stack, read through cross-attention

    scale_embeddings: bool = True  # multiply them by √d_model
    positions: Positions = "sinusoidal"
    position_base: float = 10_000.0
    n_segments: int = 0  # learned "which sentence is this?" vectors
    embedding_norm: bool = False

    norm: Literal["layer", "rms"] = "layer"
    norm_position: Literal["post", "pre"] = "post"
    norm_eps: float = 1e-5

    activation: Activation = "relu"
    gated: bool = False  # a second expansion multiplies the activated one
    attention_bias: bool = True
    feed_forward_bias: bool = True

    tied_output: bool = True  # score tokens with the embedding matrix itself
    output_transform: bool = False  # one more small layer before scoring, and a bias per token

    @property
    def d_k(self) -> int:
        return self.d_head or self.d_model // self.n_heads

    @property
    def kv_heads(self) -> int:
        return self.n_kv_heads or self.n_heads

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not isinstance(value, bool):
                may_be_zero = name in ("n_encoder_layers", "n_segments")
                if not math.isfinite(value) or value < 0 or (value == 0 and not may_be_zero):
                    raise InputError(f"{name} must be a positive number, not {value}.")
        if self.d_head is None and self.d_model % self.n_heads:
            raise InputError(
                f"A width of {self.d_model} can't be shared equally among {self.n_heads} heads."
            )
        if self.n_heads % self.kv_heads:
            raise InputError(f"{self.n_heads} heads can't form {self.kv_heads} equal groups.")
        paired = {"sinusoidal": self.d_model, "rotary": self.d_k}.get(self.positions, 0)
        if paired % 2:
            raise InputError(
                f"{self.positions.capitalize()} positions work on pairs of numbers, "
                f"so they need an even width, not {paired}."
            )
