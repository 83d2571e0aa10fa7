"""How a model's guesses move as a push grows."""

from collections.abc import Sequence

from torch import Tensor

from . import charts
from .base import Plot, axis, shortened

LINES = 4
SHORT = 64  # tokens


def strengths(n_tokens: int) -> list[float]:
    """Each costs a pass, so a long prompt gets fewer."""
    if n_tokens > SHORT:
        return [-1.5, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 1.5]
    return [-1.5, -1.25, *(tenths / 10 for tenths in range(-10, 11)), 1.25, 1.5]


def by_strength(
    labels: Sequence[str], chances: Sequence[Tensor], tried: list[float], strength: float
) -> Plot:
    """A line for each token. A click on one chooses that strength."""
    data = [
        charts.curve(
            line,
            colour,
            shortened(label),
            x=tried,
            meta={"x": "strength"},
            hovertemplate="%{x}: %{y:.1%}",
        )
        for label, line, colour in zip(labels, chances, charts.SERIES, strict=False)
    ]
    now = {"type": "line", "x0": strength, "x1": strength, "yref": "y domain", "y0": 0, "y1": 1}
    layout = {
        "xaxis": axis("strength of the push"),
        "yaxis": axis("chance", tickformat=".0%", rangemode="tozero"),
        "shapes": [now | {"line": {"color": "@ink", "width": 1.5, "dash": "dot"}}],
    }
    caption = "The dotted line is your strength. Click a point to move it."
    return Plot("Each token's chance, by the strength of the push", data, layout, 280, caption)
