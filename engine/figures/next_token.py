"""Pictures of the prediction."""

from collections.abc import Sequence

from torch import Tensor

from ..analysis.prediction import Odds
from . import charts
from .base import Plot, Slider, Spec, axis, label_axis
from .markup import event, percent

TEMPERATURES = [round(step / 10, 1) for step in range(51)]
REST = "all the others"


def _bars(odds: Odds, filters: bool) -> list[Spec]:
    """With filters there are two bars to a token, and the longer one carries the label."""
    before, after = odds.chances.tolist(), odds.after_filters.tolist()
    if not filters:
        return [{"x": odds.chances, "text": [percent(chance) for chance in before]}]
    labels = [
        (f"{percent(a)} → {percent(b) if b else 'dropped'}", a > b)
        for a, b in zip(before, after, strict=True)
    ]
    return [
        {"x": odds.chances, "text": [label if fell else "" for label, fell in labels]},
        {
            "x": odds.after_filters,
            "text": ["" if fell else label for label, fell in labels],
            "width": 0.35,
        },
    ]


def _frame(odds: Odds, filters: bool) -> Spec:
    """Where the rest would dwarf the named tokens, its bar runs off the edge."""
    best, *_, rest = map(max, odds.chances.tolist(), odds.after_filters.tolist())
    dwarfs, bars, notes = rest > 2 * best, _bars(odds, filters), []
    widest = (best if dwarfs else max(best, rest)) * (1.45 if filters else 1.22)
    if dwarfs:  # its label lies on top of both bars, on a ground of its own
        label = max(each["text"][-1] for each in bars)
        for each in bars:
            each["text"][-1] = ""
        place = {"xref": "paper", "x": 0.01, "xanchor": "left", "y": odds.chances.numel() - 1}
        look = {"showarrow": False, "bgcolor": "@page", "borderpad": 2}
        notes.append({"text": f"{label} (the bar runs off the scale)", **place, **look})
    kept = f" Top-k and top-p leave {odds.kept:,} to draw from." if filters else ""
    doubt = "Click a bar for its arithmetic"
    if odds.entropy < 0.2:
        doubt = "It is almost certain. Raise the temperature to see the others"
    across = axis("chance", tickformat=".2~p", nticks=6, range=[0, widest], fixedrange=True)
    caption = f"{doubt}.{kept}"
    return {"data": bars, "layout": {"xaxis": across, "annotations": notes}, "caption": caption}


def probabilities(
    labels: Sequence[str],
    by_temperature: Sequence[Odds],
    now: Odds,
    temperature: float,
    filters: bool,
    chosen: int,
    has_rest: bool = True,
) -> Plot:
    """Without `has_rest`, the `labels` are all that there is to choose from."""
    frame = _frame(now, filters)
    events = [event({"rank": rank}) for rank in range(len(labels))]
    colours = ["@main" if rank == chosen else "@main_fill" for rank in range(len(labels))]
    kinds = [
        ([*colours, "@residual"], "its chance"),
        ("@second", "after dropping unlikely tokens"),
    ]
    options: Spec = {
        **charts.OUTSIDE,
        "hovertemplate": "%{y}: %{x:.2%}<extra></extra>",
        "meta": {"events": events},
    }
    data = [
        charts.sideways(now.chances, *kind, **options) | change
        for kind, change in zip(kinds, frame["data"], strict=False)
    ]
    frames = [_frame(odds, filters) for odds in by_temperature]
    slider = Slider("Temperature", "temperature", TEMPERATURES, temperature, frames, 0.1)
    plot = charts.ranking(
        "The likeliest tokens",
        [*labels, REST],
        data,
        frame["layout"]["xaxis"],
        height=305,
        caption=frame["caption"],
        sliders=[slider],
    )
    plot.layout |= {"barmode": "overlay", "annotations": frame["layout"]["annotations"]}
    plot.layout["margin"] = {"l": 8, "r": 8, "t": 28 if filters else 4, "b": 8}
    if not has_rest:
        plot.layout["yaxis"] |= {"autorange": False, "range": [len(labels) - 0.5, -0.5]}
        plot.height = min(plot.height, 70 + 60 * len(labels))
        for bars in (*data, *(bars for each in frames for bars in each["data"])):
            bars |= {"x": bars["x"][:-1], "text": bars["text"][:-1]}
    return plot


def pipeline(labels: Sequence[str], columns: dict[str, Tensor]) -> Plot:
    """The same tokens at each step, side by side."""
    layout: Spec = {
        "yaxis": label_axis(labels, autorange="reversed"),
        "showlegend": False,
        "annotations": [],
    }
    *logits, chances, kept = columns.values()
    widest = max(float(values.max() - values.min()) for values in logits) or 1.0
    data, tallest = [], float(max(chances.max(), kept.max()))
    for at, (title, values) in enumerate(columns.items()):
        number, start, is_chance = (
            str(at + 1) if at else "",
            at / len(columns),
            at >= len(columns) - 2,
        )
        texts = [percent(v) if is_chance else f"{v:.2f}" for v in values.tolist()]
        trace = charts.sideways(values, "@main", title, xaxis=f"x{number}") | {"text": texts}
        if is_chance:
            trace, span = trace | charts.OUTSIDE, [0, tallest * 1.4]
        else:  # only the gaps between logits matter, so they are dots on equally wide scales
            trace |= {"type": "scatter", "mode": "markers+text", "textposition": "middle right"}
            trace["cliponaxis"] = False
            span = [float(values.min()) - widest * 0.1, float(values.min()) + widest * 1.3]
        data.append(trace)
        domain = [start, start + 1 / len(columns) - 0.03]
        layout[f"xaxis{number}"] = axis(
            domain=domain, range=span, showticklabels=False, showgrid=False, zeroline=is_chance
        )
        layout["annotations"].append(charts.heading(title, start, 1))
    phone = charts.downwards(list(columns), layout["yaxis"], 60 + 18 * len(labels))
    return Plot("From scores to the chances of being drawn", data, layout, 330, narrow=phone)


def draws(labels: Sequence[str], counts: Sequence[int], chances: Tensor) -> Plot:
    """`counts` and `chances` end with the rest, which would dwarf the named tokens."""
    expected = chances * sum(counts)
    whole = [
        charts.bar(expected, "@main", "expected"),
        charts.bar(list(counts), "@second", "drawn", texttemplate="%{y}"),
    ]
    data = [bars | {"x": bars["x"][:-1], "y": bars["y"][:-1]} for bars in whole]
    layout = {
        "xaxis": label_axis([*labels, REST]),
        "yaxis": axis(f"times in {sum(counts):,} draws"),
    }
    caption = f"All the others together: {counts[-1]:,} drawn, {expected[-1]:,.0f} expected."
    return Plot("Draws against their expected counts", data, layout, 320, caption, exported=whole)
