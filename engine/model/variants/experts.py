"""A mixture of experts: many small feed-forward networks, of which each token uses a few.

They are stored side by side, as one wide network: expert 0's neurons, then expert 1's, and so on.
The neurons of an expert that a token doesn't use are never computed, and count as 0.
"""

import torch
from torch import Tensor

from ...expert_kernels import Routes
from ...kernels import Linear
from ..config import Config
from ..feed_forward import FeedForward
from ..probe import Probe


class Experts(FeedForward):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        for layer in filter(None, [self.expand, self.gated]):
            layer.stays_by_row = True  # so that each expert's weights lie together
        self.n_used = config.experts_used
        self.router = Linear(config.d_model, config.n_experts, bias=False)

    def forward(self, x: Tensor, probe: Probe) -> Tensor:
        shares = self.route(x, probe)  # (batch, token, expert)
        routes = Routes(shares, self.expand.weight)
        neurons = probe("expanded", routes.into(x, self.expand.weight))
        if not probe.off("activation"):
            neurons = self.activation(neurons)
        if self.gated is not None:
            neurons = neurons * probe("gated", routes.into(x, self.gated.weight))
        neurons = probe("activated", routes.weighted(neurons))  # each by its expert's share
        if probe.changes("activated"):  # an edit can wake any expert's neurons
            return self.compress(neurons)
        return routes.out_of(neurons, self.compress.weight)

    def route(self, x: Tensor, probe: Probe) -> Tensor:
        """The router scores every expert. The best few share the token, and the rest get 0."""
        scores = probe("router_scores", self.router(x))
        if closed := [n for n in range(scores.size(-1)) if probe.off(f"expert.{n}")]:
            scores = scores.index_fill(-1, torch.tensor(closed, device=x.device), -torch.inf)
        best = scores.topk(min(self.n_used, scores.size(-1) - len(closed)))
        shares = torch.zeros_like(scores).scatter(
            -1, best.indices, best.values.softmax(-1).to(scores)
        )
        return probe("router_shares", shares)
