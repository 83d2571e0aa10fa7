"""A second network that differs in some layers, and shares every other weight with the first."""

import copy
from collections.abc import Mapping
from typing import TypeVar

from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def with_layers(network: Network, replaced: Mapping[str, nn.Module]) -> Network:
    """`replaced` is keyed by names as in `named_modules`. `network` itself stays as it is."""
    twin = copy.copy(network)
    twin._modules = dict(network._modules)
    for name, child in network.named_children():
        inside = f"{name}."
        below = {key[len(inside) :]: new for key, new in replaced.items() if key.startswith(inside)}
        if name in replaced:
            twin._modules[name] = replaced[name]
        elif below:
            twin._modules[name] = with_layers(child, below)
    return twin


def with_weight(layer: Network, weight: Tensor) -> Network:
    """The same layer, with another `weight`."""
    twin = copy.copy(layer)
    twin._parameters = layer._parameters | {"weight": nn.Parameter(weight, requires_grad=False)}
    return twin
