"""Llama: a decoder with rotary positions, RMSNorm, a gated network and grouped queries."""

from ...model import Config
from ..family import Family, Settings
from ..llama_style import BLOCK, HARMLESS, OUTER, design


def _config(settings: Settings) -> Config:
    return Config(**design(settings) | {"feed_forward_bias": settings.get("mlp_bias", False)})


FAMILY = Family("llama", _config, "model", OUTER, "layers", BLOCK, HARMLESS)
