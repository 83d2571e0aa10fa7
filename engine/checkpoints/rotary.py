"""Rotary positions, as the families' settings describe them in older and newer files."""

from typing import Any

from ..model.config import Slowing
from .family import Settings, require, unsupported


def rope_settings(settings: Settings) -> Settings:
    return settings.get("rope_scaling") or settings.get("rope_parameters") or {}


def rotary(settings: Settings, base_name: str = "rope_theta") -> dict[str, Any]:
    rope, slowing = rope_settings(settings), None
    require({**settings, **rope}, rope_interleaved=False)
    if (scaling := rope.get("rope_type", rope.get("type", "default"))) == "llama3":
        trained = "original_max_position_embeddings"
        slowing = Slowing(
            factor=rope["factor"],
            few_turns=rope["low_freq_factor"],
            many_turns=rope["high_freq_factor"],
            trained_context=settings.get(trained)
            or rope.get(trained, settings["max_position_embeddings"]),
        )
    elif scaling != "default":
        raise unsupported("rope scaling", scaling)
    base = float(rope.get("rope_theta") or settings.get(base_name) or 10_000)
    return {"positions": "rotary", "position_base": base, "rotary_slowing": slowing}
