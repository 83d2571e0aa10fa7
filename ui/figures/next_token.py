"""Pictures of the prediction."""

from collections.abc import Sequence

from torch import Tensor

from engine.analysis.prediction import Odds

from ..markup import event, percent
from . import charts
from .base import Plot, Slider, Spec, axis, label_axis

TEMPERATURES = [round(step / 10, 1) for step in range(51)]
REST = "everything else"


def _frame(odds: Odds, filters: bool, vocab_size: int) -> Spec:
    shown = (odds.chances, odds.after_filters) if filters else (odds.chances,)
    widest = max(float(values.max()) for values in shown)
    kept = f" The filters leave {odds.kept:,} to draw from." if filters else ""
    return {
        "data": [{"x": values, "text": [percent(v) for v in values.tolist()]} for values in shown],
        "layout": {"xaxis": axis("probability", tickformat=".0%", range=[0, widest * 1.14], fixedrange=True)},
        "caption": f"Entropy {odds.entropy:.2f} bits: as unsure as among {2**odds.entropy:,.1f} equal "
        f"choices, out of {vocab_size:,} tokens.{kept}",
    }


def probabilities(labels: Sequence[str], by_temperature: Sequence[Odds], now: Odds, temperature: float, filters: bool, vocab_size: int, chosen: int) -> Plot:
    frame = _frame(now, filters, vocab_size)
    events = [event({"rank": rank}) for rank in range(len(labels))]
    kinds = [(["@main"] * len(labels) + ["@residual"], "after temperature"), ("@second", "after top-k and top-p")]
    options = {"textposition": "outside", "cliponaxis": False, "hovertemplate": "%{y}: %{text}<extra></extra>", "meta": {"events": events}}
    data = [charts.sideways(now.chances, *kind, **options) | change for kind, change in zip(kinds, frame["data"], strict=False)]
    frames = [_frame(odds, filters, vocab_size) for odds in by_temperature]
    slider = Slider("Temperature", "temperature", TEMPERATURES, temperature, frames, 0.1)
    plot = charts.ranking("The likeliest tokens", [*labels, REST], data, frame["layout"]["xaxis"], height=390, caption=frame["caption"], sliders=[slider])
    plot.layout["shapes"] = [charts.outline(None, chosen) | {"fillcolor": "@tint", "line": {"width": 0}, "layer": "below"}]
    plot.layout["margin"] = {"l": 8, "r": 8, "t": 28 if filters else 4, "b": 8}
    return plot


def pipeline(labels: Sequence[str], columns: dict[str, Tensor]) -> Plot:
    """The same tokens at each step, side by side."""
    layout: Spec = {"yaxis": label_axis(labels, autorange="reversed"), "showlegend": False, "annotations": []}
    data = []
    for at, (title, values) in enumerate(columns.items()):
        number, start, is_chance = str(at + 1) if at else "", at / len(columns), at >= len(columns) - 2
        texts = [percent(v) if is_chance else f"{v:.2f}" for v in values.tolist()]
        data.append(charts.sideways(values, "@main_fill" if is_chance else "@line", title, xaxis=f"x{number}", text=texts, textfont={"color": "@ink"}, cliponaxis=False))
        layout[f"xaxis{number}"] = axis(domain=[start, start + 1 / len(columns) - 0.04], showticklabels=False, showgrid=False)
        layout["annotations"].append(charts.heading(title, start, 1))
    return Plot("From logits to the chances of being drawn", data, layout, 330)


def draws(labels: Sequence[str], counts: Sequence[int], chances: Tensor) -> Plot:
    data = [charts.bar(chances * sum(counts), "@main", "expected"), charts.bar(list(counts), "@second", "drawn", texttemplate="%{y}")]
    layout = {"xaxis": label_axis([*labels, REST]), "yaxis": axis(f"times in {sum(counts):,} draws")}
    return Plot("Draws against their expected counts", data, layout, 320)
