"""Pictures of normalisation."""

from collections.abc import Sequence

from torch import Tensor

from ..analysis.norms import mean_and_spread, root_mean_square
from . import charts
from .base import Plot, Spec, axis, label_axis, places
from .markup import figure

_STEPS = (
    ("before_norm", "before", "@residual"),
    ("normalised", "levelled", "@main"),
    ("after_norm", "after the learned adjustment", "@second"),
)


def statistics(steps: dict[str, Tensor], labels: Sequence[str], token: int, centres: bool) -> Plot:
    data, sizes = [], []
    for name, title, colour in (step for step in _STEPS if step[0] in steps):
        mean, spread = mean_and_spread(steps[name])
        sizes.append(spread if centres else root_mean_square(steps[name]))
        if name == "after_norm" and "normalised" not in steps:
            title = "after, with the norm off"
        shared: Spec = {
            "meta": {"x": "token", "set": {"detail": "1"}},
            "legendgroup": name,
            "x": places(len(labels)),
        }
        for values, more in ((sizes[-1], {}), (mean, {"yaxis": "y2", "showlegend": False})):
            dots: Spec = {
                "marker": {"size": 10 if len(labels) <= 40 else 4},
                "mode": "lines+markers",
            }
            data.append(
                charts.curve(values, colour, title, "dot" if name == "before_norm" else "solid")
                | shared
                | dots
                | more
            )
    layout = {
        "xaxis": label_axis(labels, anchor="y2"),
        "yaxis": charts.size_axis("spread" if centres else "typical size", *sizes)
        | {"domain": [0.42, 1]},
        "yaxis2": axis("average", domain=[0, 0.34]),
        "shapes": [charts.band(token, None) | {"yref": "paper"}],
    }
    caption = (
        "Spread: how far a token's numbers typically lie from their average."
        if centres
        else "Typical size: square a token's numbers, average them, and take the root."
    )
    return Plot(
        "Each token's mean and spread, before and after the norm",
        data,
        layout,
        350,
        f"{caption} Click a token.",
    )


def one_token(steps: dict[str, Tensor]) -> Plot:
    panels = [
        (title, charts.vector(values, meta={"x": "dimension"}), charts.vector_axis(values))
        for title, values in steps.items()
    ]
    return charts.stacked(
        "One token at each step of the norm",
        panels,
        axis("place in the list (dimension)", type="linear"),
        height=100 * len(panels) + 30,
    )


def by_depth(spreads: Tensor, labels: Sequence[str], chosen: tuple[int, int]) -> Plot:
    """Colours follow the logarithm, because one token can be a hundred times the others."""
    logs = spreads.clamp(min=1e-6).log10()
    low, high = float(logs.min()), float(logs.max()) + 1e-6
    trace = charts.cells(
        logs,
        "@main",
        meta={"x": "token", "y": "layer"},
        zmin=low,
        zmax=high,
        hovertemplate="block %{y}, %{x}: 10^%{z:.2f}<extra></extra>",
    )
    ticks = [low + (high - low) * share for share in (0, 0.5, 1)]
    trace["colorbar"] |= {"tickvals": ticks, "ticktext": [figure(10**tick) for tick in ticks]}
    trace["name"] = "log10 of the spread"
    return charts.grid(
        "Spread by block and token",
        trace,
        label_axis(labels),
        charts.numbered_axis("block"),
        chosen,
        caption="The stronger the blue, the larger the spread (on a log scale).",
    )


def learned(gamma: Tensor, beta: Tensor | None) -> Plot:
    parts = [("The stretch (γ). Dashed: 1, where it began", gamma, 1)] + (
        [] if beta is None else [("The shift (β). Dashed: 0, where it began", beta, 0)]
    )
    panels = [
        (
            title,
            charts.curve(
                values, "@main", mode="markers", marker={"size": 5}, x=places(len(values))
            ),
            axis(),
        )
        for title, values, _ in parts
    ]
    plot = charts.stacked(
        "The learned γ and β", panels, charts.numbered_axis("dimension"), height=340
    )
    start = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "line": {"color": "@second", "dash": "dash"},
    }
    plot.layout["shapes"] = [
        start | {"yref": name, "y0": level, "y1": level}
        for name, (*_, level) in zip(("y", "y2"), parts, strict=False)
    ]
    return plot


def with_and_without(
    alt: str, part: str, pair: tuple[Tensor, Tensor], across: str, down: str
) -> Plot:
    series = {
        f"with {part}": pair[0],
        f"without {part}": pair[1].nan_to_num(float("nan"), float("nan")),
    }
    return charts.curves(
        alt, series, charts.numbered_axis(across), charts.size_axis(down, *pair), height=320
    )
