"""A new, untrained network, drawn from the caller's own generator."""

import torch

from ..model import Config, Transformer
from .assembly import skeleton


def untrained(
    config: Config, generator: torch.Generator, zero_outputs: bool = False
) -> Transformer:
    """Matrices keep a vector's size about the same; γ starts at 1, and β and biases at 0."""
    network, weights = skeleton(config), {}
    for name, parameter in network.named_parameters():
        writes_output = name.endswith((".output.weight", ".compress.weight", "output_table"))
        if name.endswith("gamma"):
            weights[name] = torch.ones(parameter.shape)
        elif parameter.dim() == 1 or (zero_outputs and writes_output):
            weights[name] = torch.zeros(parameter.shape)
        else:
            weights[name] = torch.randn(parameter.shape, generator=generator)
            weights[name] /= parameter.size(1) ** 0.5
    network.load_state_dict(weights, assign=True)
    return network
