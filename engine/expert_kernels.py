"""Matrix products that skip the experts which a token doesn't use. Each equals its dense twin."""

from torch import Tensor

from .kernels import linear

SMALLEST_SKIPPED = 2**20  # weights in one matrix; below this, picking costs more than it saves


class Routes:
    """Which tokens go to which experts, from the router's shares: (..., expert)."""

    def __init__(self, shares: Tensor, like: Tensor) -> None:
        self.shares, self.width = shares, len(like) // shares.size(-1)
        self.groups: list[tuple[slice, Tensor | slice]] | None = None  # neurons, and their tokens
        # Not in training, where going backwards would copy every neuron once for each expert.
        if like.numel() >= SMALLEST_SKIPPED and like.is_cpu and not like.requires_grad:
            used = shares.flatten(0, -2).T != 0
            counts = used.sum(dim=1).tolist()
            tokens = used.nonzero()[:, 1].split(counts)
            self.groups = [
                (slice(n * self.width, (n + 1) * self.width), slice(None) if all_ else own)
                for n, own in enumerate(tokens)
                if (all_ := len(own) == used.size(1)) or len(own)
            ]

    def _scaled(self, neurons: Tensor, by: Tensor) -> Tensor:
        return (neurons.unflatten(-1, (-1, self.width)) * by[..., None]).flatten(-2)

    def weighted(self, neurons: Tensor) -> Tensor:
        return self._scaled(neurons, self.shares)

    def into(self, x: Tensor, weight: Tensor) -> Tensor:
        """x Wᵀ, with zeros for the experts that a token doesn't use."""
        if self.groups is None:
            return self._scaled(linear(x, weight), self.shares != 0)
        rows = x.flatten(0, -2)
        neurons = x.new_zeros(len(rows), len(weight))
        for own, tokens in self.groups:
            neurons[tokens, own] = linear(rows[tokens], weight[own])
        return neurons.view(*x.shape[:-1], -1)

    def out_of(self, neurons: Tensor, weight: Tensor) -> Tensor:
        """neurons Wᵀ, where those of unused experts are zeros."""
        if self.groups is None:
            return linear(neurons, weight)
        rows = neurons.flatten(0, -2)
        total = rows.new_zeros(len(rows), len(weight))
        for own, tokens in self.groups:
            total[tokens] += linear(rows[tokens, own], weight[:, own])
        return total.view(*neurons.shape[:-1], -1)
