"""Putting weights into a network, after checking that they belong there."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ..errors import InputError
from ..kernels import arrange_for_inference
from ..model import Config, Transformer

MOST_LAYERS = 256
MOST_WIDTH = 2**24


def skeleton(config: Config) -> Transformer:
    """The network's shapes, with no memory behind them."""
    sizes = (config.vocab_size, config.context, config.d_model, config.d_ff, config.n_segments)
    trained = config.rotary_slowing.trained_context if config.rotary_slowing else 0
    widest = max(*sizes, config.n_heads * config.d_k, config.farthest_distance, trained)
    if config.n_layers + config.n_encoder_layers > MOST_LAYERS or widest > MOST_WIDTH:
        raise InputError(
            f"The model's size is absurd: {config.n_layers + config.n_encoder_layers:,} layers "
            f"and a dimension of {widest:,}. The limits are {MOST_LAYERS} and {MOST_WIDTH:,}."
        )
    with torch.device("meta"):
        return Transformer(config)


def count_parameters(config: Config) -> int:
    return sum(parameter.numel() for parameter in skeleton(config).parameters())


def assemble(config: Config, weights: Mapping[str, Tensor]) -> Transformer:
    """A frozen float32 network, which may share memory with `weights`."""
    network = fill(config, weights)
    arrange_for_inference(network)
    return network


def fill(config: Config, weights: Mapping[str, Tensor]) -> Transformer:
    """The network, with `weights` laid out as they come."""
    network = skeleton(config)
    shapes = {name: parameter.shape for name, parameter in network.named_parameters()}
    for name, shape in shapes.items():
        if name not in weights:
            raise InputError(f"The weights are incomplete: {name} is missing.")
        if weights[name].shape != shape or not weights[name].is_floating_point():
            raise InputError(
                f"The weights don't match the settings: {name} is {weights[name].dtype} "
                f"{list(weights[name].shape)}, where floats of shape {list(shape)} are needed."
            )
    network.load_state_dict({name: weights[name].float() for name in shapes}, assign=True)
    return network.requires_grad_(False)
