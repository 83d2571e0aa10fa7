"""Placing labels on a scatter plot."""

from collections.abc import Sequence

from torch import Tensor

from .base import Spec, shortened

_SPOTS = {
    "top center": (0, 1),
    "bottom center": (0, -1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top right": (1, 1),
    "top left": (-1, 1),
    "bottom right": (1, -1),
    "bottom left": (-1, -1),
}


def clear_spots(
    points: Tensor, labels: Sequence[str], pixels: tuple[int, int], always: int = 0
) -> list[str | None]:
    """Where each label goes so that it misses the earlier ones. None if there is no room."""
    size = (points.amax(dim=0) - points.amin(dim=0)).clamp(min=1e-9)
    placed = (points[:, :2] / size[:2] * points.new_tensor(pixels)).tolist()
    taken = [(x, y, 3.0, 3.0) for x, y in placed]  # centres and half sizes, in pixels
    left, right = min(x for x, _ in placed) - 35, max(x for x, _ in placed) + 20  # the edges
    chosen: list[str | None] = [None] * len(labels)
    for at in sorted(range(len(labels)), key=lambda at: at != always):
        (x, y), half = placed[at], 3.4 * len(shortened(labels[at])) + 2
        boxes = [(spot, x + dx * (half + 7), y + dy * 13) for spot, (dx, dy) in _SPOTS.items()]
        free = (
            (spot, bx, by)
            for spot, bx, by in boxes
            if left + half < bx < right - half
            and all(abs(bx - tx) > half + w or abs(by - ty) > 7 + h for tx, ty, w, h in taken)
        )
        if found := next(free, boxes[0] if at == always else None):
            chosen[at] = found[0]
            taken.append((found[1], found[2], half, 7.0))
    return chosen


def labelled(spots: Sequence[str | None]) -> Spec:
    """What makes a trace show its text at these spots. The rest still shows on hovering."""
    return {
        "texttemplate": ["%{text}" if spot else " " for spot in spots],
        "textposition": [spot or "top center" for spot in spots],
    }
