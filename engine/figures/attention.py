"""Pictures of attention."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..analysis.attention import Head, Masks, Saturation, busiest_keys
from ..analysis.flow import window
from . import charts, shapes
from .base import Drawing, Plot, Slider, Spec, Table, axis, label_axis, places
from .markup import event, figure, percent
from .shapes import box, path, target, text

QUERY, KEY = "this token…", "…looks at this one"
MOST_TOKENS = 24  # on an axis that labels every one
MASK_TOKENS = 14
Labels = Sequence[str]
_LOOKING = {"line": {"color": "@query", "width": 2.5}}  # round the chosen token's row


def looking_axes(queries: Labels, keys: Labels) -> tuple[Spec, Spec]:
    across, down = label_axis(keys, KEY), label_axis(queries, QUERY)
    across["title"]["font"], down["title"]["font"] = {"color": "@key"}, {"color": "@query"}
    return across, down


def _grid(
    alt: str,
    values: Tensor,
    head: Head,
    labels: tuple[Labels, Labels],
    chosen: tuple[int, int] | None,
    written: str,
    whole: bool = False,
    **style: Any,
) -> Plot:
    """A long prompt shows the queries near the chosen one, and the keys that they weigh most."""
    queries, keys = labels
    rows, columns, caption = range(len(queries)), list(range(len(keys))), ""
    across, down = looking_axes(queries, keys)
    if len(queries) > MOST_TOKENS and not whole:
        key, query = chosen or (0, len(queries) - 1)
        rows = window(len(queries), query, charts.ROWS_IN_VIEW)
        columns = busiest_keys(head.weights, rows, MOST_TOKENS, key)
        caption = f"Showing tokens {rows.start} to {rows.stop - 1}, and those they look at most."
        across["dtick"] = down["dtick"] = 1
    shown = values[rows.start : rows.stop, columns]
    trace = charts.cells(shown, x=list(map(str, columns)), y=list(map(str, rows)), **style)
    trace = charts.written_in(trace, written)
    if chosen:
        trace["meta"] = {"x": "key", "y": "token"}
        chosen = columns.index(chosen[0]), rows.index(chosen[1])
    plot = charts.grid(alt, trace, across, down, chosen, caption=caption)
    if chosen:
        plot.layout["shapes"].insert(0, charts.outline(None, chosen[1]) | _LOOKING)
    return plot


def _only_visible(values: Tensor, head: Head) -> Tensor:
    return values.masked_fill(head.masked.isinf(), math.nan)


def weights(
    head: Head,
    queries: Labels,
    keys: Labels,
    chosen: tuple[int, int] | None,
    height: int = 400,
    whole: bool = False,
) -> Plot:
    alt, hover = (
        "Shares of attention: each row adds up to 100%",
        "%{y} looks at %{x}: %{z:.1%}<extra></extra>",
    )
    visible = _only_visible(head.weights, head)
    plot = _grid(
        alt,
        visible,
        head,
        (queries, keys),
        chosen,
        ".0%",
        whole,
        colour="@attention",
        limit=1.0,
        hovertemplate=hover,
    )
    trace, plot.height = plot.data[0], height
    trace["colorbar"] |= {"tickformat": ".0%", "title": {"text": "share", "side": "right"}}
    trace["colorscale"].insert(1, [0.25, "@attention_half"])  # so that small weights show
    return plot


def all_heads(thumbnails: Tensor, layer: int, head: int) -> Drawing:
    """One picture with a click area for each head: hundreds of subplots take seconds to draw."""
    n_layers, n_heads = thumbnails.shape[:2]
    panels = math.ceil(n_layers / 16)
    rows = math.ceil(n_layers / panels)
    cell, left, top = min(380 / rows, (430 / panels - 30) / n_heads), 50, 44
    span, font = cell * n_heads + 30, 18  # it is drawn smaller than this
    every = math.ceil(font / cell)  # how many heads or blocks to a label
    # The square root keeps small weights visible at this size.
    shades = (thumbnails.sqrt().nan_to_num(0) * 255).to(torch.uint8)
    drawn = [text(left + (span * panels - 30) / 2, 10, "head", font, colour="muted")]
    drawn.append(
        text(
            0,
            0,
            "block",
            font,
            colour="muted",
            transform=f"translate(9 {top + rows * cell / 2:.0f}) rotate(-90)",
        )
    )
    for panel, part in enumerate(shades.split(rows)):
        x, first = left + panel * span, panel * rows
        strength = Image.fromarray(part.permute(0, 2, 1, 3).flatten(2).flatten(0, 1).numpy())
        strength.putpalette(
            bytes(v for alpha in range(256) for v in (*shapes.ATTENTION, alpha)), "RGBA"
        )
        width, height = n_heads * cell, len(part) * cell
        lines = "".join(f"M{x + n * cell:.1f} {top}v{height:.1f}" for n in range(n_heads + 1))
        lines += "".join(f"M{x:.1f} {top + n * cell:.1f}h{width:.1f}" for n in range(len(part) + 1))
        drawn += [
            box(x, top, width, height, "panel", rx=0),
            shapes.picture(x, top, width, height, strength),
            path(lines, "page", max(1.5, cell / 14)),
        ]
        drawn += [text(x + (n + 0.5) * cell, top - 12, n, font) for n in range(0, n_heads, every)]
        for row in range(len(part)):
            y = top + row * cell
            if row % every == 0:
                drawn.append(text(x - 5, y + cell / 2, first + row, font, "end"))
            for n in range(n_heads):
                does = event({"layer": first + row, "head": n})
                drawn.append(
                    target(
                        x + n * cell, y, cell, cell, does, f"Block {first + row}, head {n}", False
                    )
                )
    at = left + layer // rows * span + head * cell, top + layer % rows * cell
    chosen = box(*at, cell, cell, stroke="ink", stroke_width=2, pointer_events="none")

    def numbers() -> Table:
        cells = zip(
            thumbnails.nonzero().tolist(), thumbnails[thumbnails != 0].tolist(), strict=True
        )
        return [
            ("layer", "head", "row", "column", "largest weight"),
            *((*at, w) for at, w in cells),
        ]

    size = left + span * panels - 26, top + rows * cell + 4
    return Drawing(
        "Every head of every block",
        *size,
        drawn,
        numbers,
        "Each square is one head's grid. Click one.",
        340,
        mark=chosen,
    )


def mask(found: Masks, name: str, labels: Labels) -> Plot:
    """Its last rows and columns, which is where the padding is."""
    last = slice(-MASK_TOKENS, None)
    trace = charts.cells(
        getattr(found, name)[last, last].float(), "@attention", 1.0, showscale=False
    )
    alt = f"The {name} mask: coloured cells may be looked at"
    across, down = looking_axes(labels[last], labels[last])
    caption = "Violet: may look. Grey: hidden."
    if len(labels) > MASK_TOKENS:
        caption += " Showing the last tokens."
    return charts.grid(alt, trace, across | {"tickangle": 90}, down, height=330, caption=caption)


def head_table(
    alt: str, values: Tensor, chosen: tuple[int, int], unit: str, signed: bool = False
) -> Plot:
    trace = charts.cells(
        values,
        "" if signed else "@attention",
        (float(values.abs().max()) if unit else 0) or 1.0,  # with no unit, they are shares
        meta={"x": "head", "y": "layer"},
        hovertemplate=f"block %{{y}}, head %{{x}}: %{{z:.3f}} {unit}<extra></extra>",
    )
    trace["colorbar"]["tickformat"] = "" if unit else ".0%"
    trace["colorbar"]["title"] = {"text": alt.lower(), "side": "right"}
    return charts.grid(
        alt, trace, charts.numbered_axis("head"), charts.numbered_axis("block"), chosen
    )


_SCALINGS = ("@main", "scores scaled down"), ("@second", "scores left as they are")


def saturation(widths: Sequence[int], found: Sequence[Saturation], d_k: int) -> Plot:
    def frame(width: int) -> Spec:
        weights = found[widths.index(width)].weights
        scaled, bare = weights.amax(dim=1).tolist()
        return {
            "data": [{"y": row} for row in weights],
            "caption": f"With {width} numbers, the same key wins either way: it gets "
            f"{percent(scaled)} with the scaling and {percent(bare)} without.",
        }

    now = frame(d_k)
    data = [charts.bar(row["y"], *kind) for row, kind in zip(now["data"], _SCALINGS, strict=True)]
    layout = {
        "margin": {"l": 72, "r": 8, "t": 30, "b": 50, "autoexpand": False},
        "xaxis": axis("ten keys, matched against one query", type="category", showticklabels=False),
        "yaxis": axis("share of attention", range=[0, 1], tickformat=".0%", dtick=0.5),
    }
    slider = Slider("Numbers in a key (d_k)", "d_k", widths, d_k, list(map(frame, widths)))
    return Plot("Softmax with and without scaling", data, layout, 300, now["caption"], [slider])


def fading_gradient(widths: Sequence[int], found: Sequence[Saturation], d_k: int) -> Plot:
    data = [
        charts.curve([each.gradients[at] for each in found], *kind, x=places(len(widths)))
        for at, kind in enumerate(_SCALINGS)
    ]
    layout = {
        "xaxis": label_axis(list(map(str, widths)), "numbers in a key (d_k)"),
        "yaxis": axis("signal for learning (log scale)", type="log", dtick=1),
        "shapes": [charts.band(widths.index(d_k), None)],
    }
    scaled, bare = map(figure, found[widths.index(d_k)].gradients)
    caption = f"With {d_k} numbers, the signal is {scaled} with the scaling and {bare} without."
    return Plot("The softmax's gradient by head width", data, layout, 329, caption)
