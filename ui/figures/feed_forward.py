"""Pictures of the feed-forward network."""

from collections.abc import Sequence

from torch import Tensor

from engine.analysis.feed_forward import Collapse

from ..markup import event
from . import charts
from .base import Plot, axis, label_axis


def neurons(before: Tensor, after: Tensor, numbers: Sequence[int], labels: Sequence[str], token: int, neuron: int, activation: str) -> Plot:
    before, after = before[:, numbers], after[:, numbers]
    limit, names = charts.colour_limit(before), [str(number) for number in numbers]

    def panel(title: str, values: Tensor, first: bool) -> tuple[str, dict[str, object], dict[str, object]]:
        trace = charts.cells(
            values, limit=limit, x=names, showscale=first, meta={"x": "neuron", "y": "token"}, ygap=int(len(labels) <= 32),
            hovertemplate="%{y}, neuron %{x}: %{z:.3f}<extra></extra>",
        )  # fmt: skip
        down = label_axis(labels, autorange="reversed")
        return title, trace, down | ({"dtick": None} if len(labels) > 10 else {})

    panels = [panel("Before the activation", before, True), panel(f"After {activation}", after, False)]
    plot = charts.stacked("Neurons before and after the activation", panels, charts.numbered_axis("neuron"), height=420)
    if neuron in numbers:
        marks = (charts.outline(numbers.index(neuron), token) | {"yref": name} for name in ("y", "y2"))
        plot.layout["shapes"] = list(marks)
    return plot


def one_token(steps: dict[str, Tensor]) -> Plot:
    """Each step on the same axis, so that the widening is to scale."""
    panels = [
        (f"{title}: {len(values):,} numbers", charts.vector(values), axis(nticks=4))
        for title, values in steps.items()
    ]
    for _, trace, _ in panels[1:-1]:
        trace["meta"] = {"x": "neuron"}
    return charts.stacked("One token, expanded, activated and compressed", panels, axis("index", type="linear"), height=105 * len(panels))


def activation(x: Tensor, y: Tensor, name: str) -> Plot:
    layout = {"xaxis": axis("before"), "yaxis": axis(f"after {name}")}
    return Plot(f"The curve of {name}", [charts.curve(y, "@feed_forward", x=x)], layout, 230, fills=False)


def sparsity(shares: Tensor, token: int, label: str) -> Plot:
    events = [event({"layer": layer}) for layer in range(len(shares))]
    data = [
        charts.bar(shares.mean(dim=1), "@feed_forward", "all tokens", meta={"events": events}, hovertemplate="layer %{x}: %{y:.1%}"),
        charts.curve(shares[:, token], "@second", label, x=[str(n) for n in range(len(shares))]),
    ]
    layout = {"xaxis": charts.numbered_axis("layer"), "yaxis": axis("neurons above zero", tickformat=".0%", rangemode="tozero")}
    return Plot("The share of neurons that fire in each layer", data, layout, 300)


def collapse(found: Collapse) -> Plot:
    def against(values: Tensor, colour: str, name: str) -> dict[str, object]:
        return charts.curve(values, colour, name, x=found.one_matrix, mode="markers", marker={"size": 5, "color": colour})

    data = [against(found.with_activation, "@second", "with the activation"), against(found.without_activation, "@main", "without it")]
    layout = {"xaxis": axis("output of one merged matrix"), "yaxis": axis("output of the two layers")}
    return Plot("Without the activation, two layers equal one", data, layout, 320, "One dot for each of this token's output numbers.")
