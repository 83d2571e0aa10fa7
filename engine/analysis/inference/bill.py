"""What one token costs, worked out from a model's settings alone."""

from functools import lru_cache
from typing import NamedTuple

from ...checkpoints.assembly import count_parameters
from ...model import Config

_parameters = lru_cache(maxsize=64)(count_parameters)


class Bill(NamedTuple):
    """For one more token. An operation is a multiplication or an addition."""

    tokens: int  # in the text, with the new one
    parameters: int
    weight_operations: int
    text_operations: int
    weight_bytes: int
    cache_bytes: int

    @property
    def operations(self) -> int:
        return self.weight_operations + self.text_operations


def weights_multiplied(config: Config) -> int:
    """By one new token. Looking up its row is no arithmetic, and norms and biases add little."""
    queries, keys = config.n_heads * config.d_k, config.kv_heads * config.d_k
    attention = 2 * (queries + keys) + (2 * queries if config.n_encoder_layers else 0)
    neurons = config.d_ff
    if config.n_experts:
        neurons = neurons // config.n_experts * config.experts_used
    block = attention + (3 if config.gated else 2) * neurons + config.n_experts
    last_layer = config.d_model if config.output_transform else 0
    return config.d_model * (config.n_layers * block + last_layer + config.n_scores)


def numbers_kept(config: Config, sets: int | None = None) -> int:
    """For one token: a key and a value in each block, for each set of heads that share them."""
    return 2 * config.n_layers * (sets or config.kv_heads) * config.d_k


def bill(config: Config, tokens: int, bits: int = 32, source: int = 0) -> Bill:
    """At most as many `tokens` as it holds. A translator also looks at those of its `source`."""
    tokens, parameters = min(tokens, config.context), _parameters(config)
    # Each query meets every key, and then every value is weighed.
    looked_at = config.n_layers * config.n_heads * config.d_k * (tokens + source)
    return Bill(
        tokens,
        parameters,
        2 * weights_multiplied(config),
        2 * 2 * looked_at,
        parameters * bits // 8,
        numbers_kept(config) * (tokens + source) * bits // 8,
    )
