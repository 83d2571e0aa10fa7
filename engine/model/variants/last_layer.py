"""One more small layer between the last block and the scores, as BERT and classifiers have."""

import torch
from torch import Tensor, nn

from ...kernels import Linear
from ..config import Config
from ..feed_forward import ACTIVATIONS
from ..norm import Norm
from ..probe import Probe


def add_last_layer(network: nn.Module, config: Config) -> None:
    network.transform = Linear(config.d_model, config.d_model)
    if not config.labels:
        network.transform_norm = Norm(config)
    network.output_bias = nn.Parameter(torch.zeros(config.n_scores))


def through_last_layer(network: nn.Module, config: Config, final: Tensor) -> Tensor:
    mixed = network.get_submodule("transform")(final)
    if config.labels:
        return mixed.relu() if config.label_activation == "relu" else mixed.tanh()
    return network.get_submodule("transform_norm")(ACTIVATIONS[config.activation](mixed), Probe())
