"""What tells a model each token's place."""

import torch
from torch import Tensor

from ..language_model import Model
from ..model.positions import angles


def patterns(model: Model, count: int) -> Tensor:
    """(places, d_model): what a model that adds position vectors adds."""
    return model.network.embedding.position_vectors(torch.arange(count))


def degrees(model: Model, count: int) -> Tensor:
    """(places, pairs): how far rotary positions turn each pair of a query or key, fastest first."""
    return angles(torch.arange(count), model.config.d_k, model.config.position_base).rad2deg()


def most_telling(vectors: Tensor, count: int) -> list[int]:
    """The dimensions that differ most from place to place, in order.

    A learned table barely uses most of its dimensions, and its first row is unlike all others.
    """
    rows = vectors[1:] if len(vectors) > 2 else vectors
    ranges = rows.amax(dim=0) - rows.amin(dim=0) if len(rows) > 1 else rows[0].abs()
    return sorted(ranges.topk(min(count, len(ranges))).indices.tolist())
