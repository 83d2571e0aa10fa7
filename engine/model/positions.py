"""Two ways to turn "token number 7" into numbers, both made from the same waves."""

import torch
from torch import Tensor

from .config import Slowing
from .variants.slowed_rotation import slowed


def speeds(width: int, base: float, device: torch.device) -> Tensor:
    """1 / base^(2i / width): pair 0 turns fastest, each later pair more slowly."""
    return 1 / base ** (torch.arange(0, width, 2, device=device) / width)


def angles(places: Tensor, width: int, base: float, slowing: Slowing | None = None) -> Tensor:
    """How far each pair has turned at each place: (token, width / 2)."""
    speed = speeds(width, base, places.device)
    return places[:, None] * (slowed(speed, slowing) if slowing else speed)


def sinusoids(places: Tensor, d_model: int, base: float) -> Tensor:
    """Sines in the even dimensions and cosines in the odd ones, to add to the embeddings."""
    angle = angles(places, d_model, base)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)  # (token, d_model)


def rotation(
    places: Tensor, d_k: int, base: float, slowing: Slowing | None = None
) -> tuple[Tensor, Tensor]:
    """The cosines and signed sines that `rotate` needs."""
    angle = angles(places, d_k, base, slowing)
    cos, sin = angle.cos(), angle.sin()
    return torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)  # (token, d_k) each


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary positions: turn each pair (a, b) into (a cos - b sin, b cos + a sin).

    Dimension i is paired with dimension i + d_k / 2. When a query and a key are both turned,
    their dot product depends on the distance between them and not on where they stand.
    """
    if (width := cos.size(-1)) < x.size(-1):  # some models turn only a head's first numbers
        return torch.cat([rotate(x[..., :width], cos, sin), x[..., width:]], dim=-1)
    partner = x.roll(x.size(-1) // 2, dims=-1)
    return x * cos + partner * sin
