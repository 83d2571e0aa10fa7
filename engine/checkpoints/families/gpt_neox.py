"""GPT-NeoX and Pythia: attention and the network side by side, and only part of a head rotated."""

from collections.abc import Iterator

from torch import Tensor

from ...model import Config
from ..family import Family, Settings, activation, sizes
from ..rotary import rope_settings, rotary


def _config(settings: Settings) -> Config:
    share = rope_settings(settings).get("partial_rotary_factor", settings.get("rotary_pct", 0.25))
    return Config(
        **sizes(settings),
        **rotary(settings, "rotary_emb_base"),
        rotary_width=int(settings["hidden_size"] // settings["num_attention_heads"] * share),
        norm_position="pre",
        norm_eps=settings.get("layer_norm_eps", 1e-5),
        side_by_side=settings.get("use_parallel_residual", True),
        activation=activation(settings, "hidden_act", "gelu"),
        attention_bias=settings.get("attention_bias", True),
        tied_output=settings.get("tie_word_embeddings", False),
    )


def _unpacked(name: str, tensor: Tensor, settings: Settings) -> Iterator[tuple[str, Tensor]]:
    """It stores each head's query, key and value together. We want all the queries first."""
    if ".query_key_value." in name:
        by_head = tensor.unflatten(0, (settings["num_attention_heads"], 3, -1))
        tensor = by_head.transpose(0, 1).flatten(0, 2)
    yield name, tensor


FAMILY = Family(
    "gpt_neox",
    _config,
    prefix="gpt_neox",
    outer={
        "embed_in.weight": "embedding.table",
        "final_layer_norm": "stack.final_norm",
        "embed_out.weight": "output_table",
        "lm_head.weight": "output_table",
    },
    block_prefix="layers",
    block={
        "input_layernorm": "attention_norm",
        "attention.query_key_value": ("attention.query", "attention.key", "attention.value"),
        "attention.dense": "attention.output",
        "post_attention_layernorm": "feed_forward_norm",
        "mlp.dense_h_to_4h": "feed_forward.expand",
        "mlp.dense_4h_to_h": "feed_forward.compress",
    },
    harmless=r"layers\.\d+\.attention\.(bias|masked_bias|rotary_emb\.inv_freq)",
    unpacked=_unpacked,
)
