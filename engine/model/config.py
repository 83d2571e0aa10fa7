"""The settings that tell one Transformer from another. The defaults are the 2017 paper's."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .config_checks import check

Positions = Literal["sinusoidal", "learned", "rotary", "relative", "none"]
Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]


class Slowing(NamedTuple):
    """For variants/slowed_rotation.py. Turns are those that a pair makes in `trained_context`."""

    factor: float
    few_turns: float
    many_turns: float
    trained_context: int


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

    # The rest is for the few models that need it: see variants/.
    embedding_factor: float | None = None  # in place of √d_model
    score_factor: float | None = None  # in place of 1 / √d_k
    logit_factor: float = 1.0
    attention_output_bias: bool = True  # False: biases on queries, keys and values only
    head_norms: bool = False  # a norm on each head's queries and keys
    rotary_width: int | None = None  # how many of a head's numbers are turned, if not all
    rotary_slowing: Slowing | None = None
    distance_groups: int = 32  # for relative positions, with:
    farthest_distance: int = 128
    positions_skip_padding: bool = False
    side_by_side: bool = False  # attention and the feed-forward network read the same input
    n_experts: int = 0  # above 0: the d_ff neurons are shared equally among them
    experts_used: int = 2  # by each token
    labels: tuple[str, ...] = ()  # it scores these at its first token, in place of tokens
    label_activation: Literal["tanh", "relu"] = "tanh"

    @property
    def d_k(self) -> int:
        return self.d_head or self.d_model // self.n_heads

    @property
    def kv_heads(self) -> int:
        return self.n_kv_heads or self.n_heads

    @property
    def embedding_scale(self) -> float:
        return self.embedding_factor or math.sqrt(self.d_model)

    @property
    def score_divisor(self) -> float:
        return 1 / self.score_factor if self.score_factor else math.sqrt(self.d_k)

    @property
    def turned_width(self) -> int:
        return self.rotary_width or self.d_k

    @property
    def n_scores(self) -> int:
        return len(self.labels) or self.vocab_size

    def __post_init__(self) -> None:
        check(self)
