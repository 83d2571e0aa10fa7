"""Qwen 2: Llama, with biases on queries, keys and values, and nowhere else."""

from ...model import Config
from ..family import Family, Settings
from ..llama_style import BLOCK, HARMLESS, OUTER, design, require_whole_attention


def _config(settings: Settings) -> Config:
    require_whole_attention(settings)
    return Config(**design({**settings, "attention_bias": True}), attention_output_bias=False)


FAMILY = Family("qwen2", _config, "model", OUTER, "layers", BLOCK, HARMLESS)
