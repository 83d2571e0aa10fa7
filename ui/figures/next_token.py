"""Pictures of the prediction."""

from collections.abc import Sequence

from torch import Tensor

from engine.analysis.prediction import Odds

from ..markup import event, percent
from . import charts
from .base import Plot, Slider, Spec, axis, label_axis

TEMPERATURES = [round(step / 10, 1) for step in range(51)]
REST = "everything else"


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
        {"x": odds.chances, "text": [label * fell for label, fell in labels]},
        {
            "x": odds.after_filters,
            "text": [label * (not fell) for label, fell in labels],
            "width": 0.35,
        },
    ]


def _frame(odds: Odds, filters: bool, vocab_size: int) -> Spec:
    widest = float(max(odds.chances.max(), odds.after_filters.max())) * (1.3 if filters else 1.14)
    kept = f" The filters leave {odds.kept:,} to draw from." if filters else ""
    choices = f"{2**odds.entropy:,.1f} equal choices, out of {vocab_size:,} tokens"
    return {
        "data": _bars(odds, filters),
        "layout": {
            "xaxis": axis("probability", tickformat=".0%", range=[0, widest], fixedrange=True)
        },
        "caption": f"Entropy {odds.entropy:.2f} bits: as unsure as among {choices}.{kept}",
    }


def probabilities(
    labels: Sequence[str],
    by_temperature: Sequence[Odds],
    now: Odds,
    temperature: float,
    filters: bool,
    vocab_size: int,
    chosen: int,
) -> Plot:
    frame = _frame(now, filters, vocab_size)
    events = [event({"rank": rank}) for rank in range(len(labels))]
    kinds = [
        (["@main"] * len(labels) + ["@residual"], "after temperature"),
        ("@second", "after top-k and top-p"),
    ]
    options: Spec = {
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
        "hovertemplate": "%{y}: %{x:.2%}<extra></extra>",
        "meta": {"events": events},
    }
    data = [
        charts.sideways(now.chances, *kind, **options) | change
        for kind, change in zip(kinds, frame["data"], strict=False)
    ]
    frames = [_frame(odds, filters, vocab_size) for odds in by_temperature]
    slider = Slider("Temperature", "temperature", TEMPERATURES, temperature, frames, 0.1)
    plot = charts.ranking(
        "The likeliest tokens",
        [*labels, REST],
        data,
        frame["layout"]["xaxis"],
        height=390,
        caption=frame["caption"],
        sliders=[slider],
    )
    plot.layout["shapes"] = [charts.band(None, chosen)]
    plot.layout["barmode"] = "overlay"
    plot.layout["margin"] = {"l": 8, "r": 8, "t": 28 if filters else 4, "b": 8}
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
        trace = charts.sideways(
            values, "@main", title, xaxis=f"x{number}", text=texts, cliponaxis=False
        )
        if is_chance:
            trace["textposition"], span = "outside", [0, tallest * 1.3]
        else:  # only the gaps between logits matter, so they are dots on equally wide scales
            trace |= {"type": "scatter", "mode": "markers+text", "textposition": "middle right"}
            span = [float(values.min()) - widest * 0.1, float(values.min()) + widest * 1.3]
        data.append(trace)
        domain = [start, start + 1 / len(columns) - 0.03]
        layout[f"xaxis{number}"] = axis(
            domain=domain, range=span, showticklabels=False, showgrid=False, zeroline=is_chance
        )
        layout["annotations"].append(charts.heading(title, start, 1))
    return Plot("From logits to the chances of being drawn", data, layout, 330)


def draws(labels: Sequence[str], counts: Sequence[int], chances: Tensor) -> Plot:
    data = [
        charts.bar(chances * sum(counts), "@main", "expected"),
        charts.bar(list(counts), "@second", "drawn", texttemplate="%{y}"),
    ]
    layout = {
        "xaxis": label_axis([*labels, REST]),
        "yaxis": axis(f"times in {sum(counts):,} draws"),
    }
    return Plot("Draws against their expected counts", data, layout, 320)
