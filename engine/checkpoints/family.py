"""How a family's published settings and weight names map onto our one Transformer."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..errors import InputError
from ..model.config import Activation, Config

Settings = Mapping[str, Any]
_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


def unsupported(name: str, value: object) -> InputError:
    return InputError(f"This model uses {name} = {value!r}, which Glassformer doesn't support.")


def require(settings: Settings, **supported: object) -> None:
    for name, value in supported.items():
        if settings.get(name) not in (None, value):
            raise unsupported(name, settings[name])


def activation(settings: Settings, name: str, default: str) -> Activation:
    if settings.get(name, default) not in _ACTIVATIONS:
        raise unsupported(name, settings[name])
    return _ACTIVATIONS[settings.get(name, default)]


def sizes(settings: Settings) -> dict[str, Any]:
    """Under the names that most families give them."""
    return {
        "vocab_size": settings["vocab_size"],
        "context": settings["max_position_embeddings"],
        "d_model": settings["hidden_size"],
        "d_ff": settings["intermediate_size"],
        "n_layers": settings["num_hidden_layers"],
        "n_heads": settings["num_attention_heads"],
        "scale_embeddings": False,
    }


@dataclass(frozen=True)
class Family:
    model_type: str  # in its config.json
    config: Callable[[Settings], Config]  # must refuse every setting that it doesn't reproduce
    prefix: str  # which stored names may begin with
    outer: Mapping[str, str]  # their name to ours
    block_prefix: str
    block: Mapping[str, str | tuple[str, ...]]  # a tuple: several of ours stored as one
    harmless: str  # a pattern for what may be stored but plays no part in a prediction
    transposed: bool = False  # block matrices are stored as (inputs, outputs)

    def rename(self, name: str, tensor: Tensor) -> Iterator[tuple[str, Tensor]]:
        """Our names for one stored tensor. One that no rule knows keeps its name, with a mark."""
        stored, name = name, name.removeprefix(f"{self.prefix}.")
        if re.fullmatch(self.harmless, name):
            return
        if name in self.outer:
            yield self.outer[name], tensor
            return
        module, _, leaf = name.rpartition(".")
        inside = re.fullmatch(rf"{re.escape(self.block_prefix)}\.(\d+)\.(.+)", module)
        ours = self.block.get(inside[2], ()) if inside else self.outer.get(module, ())
        targets = (ours,) if isinstance(ours, str) else ours
        if not targets or tensor.dim() == 0:
            yield f"unknown {stored}", tensor
            return
        if inside and self.transposed and tensor.dim() == 2:
            tensor = tensor.T
        prefix = f"stack.blocks.{inside[1]}." if inside else ""
        for target, part in zip(targets, tensor.chunk(len(targets)), strict=True):
            if target.endswith("norm"):
                leaf = {"weight": "gamma", "bias": "beta"}.get(leaf, leaf)
            yield f"{prefix}{target}.{leaf}", part
