"""From gradients to changed weights.

torch's optimiser classes import its compiler, which costs seconds and 100 MB, and its Muon
needs bfloat16, which many CPUs emulate slowly. So Adam is called in its functional form.
"""

from collections import defaultdict

import torch
from torch import Tensor
from torch.optim.adam import adam

from ..model import Transformer
from .devices import has_bfloat16
from .recipes import Recipe

MOMENTUM = 0.85


def orthogonalised(updates: Tensor, in_bfloat16: bool = False) -> Tensor:
    """Even out each matrix's singular values (Newton-Schulz), so rare directions learn too."""
    x = updates / (updates.norm(dim=(1, 2), keepdim=True) + 1e-7)  # (matrix, short, long)
    x = x.bfloat16() if in_bfloat16 else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.float()


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.size(0) > matrix.size(1) else matrix


def _gradient(weight: Tensor) -> Tensor:
    return torch.zeros_like(weight) if weight.grad is None else weight.grad  # a part that is off


class Optimiser:
    """Muon for the blocks' matrices with Adam for the rest, Adam alone, or plain descent."""

    def __init__(self, network: Transformer, recipe: Recipe) -> None:
        self.recipe = recipe
        self.by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        self.others: list[Tensor] = []
        for name, weight in network.named_parameters():
            if recipe.optimiser == "muon" and weight.dim() == 2 and ".blocks." in name:
                self.by_shape[_wide(weight).shape].append(weight)
            else:
                self.others.append(weight)
        self.matrices: list[Tensor] = [
            weight for weight in network.parameters() if weight.dim() == 2
        ]
        self.velocity = {s: w[0].new_zeros(len(w), *s) for s, w in self.by_shape.items()}
        self.averages = [torch.zeros_like(weight) for weight in self.others]
        self.squares = [torch.zeros_like(weight) for weight in self.others]
        self.fused = self.others[0].device.type in ("cpu", "cuda")
        self.in_bfloat16 = has_bfloat16(self.others[0].device)
        counting = self.others[0].device if self.fused else "cpu"
        self.counts = [torch.zeros((), device=counting) for _ in self.others]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        recipe = self.recipe
        if recipe.weight_decay:
            torch._foreach_mul_(self.matrices, 1 - rate * recipe.weight_decay)
        for shape, weights in self.by_shape.items():
            gradients = torch.stack([_wide(_gradient(weight)) for weight in weights])
            velocity = self.velocity[shape].lerp_(gradients, 1 - MOMENTUM)
            updates = orthogonalised(gradients.lerp_(velocity, MOMENTUM), self.in_bfloat16)
            for weight, update in zip(weights, updates, strict=True):
                tallness = max(1.0, weight.size(0) / weight.size(1))
                _wide(weight).sub_(update, alpha=rate * tallness**0.5)
        rest = [_gradient(weight) for weight in self.others]
        if recipe.optimiser == "sgd":
            torch._foreach_add_(self.others, rest, alpha=-rate)
            return
        adam(
            self.others,
            rest,
            self.averages,
            self.squares,
            [],
            self.counts,
            fused=self.fused,
            amsgrad=False,
            beta1=recipe.betas[0],
            beta2=recipe.betas[1],
            lr=rate * (recipe.adam_share if recipe.optimiser == "muon" else 1.0),
            weight_decay=0.0,
            eps=recipe.eps,
            maximize=False,
        )
