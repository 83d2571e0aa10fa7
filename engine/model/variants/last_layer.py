"""One more small layer between the last block and the scores, as BERT and classifiers have."""

import torch
from torch import Tensor, nn

from ...kernels import Linear
from ..config import Config
from ..feed_forward import ACTIVATIONS
from ..norm import Norm
from ..probe import Probe


class WithLastLayer(nn.Module):
    """It has these weights only if its config has `output_transform`."""

    config: Config

    def add_last_layer(self) -> None:
        config = self.config
        self.transform = Linear(config.d_model, config.d_model)
        self.transform_norm = None if config.labels else Norm(config)
        self.output_bias = nn.Parameter(torch.zeros(config.n_scores))

    def last_activation(self, totals: Tensor) -> Tensor:
        if self.config.labels:
            return totals.relu() if self.config.label_activation == "relu" else totals.tanh()
        return ACTIVATIONS[self.config.activation](totals)

    def last_layer(self, final: Tensor) -> Tensor:
        x = self.last_activation(self.transform(final))
        return x if self.transform_norm is None else self.transform_norm(x, Probe())
