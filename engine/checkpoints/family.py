"""How a family's published settings and weight names map onto our one Transformer."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from ..errors import InputError
from ..model.config import Activation, Config

Settings = Mapping[str, Any]
Names = Mapping[str, str | tuple[str, ...]]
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
        raise unsupported(name, settings.get(name, default))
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


def tasks(settings: Settings) -> list[str]:
    """What its last layer is for, as in Bert*ForMaskedLM*. A bare model has none."""
    named = (re.search(r"For([A-Z]\w+)", name) for name in settings.get("architectures") or ())
    return [found[1] for found in named if found]


def refuse_architecture(settings: Settings, name: str) -> None:
    """For one that has no last layer to predict with."""
    if settings.get("architectures") == [name]:
        raise unsupported("architectures", [name])


def _as_stored(name: str, tensor: Tensor, _: Settings) -> Iterator[tuple[str, Tensor]]:
    yield name, tensor


@dataclass(frozen=True)
class Family:
    """Names map from theirs to ours. One may be a layer's, or a single weight's."""

    model_type: str  # in its config.json
    config: Callable[[Settings], Config]  # must refuse every setting that it doesn't reproduce
    prefix: str  # which stored names may begin with
    outer: Mapping[str, str]
    block_prefix: str
    block: Names  # a tuple: several of ours stored as one
    harmless: str  # a pattern for what may be stored but plays no part in a prediction
    transposed: bool = False  # block matrices are stored as (inputs, outputs)
    encoder_prefix: str = ""  # for the first stack of two
    encoder_block: Names = field(default_factory=dict)
    for_labels: Mapping[str, str] = field(default_factory=dict)  # a classifier's last layers
    tasks: tuple[str, ...] = ("CausalLM",)
    # For tensors that are stored in another shape or order than ours.
    unpacked: Callable[[str, Tensor, Settings], Iterator[tuple[str, Tensor]]] = _as_stored

    def _ours(self, name: str, classifies: bool) -> list[str] | None:
        """None if it is harmless, and empty if no rule knows it."""
        if classifies and (found := _looked_up(name, self.for_labels)):
            return found
        if re.fullmatch(self.harmless, name):
            return None
        stacks = (
            (self.block_prefix, "stack", self.block),
            (self.encoder_prefix, "encoder", self.encoder_block),
        )
        for theirs, ours, names in stacks:
            inside = re.fullmatch(rf"{re.escape(theirs)}\.(\d+)\.(.+)", name)
            if inside and (found := _looked_up(inside[2], names)):
                return [f"{ours}.blocks.{inside[1]}.{each}" for each in found]
        return _looked_up(name, self.outer)

    def rename(
        self, stored: str, whole: Tensor, settings: Settings, classifies: bool
    ) -> Iterator[tuple[str, Tensor]]:
        """Our names for one stored tensor. One that no rule knows keeps its name, with a mark."""
        for name, tensor in self.unpacked(stored.removeprefix(f"{self.prefix}."), whole, settings):
            if (targets := self._ours(name, classifies)) is None:
                continue
            if not targets or tensor.dim() == 0:
                yield f"unknown {stored}", tensor
                continue
            if self.transposed and ".blocks." in targets[0] and tensor.dim() == 2:
                tensor = tensor.T
            yield from zip(targets, tensor.chunk(len(targets)), strict=True)


def _looked_up(name: str, names: Names) -> list[str]:
    if isinstance(exact := names.get(name), str):
        return [exact]
    layer, _, leaf = name.rpartition(".")
    ours = names.get(layer, ())
    in_a_norm = {"weight": "gamma", "bias": "beta"}.get(leaf, leaf)
    layers = (ours,) if isinstance(ours, str) else ours
    return [f"{each}.{in_a_norm if each.endswith('norm') else leaf}" for each in layers]
