"""The only step in which tokens read from each other."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from ..kernels import Linear
from .config import Config
from .context import Context
from .positions import rotate
from .probe import Probe
from .variants.head_norms import NormedHeads


def attention_weights(q: Tensor, k: Tensor, context: Context, probe: Probe) -> Tensor:
    """softmax(Q Kᵀ / √d_k): how much each query takes from each key it may see."""
    scores = probe("dot_products", q @ k.mT)  # (batch, head, query, key)
    if not probe.off("score_scale"):
        scores = scores / (context.divisor or math.sqrt(q.size(-1)))
    scores = probe("scores", scores)
    masked = probe("masked", scores + context.mask)  # -∞ where hidden, for a weight of 0
    return probe("weights", masked.softmax(dim=-1))  # each query's row sums to 1


def attend(q: Tensor, k: Tensor, v: Tensor, context: Context, probe: Probe) -> Tensor:
    """Each query takes a weighted average of the values."""
    group = q.size(1) // k.size(1)  # how many heads share one set of keys and values
    if not probe.wants_steps:  # the same arithmetic in one fused call
        scale = 1.0 if probe.off("score_scale") else context.divisor and 1 / context.divisor
        mask, shares = context.mask, group > 1
        return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=shares)
    k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
    return attention_weights(q, k, context, probe) @ v  # (batch, head, query, d_k)


class Attention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.d_k = config.d_k
        d_model, bias = config.d_model, config.attention_bias
        self.query = Linear(d_model, config.n_heads * self.d_k, bias)
        self.key = Linear(d_model, config.kv_heads * self.d_k, bias)
        self.value = Linear(d_model, config.kv_heads * self.d_k, bias)
        self.output = Linear(
            config.n_heads * self.d_k, d_model, bias and config.attention_output_bias
        )
        if config.head_norms:
            self.query = NormedHeads(config, config.n_heads)
            self.key = NormedHeads(config, config.kv_heads)

    def forward(self, x: Tensor, context: Context, probe: Probe) -> Tensor:
        q = self.split_heads(self.query(x))  # (batch, head, token, d_k)
        k = self.split_heads(self.key(x))
        v = self.split_heads(self.value(x))
        if context.rotation is not None:
            q = rotate(probe("unrotated_queries", q), *context.rotation)
            k = rotate(probe("unrotated_keys", k), *context.rotation)
        q, k, v = probe("queries", q), probe("keys", k), probe("values", v)
        if context.cache is not None:
            k, v = context.cache.extend(probe.layer, k, v)
        return self.join_heads(probe("heads", attend(q, k, v, context, probe)))

    def split_heads(self, x: Tensor) -> Tensor:
        """Every head has projected the whole vector; this only sorts the results by head."""
        return x.view(x.size(0), x.size(1), -1, self.d_k).transpose(1, 2)

    def join_heads(self, heads: Tensor) -> Tensor:
        side_by_side = heads.transpose(1, 2).flatten(2)  # (batch, token, head * d_k)
        return self.output(side_by_side)  # (batch, token, d_model)
