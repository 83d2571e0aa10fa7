"""Two ways to turn "token number 7" into numbers, both made from the same waves."""

import torch
from torch import Tensor


def angles(places: Tensor, width: int, base: float) -> Tensor:
    """position / base^(2i / width): pair 0 turns fastest, each later pair more slowly."""
    two_i = torch.arange(0, width, 2, device=places.device)
    return places[:, None] * (1 / base ** (two_i / width))  # (token, width / 2)


def sinusoids(places: Tensor, d_model: int, base: float) -> Tensor:
    """Sines in the even dimensions and cosines in the odd ones, to add to the embeddings."""
    angle = angles(places, d_model, base)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)  # (token, d_model)


def rotation(places: Tensor, d_k: int, base: float) -> tuple[Tensor, Tensor]:
    """The cosines and signed sines that `rotate` needs."""
    angle = angles(places, d_k, base)
    cos, sin = angle.cos(), angle.sin()
    return torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)  # (token, d_k) each


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary positions: turn each pair (a, b) into (a cos - b sin, b cos + a sin).

    Dimension i is paired with dimension i + d_k / 2. When a query and a key are both turned,
    their dot product depends on the distance between them and not on where they stand.
    """
    partner = x.roll(x.size(-1) // 2, dims=-1)
    return x * cos + partner * sin
