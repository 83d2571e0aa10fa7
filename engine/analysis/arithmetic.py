"""A dot product, opened up far enough to check by hand."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Products:
    first: list[tuple[float, float]]  # the first few pairs that are multiplied
    count: int
    bias: float
    total: float


def dot(a: Tensor, b: Tensor, bias: float = 0.0, shown: int = 2) -> Products:
    pairs = list(zip(a[:shown].tolist(), b[:shown].tolist(), strict=True))
    return Products(pairs, len(a), bias, float(a @ b) + bias)


def one_output(layer: nn.Linear, x: Tensor, number: int) -> Products:
    """How a linear layer gets one of its outputs."""
    return dot(x, layer.weight[number], 0.0 if layer.bias is None else float(layer.bias[number]))


def length(vectors: Tensor) -> Tensor:
    return vectors.double().norm(dim=-1).float()  # squares of a runaway stream overflow float32


def cosine(a: Tensor, b: Tensor) -> Tensor:
    return nn.functional.cosine_similarity(a, b, dim=-1)


def largest_difference(a: Tensor, b: Tensor) -> float:
    return float((a - b).abs().max())
