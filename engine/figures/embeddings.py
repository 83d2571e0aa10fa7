"""Pictures of embeddings."""

from collections.abc import Sequence

from torch import Tensor

from ..analysis.embeddings import Analogy, Projection
from . import charts
from .base import Plot, Spec, axis, label_axis, plain, point_labels, shortened
from .markup import Event

_SYMBOLS = (
    "diamond",
    "circle",
    "square",
    "cross",
    "x",
    "circle-open",
    "square-open",
    "diamond-open",
)
_SOLID_SCALES = {"x": 0.35}  # in 3D, Plotly draws this one far larger than the others
_DIRECTIONS = ("across and up have no fixed meaning: only nearness does, roughly", "", "")
_CAMERA = {"eye": {"x": 1.3, "y": 1.3, "z": 0.7}, "center": {"x": 0, "y": 0, "z": -0.15}}


def _points(
    points: Tensor, labels: Sequence[str], colour: str, name: str = "", **options: object
) -> Spec:
    return {
        "type": "scatter" if points.size(1) == 2 else "scatter3d",
        "mode": "markers",
        **dict(zip("xyz", points.T, strict=False)),
        "text": [plain(shortened(label)) for label in labels],
        "hovertemplate": "%{text}<extra></extra>",
        "marker": {"color": colour, "size": 9},
        "name": name,
        **({"cliponaxis": False} if points.size(1) == 2 else {}),
        **options,
    }


def word_map(
    flat: Projection,
    labels: Sequence[str],
    groups: Sequence[str],
    events: Sequence[Event],
    chosen: int,
    nearest: int | None,
    numbered: bool,
) -> Plot:
    """The chosen word and its nearest are joined, and labelled before any others."""
    solid, data, names = flat.points.size(1) == 3, [], {}
    for number, group in enumerate(dict.fromkeys(groups)):
        members = [at for at, own in enumerate(groups) if own == group]
        own, colour = (
            [labels[at] for at in members],
            charts.SERIES[1 + (number - 1) % 4 if number else 0],
        )
        trace = _points(flat.points[members], own, colour, group)
        scale = _SOLID_SCALES.get(_SYMBOLS[number % 8], 0.8) if solid else 1
        sizes = [(17 if at == chosen else 9) * scale for at in members]
        trace["marker"] |= {
            "size": sizes,
            "symbol": _SYMBOLS[number % 8],
            "line": {"width": 0},
            "opacity": 0.85,
        }
        for at, label in zip(members, point_labels(number, own, colour), strict=True):
            names[at] = label | {"event": events[at]}
        data.append(trace | {"meta": {"events": [events[at] for at in members]}})
    points = [*data]
    if nearest is not None:
        ends = _points(flat.points[[chosen, nearest]], [], "@ink", "most alike")
        line = {"color": "@ink", "width": 1.5, "dash": "dot"}
        data.append(
            ends | {"mode": "lines", "line": line, "hoverinfo": "skip", "hovertemplate": None}
        )
    shares = flat.explained
    titles = _DIRECTIONS if shares else ("", "", "")
    layout: Spec = {
        f"{letter}axis": axis(title, showticklabels=bool(shares and numbered), zeroline=False)
        for letter, title in zip("xyz"[: flat.points.size(1)], titles, strict=False)
    }
    if solid:
        faces = {"gridcolor": "@line", "zerolinecolor": "@line", "showticklabels": False}
        named = {
            name: axis(f"direction {n + 1}" if shares else "", **faces)
            for n, name in enumerate(layout)
        }
        layout = {"scene": named | {"camera": _CAMERA, "aspectmode": "data"}}
        layout["margin"] = {"l": 0, "r": 0, "t": 28, "b": 0}
    caption = (
        f"Drawing long lists as points loses {1 - sum(shares):.0%} of their detail."
        if shares
        else "This map keeps neighbours together. Its directions and long distances mean nothing."
    )
    return Plot(
        "A map of word vectors",
        data,
        layout,
        370,
        f"{caption} The large mark is the chosen word. Click another." if len(labels) > 1 else "",
        narrow={"height": 540, "layout": {"showlegend": False}},
        labels=[
            names[at] for at in sorted(names, key=lambda at: (at not in (chosen, nearest), at))
        ],
        exported=points,
    )


def lookup(rows: Tensor, labels: Sequence[str], chosen: tuple[int, int]) -> Plot:
    trace = charts.cells(rows, meta={"x": "dimension"})
    across, down = (
        charts.numbered_axis("place in the list (dimension)"),
        label_axis(labels, "id and token"),
    )
    plot = charts.grid(
        "Rows of the embedding table", trace, across, down, (None, chosen[1]), height=290
    )
    plot.layout["shapes"].append(charts.outline(*chosen))
    return plot


def cosines(values: Tensor, labels: Sequence[str], chosen: tuple[int, int]) -> Plot:
    trace = charts.cells(values, limit=1.0, meta={"x": "column", "y": "row"})
    return charts.grid(
        "Cosine of each pair of words",
        charts.written_in(trace, "z.2f"),
        label_axis(labels),
        label_axis(labels),
        chosen,
        height=380,
    )


def closest(
    labels: Sequence[str], values: Sequence[float], what: str = "likeness (cosine)"
) -> Plot:
    bars = charts.sideways(list(values), "@main", texttemplate="%{x:.2f}")
    across = axis(what, range=[min(0, *values) * 1.2, max(0, *values) * 1.2])  # room for the text
    return charts.ranking(f"Tokens ranked by {what}", labels, [bars], across, height=310)


def analogy(found: Analogy, labels: Sequence[str]) -> Plot:
    """`labels` are a, b, c and the best answer."""
    points = found.points.tolist()

    def arrow(start: int, end: int, colour: str) -> Spec:
        ends = dict(zip(("ax", "ay", "x", "y"), [*points[start], *points[end]], strict=True))
        return {
            **ends,
            "axref": "x",
            "ayref": "y",
            "arrowcolor": colour,
            "arrowhead": 2,
            "arrowwidth": 2,
            "text": "",
            "standoff": 6,
        }

    kinds = [
        (found.points[:3], labels[:3], "@ink", "your words"),
        (found.points[3:4], ["the result"], "@second", "where the same step lands"),
        (found.points[4:], labels[3:], "@main", "nearest token"),
    ]
    data = [_points(*kind) for kind in kinds]
    blank = {"showticklabels": False, "zeroline": False}
    layout = {
        "annotations": [arrow(1, 0, "@muted"), arrow(2, 3, "@second")],
        "xaxis": blank,
        "yaxis": blank,
    }
    return Plot(
        "An analogy as two equal arrows",
        data,
        layout,
        310,
        f"The two arrows are the same step. This flat map keeps {found.explained:.0%} of how the "
        "words differ, and “nearest” goes by all of their numbers.",
        labels=[
            label
            for number, (_, names, colour, _) in enumerate(kinds)
            for label in point_labels(number, names, colour)
        ],
    )


def paths(flat: Tensor, names: Sequence[str]) -> Plot:
    depths = [f"after {depth} blocks" for depth in range(flat.size(1))]
    sizes = [6] * (len(depths) - 1) + [15]
    data = [
        _points(
            path,
            depths,
            colour,
            plain(shortened(name, 28)),
            mode="lines+markers",
            marker={"color": colour, "size": sizes},
            line={"color": colour},
        )
        for path, name, colour in zip(flat, names, ("@muted", *charts.SERIES), strict=False)
    ]
    blank = {"showticklabels": False, "zeroline": False}
    return Plot(
        "One word's path through the blocks",
        data,
        {"xaxis": blank, "yaxis": blank},
        320,
        "The word's path on a flat map, with a dot for each block. The large dot is the end.",
    )
