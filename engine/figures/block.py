"""Pictures of the residual stream, block by block."""

from collections.abc import Sequence

from torch import Tensor

from ..analysis.residual import Lens
from . import charts
from .base import Plot, Spec, axis, label_axis, plain, shortened
from .markup import percent
from .wording import SUBLAYERS

LENS_TOKENS_ON_A_PHONE = 3
MOST_LABELS = 6


def contributions(found: dict[str, Tensor]) -> Plot:
    data = [
        charts.bar(
            found[name],
            f"@{name}",
            f"added by {SUBLAYERS[name].lower()}",
            opacity=0.65,
            meta={"x": "layer"},
        )
        for name in found
        if name in SUBLAYERS
    ]
    data.append(
        charts.curve(found["stream"], "@ink", "what the token comes in with", x=data[0]["x"])
    )
    layout = {"xaxis": charts.numbered_axis("block"), "yaxis": axis("length (overall size)")}
    return Plot("What each sublayer adds to the stream", data, layout, 320)


def _depths(count: int) -> list[str]:
    return ["at the start", *(f"after block {layer}" for layer in range(count - 1))]


def label_lens(chances: Tensor, labels: Sequence[str]) -> Plot:
    """A column for each label, or for those that end up likeliest."""
    shown = chances[-1].topk(min(MOST_LABELS, len(labels))).indices.sort().values.tolist()
    trace = charts.cells(
        chances[:, shown],
        "@main_fill",
        1.0,
        text=[[plain(percent(each)) for each in row] for row in chances[:, shown].tolist()],
        texttemplate="%{text}",
        textfont={"color": "@ink"},
        hovertemplate="%{x}, %{y}: %{z:.1%}<extra></extra>",
        showscale=False,
    )
    some = f" These are {len(shown)} of its {len(labels)}." if len(shown) < len(labels) else ""
    return charts.grid(
        "Each label's chance at each depth",
        trace,
        label_axis([labels[at] for at in shown], "each label's chance", side="top"),
        label_axis(_depths(len(chances))) | {"dtick": 1},
        height=max(260, 70 + 22 * len(chances)),
        caption=f"The stronger the blue, the likelier the label.{some}",
    )


def lens(
    found: Lens,
    guesses: Sequence[Sequence[str]],
    labels: Sequence[str],
    chosen: int,
    in_place: bool,
) -> Plot:
    depths = _depths(len(guesses))
    trace = charts.cells(
        found.chances,
        "@main_fill",
        1.0,
        text=[[plain(shortened(g, 15)) for g in row] for row in guesses],
        texttemplate="%{text}",
        textfont={"color": "@ink"},
        hovertemplate="%{x}, %{y}: %{text} %{z:.1%}<extra></extra>",
    )
    trace["colorbar"] |= {"tickformat": ".0%", "title": {"text": "its chance", "side": "right"}}
    across = label_axis(
        labels,
        "best guess for this place" if in_place else "best guess after this token",
        side="top",
    )
    first = max(0, chosen + 1 - LENS_TOKENS_ON_A_PHONE)
    few = slice(first, first + LENS_TOKENS_ON_A_PHONE)
    fewer: Spec = {"x": trace["x"][few], "z": found.chances[:, few], "showscale": False}
    fewer["text"] = [row[few] for row in trace["text"]]
    return charts.grid(
        "The best guess at each depth",
        trace,
        across,
        label_axis(depths) | {"dtick": 1},
        height=max(260, 70 + 22 * len(depths)),
        narrow={"data": [fewer]},
        caption="The stronger the blue, the surer the guess.",
    )
