"""The chart shapes that many pages share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..analysis.flow import window
from .base import Plot, Spec, axis, label_axis, places, plain

SIGNED = [[0, "@negative"], [0.5, "@panel"], [1, "@positive"]]
# Not the colours of queries, keys, values, attention or feed-forward, which mean only those.
SERIES = ("@main", "@second", "@muted", "@positive", "@ink", "@main_fill")
ROWS_IN_VIEW = 16
MOST_WRITTEN = 12  # cells or bars in a row that have room for their numbers
MOST_WRITTEN_ON_A_PHONE = 8
ROUNDING = 1e-4  # of the largest value in a figure
OUTSIDE = {"textposition": "outside", "cliponaxis": False, "constraintext": "none", "textangle": 0}
Numbers = Tensor | Sequence[float | None]


def colour_limit(*values: Tensor) -> float:
    """A size that all but the largest 1% stay under: a few huge numbers would hide the rest."""
    sizes = torch.cat([value.flatten() for value in values]).abs().nan_to_num(0, 0, 0)
    sizes = sizes[:: max(1, len(sizes) // 20_000) | 1]
    return (
        float(sizes.kthvalue(max(1, round(len(sizes) * 0.99))).values) or float(sizes.max()) or 1.0
    )


def typical_limit(rows: Tensor) -> float:
    """The largest size in a typical row: a first token can be a hundred times the others."""
    return float(rows.abs().nan_to_num(0, 0, 0).amax(dim=1).median()) or 1.0


def cells(z: Tensor, colour: str = "", limit: float | None = None, **options: Any) -> Spec:
    """A heatmap: signed around zero, or from zero up in one `colour`."""
    limit = limit or colour_limit(z)
    return {
        "type": "heatmap",
        "z": z,
        "x": places(z.size(1)),
        "y": places(z.size(0)),
        "colorscale": [[0, "@panel"], [1, colour]] if colour else SIGNED,
        "zmin": 0 if colour else -limit,
        "zmax": limit,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "xpad": 4},
        "hoverongaps": False,
        "hovertemplate": "%{y}, %{x}: %{z:.4g}<extra></extra>",
        # With gaps Plotly paints every screen pixel, and without them one pixel to a cell.
        **({"xgap": 1, "ygap": 1} if max(z.shape) <= 16 else {}),
        **options,
    }


def written_in(trace: Spec, style: str) -> Spec:
    """A small heatmap with its numbers in its cells."""
    if max(trace["z"].shape) > MOST_WRITTEN:
        return trace
    text = [
        ["" if math.isnan(v) else format(v, style).replace("-", "−") for v in row]
        for row in trace["z"].tolist()
    ]
    return trace | {"text": text, "texttemplate": "%{text}", "showscale": False}


def token_rows(
    labels: Sequence[str], chosen: int, most: int = ROWS_IN_VIEW
) -> tuple[range, Spec, str]:
    """As many tokens as can be labelled, up to the chosen one: their places, axis and a caption."""
    rows = window(len(labels), chosen, most)
    part = f"Showing tokens {rows.start} to {rows.stop - 1}. Choose another token to move."
    down = label_axis(labels, autorange="reversed") | {"dtick": 1}
    return rows, down, part if len(rows) < len(labels) else ""


def token_cells(values: Tensor, rows: range, **options: Any) -> Spec:
    return cells(values[rows.start : rows.stop], y=list(map(str, rows)), **options)


def outline(column: int | None, row: int | None, number: str = "") -> Spec:
    """Marks the chosen cell, row or column."""

    def span(letter: str, at: int | None) -> Spec:
        ends = (0, 1) if at is None else (at - 0.5, at + 0.5)
        reference = f"{letter}{number} domain" if at is None else letter + number
        return {f"{letter}ref": reference, f"{letter}0": ends[0], f"{letter}1": ends[1]}

    line = {"color": "@ink", "width": 1.5}
    return {"type": "rect", "line": line, **span("x", column), **span("y", row)}


def band(column: int | None, row: int | None) -> Spec:
    """Shades the chosen column or row."""
    return outline(column, row) | {"fillcolor": "@tint", "line": {"width": 0}, "layer": "below"}


def numbered_axis(title: str, **options: Any) -> Spec:
    return axis(title, type="category", showgrid=False, nticks=12, tickangle=0, **options)


def _on_a_phone(across: Spec, *traces: Spec) -> Spec:
    """It has no room for all of a numbered axis's labels, nor for numbers in many cells."""
    data: list[Spec] = []
    for trace in traces:
        is_written = "texttemplate" in trace and trace["type"] == "heatmap"
        is_crowded = is_written and trace["z"].size(1) > MOST_WRITTEN_ON_A_PHONE
        data.append({"texttemplate": "", "showscale": True} if is_crowded else {})
    layout = {"xaxis": {"nticks": 5}} if "nticks" in across else {}
    return {"narrow": {"data": data, "layout": layout}}


def grid(
    alt: str,
    trace: Spec,
    across: Spec,
    down: Spec,
    chosen: tuple[int | None, int | None] | None = None,
    **options: Any,
) -> Plot:
    layout: Spec = {
        "xaxis": across,
        "yaxis": down | {"autorange": "reversed"},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    }
    layout["shapes"] = [outline(*chosen)] if chosen else []
    return Plot(alt, [trace], layout, **_on_a_phone(across, trace) | options)


def stacked(
    alt: str, panels: Sequence[tuple[str, Spec, Spec]], across: Spec, **options: Any
) -> Plot:
    """Panels of (title, trace, y axis), one above another, with one x axis."""
    count, layout, data = len(panels), dict[str, Any](annotations=[], showlegend=False), []
    gap = 34 / options.get("height", 340)
    for at, (title, trace, down) in enumerate(panels):
        number = str(at + 1) if at else ""
        top = 1 - at * (1 + gap) / count
        layout[f"yaxis{number}"] = down | {"domain": [max(0.0, top - (1 + gap) / count + gap), top]}
        data.append(trace | {"yaxis": f"y{number}", "name": title})
        layout["annotations"].append(heading(title, 0, top))
    layout["xaxis"] = across | {"anchor": f"y{count if count > 1 else ''}"}
    return Plot(alt, data, layout, **_on_a_phone(across) | options)


def heading(text: str, x: float, y: float) -> Spec:
    place = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return {"text": f"<b>{text}</b>", "x": x, "y": y, "showarrow": False, **place}


ONE_ABOVE_THE_OTHER: Spec = {  # two panels, on a phone
    "height": 540,
    "layout": {
        "xaxis": {"domain": [0, 1]},
        "yaxis": {"domain": [0.6, 1]},
        "xaxis2": {"domain": [0, 1]},
        "yaxis2": {"domain": [0, 0.42]},
    },
}


def downwards(titles: Sequence[str], down: Spec, height: int) -> Spec:
    """For a phone: panels that lie side by side on one y axis, one above another instead."""
    layout, data, gap = Spec(annotations=[], shapes=[]), [], 56 / height / len(titles)
    for at, title in enumerate(titles):
        number, top = str(at + 1) if at else "", 1 - at / len(titles)
        bottom = top - 1 / len(titles) + (gap if at < len(titles) - 1 else 0)
        layout[f"xaxis{number}"] = {"domain": [0, 1], "anchor": f"y{number}", "title": None}
        layout[f"yaxis{number}"] = down | {"domain": [max(0, bottom), top], "anchor": f"x{number}"}
        layout["annotations"].append(heading(title, 0, top))
        data.append({"yaxis": f"y{number}"})
    return {"height": height * len(titles), "layout": layout, "data": data}


def bar(values: Numbers, colour: object = "@main", name: str = "", **options: Any) -> Spec:
    return {
        "type": "bar",
        "x": places(len(values)),
        "y": values,
        "marker": {"color": colour, "line": {"width": 0}},
        "hovertemplate": "%{x}: %{y:.4g}",
        "name": plain(name),
        **(OUTSIDE if "text" in options or "texttemplate" in options else {}),
        **options,
    }


def curve(
    y: Numbers, colour: str = "@main", name: str = "", dash: str = "solid", **options: Any
) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines+markers" if len(y) <= 40 and dash == "solid" else "lines",
        "y": y,
        "line": {"color": colour, "dash": dash, "width": 2},
        "name": plain(name),
        "hovertemplate": "%{x}: %{y:.4g}",
        **options,
    }


def vector(values: Tensor, **options: Any) -> Spec:
    """One vector's numbers as thin bars, coloured by sign."""
    if len(values) > 256:  # hundreds of bars are slow to draw, and thinner than a pixel
        line = {"color": "@residual", "width": 1}
        return curve(values, line=line, **options)
    return bar(values, ["@negative" if v < 0 else "@positive" for v in values.tolist()], **options)


def vector_axis(values: Tensor) -> Spec:
    """Its ends are labelled, so that panels of any height show their scale."""
    largest = float(values.abs().nan_to_num(0, 0, 0).max()) or 1.0
    ends: Spec = {"tickvals": [-largest, 0, largest], "tickformat": ".3~g"}
    return axis(range=[-1.05 * largest, 1.05 * largest], **ends)


def curves(
    alt: str, series: Mapping[str, Numbers], across: Spec, down: Spec, x: Any = None, **options: Any
) -> Plot:
    data = [
        curve(y, SERIES[at % len(SERIES)], name, x=places(len(y)) if x is None else x)
        for at, (name, y) in enumerate(series.items())
    ]
    return Plot(alt, data, {"xaxis": across, "yaxis": down}, **options)


def token_bars(
    alt: str,
    labels: Sequence[str],
    series: Mapping[str, Numbers],
    down: Spec,
    picks: bool = True,
    **options: Any,
) -> Plot:
    """Bars over a text. If it `picks`, clicking one chooses that token of the prompt."""
    data = [
        bar(values, SERIES[at], name, meta={"x": "token"} if picks else None)
        for at, (name, values) in enumerate(series.items())
    ]
    if len(series) > 1 and len(labels) <= MOST_WRITTEN:  # a bar of nothing may be the finding
        numbers = [[float(value or 0) for value in values] for values in series.values()]
        least, style = ROUNDING * max(map(max, numbers)), down.get("tickformat", ".3g")
        for bars, values in zip(data, numbers, strict=True):
            bars |= OUTSIDE | {"text": [format(v, style) if v > least else "0" for v in values]}
    crowded = "Not every token is labelled. Hover over a bar, or drag to zoom in."
    caption = crowded if len(labels) > 40 else ""
    layout, zeros = {"xaxis": label_axis(labels), "yaxis": down}, []
    for bars in data:  # a phone has room only for the zeros
        zeros.append({"text": [text if text == "0" else "" for text in bars.get("text", [])]})
    return Plot(alt, data, layout, caption=caption, narrow={"data": zeros}, **options)


def sideways(values: Numbers, colour: object, name: str = "", **options: Any) -> Spec:
    """Horizontal bars, for a `ranking`."""
    turned = {"x": values, "y": places(len(values)), "hovertemplate": "%{y}: %{x:.4g}"}
    return bar(values, colour, name, orientation="h", **(turned | options))


def ranking(
    alt: str, labels: Sequence[str], data: list[Spec], across: Spec, **options: Any
) -> Plot:
    layout = {"xaxis": across, "yaxis": label_axis(labels, autorange="reversed")}
    return Plot(alt, data, layout, **options)


def size_axis(title: str, *values: Tensor) -> Spec:
    """Logarithmic where the values span more than a linear axis can show."""
    sizes = torch.cat([value.flatten() for value in values])
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    if len(sizes) and float(sizes.max() / sizes.min()) > 30:
        decades = float((sizes.max() / sizes.min()).log10().clamp(max=80))
        fine: Spec = {"dtick": "D2", "tickformat": ",.3~r"}  # at 1, 2 and 5
        ticks: Spec = fine if decades < 2.5 else {"dtick": 1 + int(decades) // 7}
        if float(sizes.min()) > 1e-4 and float(sizes.max()) < 1e7:  # plain numbers still fit
            ticks["tickformat"] = ",.3~r"
        return axis(f"{title} (log scale)", type="log", **ticks)
    return axis(title, rangemode="tozero")
