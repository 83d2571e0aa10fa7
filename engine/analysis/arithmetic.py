"""A dot product, opened up far enough to check by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Products:
    shown: list[tuple[float, float]]  # a few of the pairs that are multiplied
    places: list[int]  # which ones those are
    count: int
    bias: float
    total: float


def dot(a: Tensor, b: Tensor, bias: float = 0.0, places: Sequence[int] = (0, 1)) -> Products:
    places = [at for at in dict.fromkeys(places) if at < len(a)]
    pairs = list(zip(a[places].tolist(), b[places].tolist(), strict=True))
    return Products(pairs, places, len(a), bias, float(a @ b) + bias)


def largest_terms(a: Tensor, b: Tensor, count: int, first: int) -> list[int]:
    """The place `first`, then those of the largest other products that aren't zero."""
    sizes = (a * b).abs()
    largest = sizes.topk(min(count, int(sizes.count_nonzero()))).indices.tolist()
    return list(dict.fromkeys([first, *largest]))[:count]


def one_output(
    layer: nn.Linear, x: Tensor, number: int, places: Sequence[int] = (0, 1)
) -> Products:
    """How a linear layer gets one of its outputs."""
    bias = 0.0 if layer.bias is None else float(layer.bias[number])
    return dot(x, layer.weight[number], bias, places)


def widened(vectors: Tensor) -> Tensor:
    """The squares of a runaway stream overflow float32, and MPS has no float64."""
    return vectors.cpu().double()


def length(vectors: Tensor) -> Tensor:
    return widened(vectors).norm(dim=-1).to(vectors.device, torch.float32)


def median(numbers: Tensor, dim: int) -> Tensor:
    """Of an even count, torch's own gives the lower middle one, and not the two's average."""
    return (numbers.median(dim).values - (-numbers).median(dim).values) / 2


def cosine(a: Tensor, b: Tensor) -> Tensor:
    return nn.functional.cosine_similarity(a, b, dim=-1)


def largest_difference(a: Tensor, b: Tensor) -> float:
    return float((a - b).abs().max())
