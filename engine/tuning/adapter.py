"""LoRA: two thin matrices beside a frozen one, which together act as a change to it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..checkpoints import catalogue
from ..errors import InputError
from ..kernels import Linear
from ..language_model import Model, require_model
from ..run.sharing import with_layers
from . import peft_files
from .sites import Site, sites_of


class Thin(NamedTuple):
    a: Tensor  # (rank, inputs)
    b: Tensor  # (outputs, rank)


class Adapted(nn.Module):
    """It stands where a linear layer stood, and leaves that layer as it is."""

    def __init__(self, frozen: Linear, thin: Thin, scale: float) -> None:
        super().__init__()
        self.frozen, (self.a, self.b), self.scale = frozen, thin, scale
        self.in_features, self.out_features = frozen.in_features, frozen.out_features

    def forward(self, x: Tensor) -> Tensor:
        """W x + scale · B (A x)."""
        few = F.linear(x, self.a).flatten(0, -2)  # (token, rank)
        usual: Tensor = self.frozen(x)
        return usual.flatten(0, -2).addmm(few, self.b.T, alpha=self.scale).view_as(usual)

    @property
    def weight(self) -> Tensor:
        """The one matrix that would do the same."""
        return torch.addmm(self.frozen.weight, self.b, self.a, alpha=self.scale)

    @property
    def bias(self) -> Tensor | None:
        return self.frozen.bias

    def state_dict(self, *, destination: Any = None, prefix: str = "", **_: Any) -> Any:
        """As a plain layer's, so that a saved model needs no adapter."""
        state = self.frozen.state_dict(destination=destination, prefix=prefix)
        state[f"{prefix}weight"] = self.weight
        return state


@dataclass(frozen=True, eq=False, repr=False)
class Adapter:
    """What a model was taught. It holds none of the model's own weights."""

    base: str  # the name of the model that it was made for
    thin: Mapping[Site, Thin]
    scale: float
    _models: WeakKeyDictionary[Model, Model] = field(default_factory=WeakKeyDictionary, init=False)

    def __repr__(self) -> str:
        return f"Adapter({self.base!r}, rank {self.rank}, {self.n_parameters:,} parameters)"

    @property
    def rank(self) -> int:
        return len(next(iter(self.thin.values())).a)

    @property
    def n_parameters(self) -> int:
        return sum(a.numel() + b.numel() for a, b in self.thin.values())

    @property
    def nbytes(self) -> int:
        return 4 * self.n_parameters

    def copy(self) -> "Adapter":
        thin = {site: Thin(*(it.detach().clone() for it in two)) for site, two in self.thin.items()}
        return replace(self, thin=thin)

    def on(self, model: Model) -> Model:
        """A second model, which shares the weights of the first. It is made only once."""
        require_model(model)
        if model in self._models:
            return self._models[model]
        if not self.thin.keys() <= set(sites_of(model)):
            raise InputError(
                f"This adapter was made for {self.base}, and doesn't fit {model.name}."
            )
        layers = {}
        for site, (a, b) in self.thin.items():
            a, b = a.to(model.device), b.to(model.device)
            size = len(b) // len(site.layers)
            for at, name in enumerate(site.layers):
                frozen: Any = model.network.get_submodule(name)
                layers[name] = Adapted(frozen, Thin(a, b[at * size : (at + 1) * size]), self.scale)
        name = f"{catalogue.title(model.name)} with an adapter"
        adapted = replace(model, name=name, network=with_layers(model.network, layers))
        return self._models.setdefault(model, adapted)

    def _files(self) -> peft_files.Files:
        return peft_files.files_of(self.base, self.thin, self.scale)

    def to_zip(self) -> bytes:
        return peft_files.zipped(self._files())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """As `peft` does."""
        peft_files.write(folder, self._files())


def from_files(files: peft_files.Files, model: Model) -> Adapter:
    pairs, scale = peft_files.adapter_in(files, model)
    thin = {site: Thin(*pair) for site, pair in pairs.items()}
    return Adapter(model.name, thin, scale)


def untrained(model: Model, first_block: int, rank: int, scale: float, seed: int) -> Adapter:
    """B starts at zero, so at first it changes nothing. A is random, so that B has a gradient."""
    generator, thin = torch.Generator().manual_seed(seed), {}
    for site in sites_of(model):
        if site.block >= first_block:
            a = (2 * torch.rand(rank, site.inputs, generator=generator) - 1) / site.inputs**0.5
            thin[site] = Thin(a.to(model.device), torch.zeros(site.outputs, rank).to(model.device))
    return Adapter(model.name, thin, scale)
