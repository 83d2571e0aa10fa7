"""Qwen 3: Llama, with a norm on each head's queries and keys."""

from ...model import Config
from ..family import Family, Settings
from ..llama_style import BLOCK, HARMLESS, OUTER, design, require_whole_attention


def _config(settings: Settings) -> Config:
    require_whole_attention(settings)
    return Config(**design({"head_dim": 128, **settings}), head_norms=True)


_NORMS = {
    "self_attn.q_norm.weight": "attention.query.gamma",
    "self_attn.k_norm.weight": "attention.key.gamma",
}
FAMILY = Family("qwen3", _config, "model", OUTER, "layers", BLOCK | _NORMS, HARMLESS)
