"""Pictures of the feed-forward network."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..analysis.feed_forward import Collapse
from . import charts
from .base import Plot, Spec, axis
from .markup import event


def neurons(
    before: Tensor,
    after: Tensor,
    numbers: Sequence[int],
    labels: Sequence[str],
    token: int,
    neuron: int,
    title_after: str,
) -> Plot:
    rows, down, caption = charts.token_rows(labels, token, 8)
    style: Spec = {
        "limit": charts.typical_limit(before[rows.start : rows.stop, numbers].relu()),
        "x": [str(number) for number in numbers],
        "meta": {"x": "neuron", "y": "token", "set": {"detail": "1"}},
        "hovertemplate": "%{y}, neuron %{x}: %{z:.3f}<extra></extra>",
    }
    panels = [
        (
            title,
            charts.token_cells(values[:, numbers], rows, showscale=values is before, **style),
            down,
        )
        for title, values in (("Each neuron's total", before), (title_after, after))
    ]
    alt, across = "Neurons before and after the activation", charts.numbered_axis("neuron")
    plot = charts.stacked(alt, panels, across, height=360, caption=caption)
    mark = charts.outline(numbers.index(neuron), rows.index(token))
    plot.layout["shapes"] = [mark | {"yref": name} for name in ("y", "y2")]
    return plot


def one_token(steps: dict[str, Tensor]) -> Plot:
    """Each step on the same axis, so that the widening is to scale."""
    panels = [
        (f"{title}: {len(values):,} numbers", charts.vector(values), charts.vector_axis(values))
        for title, values in steps.items()
    ]
    for _, trace, _ in panels[1:-1]:
        trace["meta"] = {"x": "neuron"}
    return charts.stacked(
        "One token, widened, filtered and narrowed",
        panels,
        axis("place in the list", type="linear"),
        height=105 * len(panels),
    )


def activation(x: Tensor, y: Tensor, name: str) -> Plot:
    layout = {"xaxis": axis("a neuron's total"), "yaxis": axis(f"after {name}")}
    return Plot(
        f"The curve of {name}", [charts.curve(y, "@feed_forward", x=x)], layout, 230, fills=False
    )


def sparsity(means: Tensor, own: Tensor, label: str) -> Plot:
    events = [event({"layer": layer}) for layer in range(len(means))]
    data = [
        charts.bar(
            means,
            "@feed_forward",
            "average of all tokens",
            opacity=0.4,
            meta={"events": events},
            hovertemplate="block %{x}: %{y:.1%}",
        ),
        charts.curve(own, "@ink", label, x=[str(n) for n in range(len(means))]),
    ]
    layout = {
        "xaxis": charts.numbered_axis("block"),
        "yaxis": axis("neurons that fire", tickformat=".0%", rangemode="tozero"),
    }
    return Plot("The share of neurons that fire in each block", data, layout, 300)


def collapse(found: Collapse) -> Plot:
    def against(values: Tensor, colour: str, name: str) -> dict[str, object]:
        return charts.curve(
            values,
            colour,
            name,
            x=found.one_matrix,
            mode="markers",
            marker={"size": 5, "color": colour},
        )

    data = [
        against(found.with_activation, "@feed_forward", "with the activation"),
        against(found.without_activation, "@second", "without it"),
    ]
    across, down = (1.2 * charts.colour_limit(t) for t in (found.one_matrix, found.with_activation))
    down = min(max(across, down), 3 * down)  # each series has to keep a shape
    layout = {
        "xaxis": axis("what one merged step gives", range=[-across, across]),
        "yaxis": axis("what the two steps give", range=[-down, down]),
    }
    heights = torch.stack([found.with_activation, found.without_activation])
    outside = int(((found.one_matrix.abs() > across) | (heights.abs() > down)).sum())
    caption = "A dot for each number of this token's result. On a straight line, the two agree."
    if outside:
        caption += f" {outside:,} of {heights.numel():,} lie outside the chart."
    return Plot("Without the activation, two matrices equal one", data, layout, 320, caption)
