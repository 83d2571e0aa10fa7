"""Placing labels on a scatter plot."""

from collections.abc import Sequence

from torch import Tensor

from .base import shortened


def clear_spots(points: Tensor, labels: Sequence[str], pixels: tuple[int, int]) -> list[str | None]:
    """Where each label goes so that it misses the earlier ones. None if there is no room."""
    size = (points.amax(dim=0) - points.amin(dim=0)).clamp(min=1e-9)
    spots = {
        "top center": (0, 1),
        "bottom center": (0, -1),
        "middle right": (1, 0),
        "middle left": (-1, 0),
    }
    spots |= {
        f"{v} {h}": (dx, dy)
        for v, dy in (("top", 1), ("bottom", -1))
        for h, dx in (("right", 1), ("left", -1))
    }
    placed = (points[:, :2] / size[:2] * points.new_tensor(pixels)).tolist()
    taken = [(x, y, 3.0, 3.0) for x, y in placed]  # centres and half sizes, in pixels
    chosen: list[str | None] = []
    for (x, y), label in zip(placed, labels, strict=True):
        half = 3.2 * len(shortened(label)) + 1
        boxes = ((spot, x + dx * (half + 7), y + dy * 13) for spot, (dx, dy) in spots.items())
        free = (
            b
            for b in boxes
            if all(
                abs(b[1] - tx) > half + th or abs(b[2] - ty) > 6 + tall
                for tx, ty, th, tall in taken
            )
        )
        found = next(free, None)
        chosen.append(found and found[0])
        taken += [(found[1], found[2], half, 6.0)] if found else []
    return chosen
