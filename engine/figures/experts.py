"""Pictures of where a mixture's tokens are sent."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ..analysis import experts
from . import charts
from .base import Plot, Spec, axis, label_axis

_PICKS = {"x": "expert"}


def _percentages(trace: Spec) -> Spec:
    """An expert that gets nothing has an empty cell, which is not the same as a pale one."""
    return charts.written_in(trace | {"z": trace["z"].where(trace["z"] != 0, torch.nan)}, ".0%") | {
        "colorbar": trace["colorbar"] | {"tickformat": ".0%"}
    }


def _shades(values: Tensor) -> Spec:
    """Pale enough to read numbers on."""
    return {"colour": "@main_fill", "limit": charts.typical_limit(values), "xgap": 1, "ygap": 1}


def routes(shares: Tensor, labels: Sequence[str], token: int, expert: int) -> Plot:
    rows, down, caption = charts.token_rows(labels, token)
    cells = charts.token_cells(
        shares,
        rows,
        **_shades(shares),
        meta=_PICKS | {"y": "token"},
        hovertemplate="%{y}, expert %{x}: %{z:.1%}<extra></extra>",
    )
    return charts.grid(
        "Each token's experts, and their shares",
        _percentages(cells),
        charts.numbered_axis("expert"),
        down,
        (expert, None),
        height=max(240, 70 + 24 * len(rows)),
        caption=f"A row is a token, shared out among its experts. {caption}",
    )


def load(shares: Tensor, expert: int) -> Plot:
    loads = experts.load(shares)
    even = float(loads.mean())
    colours = ["@main" if n == expert else "@main_fill" for n in range(len(loads))]
    bars = charts.bar(loads, colours, meta=_PICKS, hovertemplate="expert %{x}: %{y:.0%}")
    level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": even, "y1": even}
    layout = {
        "xaxis": charts.numbered_axis("expert"),
        "yaxis": axis("tokens that it gets", tickformat=".0%", rangemode="tozero"),
        "shapes": [level | {"line": {"color": "@ink", "dash": "dot"}}],
    }
    caption = f"Each expert's load. At the dotted line, {even:.0%}, all would be equally busy."
    return Plot("The load on each expert", [bars], layout, 240, caption)


def by_subject(subjects: Mapping[str, experts.Routed], expert: int) -> Plot:
    loads = torch.stack([experts.load(it.shares) for it in subjects.values()])
    tip = "%{y}, expert %{x}: %{z:.0%}<extra></extra>"
    return charts.grid(
        "How much of each subject goes to each expert",
        _percentages(charts.cells(loads, **_shades(loads), meta=_PICKS, hovertemplate=tip)),
        charts.numbered_axis("expert"),
        label_axis(list(subjects)),
        (expert, None),
        height=220,
        caption="How many of a subject's tokens each expert gets. A specialist's column would "
        "have only one cell filled.",
    )
