"""What the families that descend from Llama have in common."""

from typing import Any

from .family import Settings, activation, require, sizes
from .rotary import rope_settings, rotary

OUTER = {
    "embed_tokens.weight": "embedding.table",
    "norm": "stack.final_norm",
    "lm_head.weight": "output_table",
}
BLOCK = {
    "input_layernorm": "attention_norm",
    "self_attn.q_proj": "attention.query",
    "self_attn.k_proj": "attention.key",
    "self_attn.v_proj": "attention.value",
    "self_attn.o_proj": "attention.output",
    "post_attention_layernorm": "feed_forward_norm",
    "mlp.gate_proj": "feed_forward.expand",
    "mlp.up_proj": "feed_forward.gated",
    "mlp.down_proj": "feed_forward.compress",
}
HARMLESS = r"(layers\.\d+\.self_attn\.)?rotary_emb\.inv_freq"


def design(settings: Settings) -> dict[str, Any]:
    """Rotary positions, RMSNorm first, a gated network and grouped queries."""
    require({**settings, **rope_settings(settings)}, partial_rotary_factor=1.0)
    return {
        **sizes(settings),
        **rotary(settings),
        "n_kv_heads": settings.get("num_key_value_heads"),
        "d_head": settings.get("head_dim"),
        "norm": "rms",
        "norm_position": "pre",
        "norm_eps": settings.get("rms_norm_eps", 1e-6),
        "activation": activation(settings, "hidden_act", "silu"),
        "gated": True,
        "attention_bias": settings.get("attention_bias", False),
        "feed_forward_bias": False,
        "tied_output": settings.get("tie_word_embeddings", False),
    }


def require_whole_attention(settings: Settings) -> None:
    """Every token sees all that came before it, in every layer."""
    require(settings, use_sliding_window=False)
    for kind in settings.get("layer_types") or ():
        require({"layer_types": kind}, layer_types="full_attention")
