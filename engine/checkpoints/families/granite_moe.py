"""Granite MoE: Llama, with a mixture of experts, and a fixed multiplier at four places."""

import re
from collections.abc import Iterator
from dataclasses import replace

from torch import Tensor

from ...model import Config
from ..family import Family, Settings
from ..llama_style import BLOCK, HARMLESS, OUTER, design

_EXPERTS = re.compile(
    r"(.+)\.block_sparse_moe\.(?:(input_linear\.weight|experts\.gate_up_proj)"
    r"|output_linear\.weight|experts\.down_proj)"
)


def _multiplier(settings: Settings) -> float:
    return float(settings.get("residual_multiplier", 1.0))


def _config(settings: Settings) -> Config:
    n_experts = settings.get("num_local_experts", 8)
    _multiplier(settings)  # so that a bad one is refused early
    all_experts = n_experts * settings["intermediate_size"]
    return replace(
        Config(**design({**settings, "intermediate_size": all_experts})),
        scale_embeddings=True,
        n_experts=n_experts,
        experts_used=settings.get("num_experts_per_tok", 2),
        embedding_factor=float(settings.get("embedding_multiplier", 1.0)),
        score_factor=float(settings.get("attention_multiplier", 1.0)),
        logit_factor=1 / settings.get("logits_scaling", 1.0),
    )


def _unpacked(name: str, tensor: Tensor, settings: Settings) -> Iterator[tuple[str, Tensor]]:
    """Experts go side by side. Each sublayer's multiplier goes into its last matrix."""
    multiplier, experts = _multiplier(settings), _EXPERTS.fullmatch(name)
    if experts and experts[2]:  # (expert, gate then value, d_model)
        for part, half in zip(("gate_proj", "up_proj"), tensor.chunk(2, dim=1), strict=True):
            yield f"{experts[1]}.mlp.{part}.weight", half.flatten(0, 1)
    elif experts:  # (expert, d_model, neuron)
        yield f"{experts[1]}.mlp.down_proj.weight", tensor.mT.flatten(0, 1).T.float() * multiplier
    else:
        yield name, tensor.float() * multiplier if ".o_proj." in name else tensor


_ROUTER = dict.fromkeys(
    ["block_sparse_moe.router", "block_sparse_moe.router.layer"], "feed_forward.router"
)
FAMILY = Family(
    "granitemoe", _config, "model", OUTER, "layers", BLOCK | _ROUTER, HARMLESS, unpacked=_unpacked
)
