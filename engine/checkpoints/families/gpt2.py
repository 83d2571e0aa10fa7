"""GPT-2: a decoder with learned positions, which normalises first."""

from ...model import Config
from ..family import Family, Settings, activation, require


def _config(settings: Settings) -> Config:
    require(settings, scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
    return Config(
        vocab_size=settings["vocab_size"],
        context=settings["n_positions"],
        d_model=settings["n_embd"],
        d_ff=settings.get("n_inner") or 4 * settings["n_embd"],
        n_layers=settings["n_layer"],
        n_heads=settings["n_head"],
        scale_embeddings=False,
        positions="learned",
        norm_position="pre",
        norm_eps=settings.get("layer_norm_epsilon", 1e-5),
        activation=activation(settings, "activation_function", "gelu_new"),
        tied_output=settings.get("tie_word_embeddings", True),
    )


FAMILY = Family(
    "gpt2",
    _config,
    prefix="transformer",
    outer={
        "wte.weight": "embedding.table",
        "wpe.weight": "embedding.position_table",
        "ln_f": "stack.final_norm",
        "lm_head.weight": "output_table",
    },
    block_prefix="h",
    block={
        "ln_1": "attention_norm",
        "attn.c_attn": ("attention.query", "attention.key", "attention.value"),
        "attn.c_proj": "attention.output",
        "ln_2": "feed_forward_norm",
        "mlp.c_fc": "feed_forward.expand",
        "mlp.c_proj": "feed_forward.compress",
    },
    harmless=r"h\.\d+\.attn\.(bias|masked_bias)|multiple_choice_head\.summary\.\w+",
    transposed=True,
)
