"""Llama: a decoder with rotary positions, RMSNorm, a gated network and grouped queries."""

from ...model import Config
from ..family import Family, Settings, activation, require, sizes, unsupported


def _config(settings: Settings) -> Config:
    rope = settings.get("rope_scaling") or settings.get("rope_parameters") or {}
    if (scaling := rope.get("rope_type", rope.get("type", "default"))) != "default":
        raise unsupported("rope scaling", scaling)
    require({**settings, **rope}, partial_rotary_factor=1.0, rope_interleaved=False)
    return Config(
        **sizes(settings),
        n_kv_heads=settings.get("num_key_value_heads"),
        d_head=settings.get("head_dim"),
        positions="rotary",
        position_base=float(rope.get("rope_theta") or settings.get("rope_theta") or 10_000),
        norm="rms",
        norm_position="pre",
        norm_eps=settings.get("rms_norm_eps", 1e-6),
        activation=activation(settings, "hidden_act", "silu"),
        gated=True,
        attention_bias=settings.get("attention_bias", False),
        feed_forward_bias=settings.get("mlp_bias", False),
        tied_output=settings.get("tie_word_embeddings", False),
    )


FAMILY = Family(
    "llama",
    _config,
    prefix="model",
    outer={
        "embed_tokens.weight": "embedding.table",
        "norm": "stack.final_norm",
        "lm_head.weight": "output_table",
    },
    block_prefix="layers",
    block={
        "input_layernorm": "attention_norm",
        "self_attn.q_proj": "attention.query",
        "self_attn.k_proj": "attention.key",
        "self_attn.v_proj": "attention.value",
        "self_attn.o_proj": "attention.output",
        "post_attention_layernorm": "feed_forward_norm",
        "mlp.gate_proj": "feed_forward.expand",
        "mlp.up_proj": "feed_forward.gated",
        "mlp.down_proj": "feed_forward.compress",
    },
    harmless=r"(layers\.\d+\.self_attn\.)?rotary_emb\.inv_freq",
)
