"""Pictures of position encodings."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..analysis import positions
from ..analysis.flow import window
from ..analysis.places import FullTurns, most_telling
from ..analysis.positions import Formulas, Turning
from . import charts
from .attention import looking_axes
from .base import Plot, Slider, Spec, axis, label_axis

WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128)
LENGTHS = (8, 16, 24, 32, 48, 64, 96, 128)
NUMBERS_SHOWN, PAIRS_SHOWN = 32, 5
BASES = (10, 30, 100, 300, 1000, 3000, 10_000, 100_000)


def _drawn_as_waves(d_model: int) -> list[int]:
    return sorted({0, *(d_model // share // 2 * 2 for share in (8, 4, 2))})


@lru_cache(maxsize=128)
def _frame(d_model: int, length: int, base: float) -> Spec:
    dimensions = _drawn_as_waves(d_model)
    places, rows = positions.waves(length, d_model, base, dimensions)
    # One line with gaps, a lane for each wave: every further trace would slow each frame.
    places, rows = (F.pad(each, (0, 1), value=math.nan) for each in (places, rows))
    lanes = torch.arange(len(dimensions))[:, None]
    line = {"x": places.repeat(len(lanes)), "y": (0.42 * rows - lanes).flatten()}
    ticks = {"tickvals": (-lanes).flatten().tolist(), "ticktext": dimensions}
    slowest = positions.wavelength(d_model - 1, d_model, base)
    return {
        "data": [
            {"z": positions.table(length, d_model, base)},
            line | {"customdata": rows.flatten()},
        ],
        "layout": {
            "yaxis": axis("some waves", domain=[0.64, 1], zeroline=False, fixedrange=True, **ticks)
        },
        "caption": f"Each column is one place's pattern: red is 1, and blue −1. The fastest wave "
        f"repeats every {2 * math.pi:.1f} places, and the slowest every {slowest:,.0f}.",
    }


def waves(d_model: int, length: int, base: float, chosen: tuple[int, int]) -> Plot:
    now = _frame(d_model, length, base)
    table = charts.cells(
        now["data"][0]["z"],
        limit=1.0,
        yaxis="y2",
        meta={"x": "column", "y": "wave"},
        xgap=0,
        ygap=0,
        hovertemplate="place %{x}, number %{y}: %{z:.3f}<extra></extra>",
    )
    del table["x"], table["y"]
    table["showscale"] = False  # redrawing a colour bar would take a third of each frame
    hover = "place %{x:.1f}: %{customdata:.3f}<extra></extra>"
    line = charts.curve([], name="waves", mode="lines", hovertemplate=hover) | now["data"][1]
    layout = {
        **now["layout"],
        "xaxis": axis("place in the text", anchor="y2", showgrid=False, zeroline=False, nticks=7),
        "yaxis2": axis(
            "its numbers",
            domain=[0, 0.61],
            autorange="reversed",
            showgrid=False,
            zeroline=False,
            nticks=4,
        ),
        "shapes": [charts.outline(*chosen) | {"yref": "y2"}],
        "margin": {"l": 62, "r": 8, "t": 6, "b": 50, "autoexpand": False},
    }
    dimensions = _drawn_as_waves(d_model)
    places, rows = positions.waves(length, d_model, base, dimensions)
    apart = [
        charts.curve(row, name=f"dimension {dimension}", x=places)
        for dimension, row in zip(dimensions, rows, strict=True)
    ]
    sliders = [
        Slider("Numbers", "width", WIDTHS, d_model, [_frame(v, length, base) for v in WIDTHS]),
        Slider("Places", "length", LENGTHS, length, [_frame(d_model, v, base) for v in LENGTHS]),
        Slider("Slowness", "base", BASES, base, [_frame(d_model, length, v) for v in BASES]),
    ]
    return Plot(
        "Sine waves, and the table of positions that they make",
        [table, line],
        layout,
        320,
        now["caption"],
        sliders,
        exported=[table, *apart],
    )


def _by_place(alt: str, trace: Spec, labels: Sequence[str], token: int, across: Spec) -> Plot:
    """A row for each token, with the chosen one marked."""
    named = [f"{at}: {label}" for at, label in enumerate(labels)]
    rows, down, caption = charts.token_rows(named, token, 12)
    cut = {
        name: trace[name][rows.start : rows.stop] for name in ("z", "y", "text") if name in trace
    }
    down["title"]["text"] = "place and token"
    trace = trace | cut | {"meta": {"y": "token"}, "xgap": 2, "ygap": 4, "showscale": False}
    return charts.grid(alt, trace, across, down, (None, rows.index(token)), caption=caption)


def patterns(vectors: Tensor, labels: Sequence[str], token: int) -> Plot:
    shown = vectors[:, most_telling(vectors, NUMBERS_SHOWN)]
    trace = charts.cells(shown, limit=charts.typical_limit(shown))
    across = axis(
        "the pattern for each place",
        type="category",
        showgrid=False,
        showticklabels=False,
        ticks="",
    )
    plot = _by_place("The pattern for each token's place", trace, labels, token, across)
    some = f"{shown.size(1)} of each place's {vectors.size(1)} numbers."
    plot.caption = (
        f"{some} Red is above zero, blue below, faint near it. {plot.caption or 'Click a row.'}"
    )
    return plot


def turns(degrees: Tensor, labels: Sequence[str], token: int, unturned: int = 0) -> Plot:
    """`unturned` counts a head's numbers that are in none of the pairs."""
    shown = degrees[:, : 2 * PAIRS_SHOWN : 2]
    names = [f"pair {2 * n}" for n in range(shown.size(1))]
    some = f"{len(names)} of the {degrees.size(1)} pairs, fastest first. 360° is a full turn."
    if unturned:
        some += f" The rest: {unturned} numbers."
        shown, names = F.pad(shown, (0, 1)), [*names, "the rest"]
    written = [[f"{turn:.0f}°" for turn in row] for row in shown.tolist()]
    trace = charts.cells(
        shown, "@main_fill", float(shown.max()), text=written, texttemplate="%{text}"
    )
    trace["textfont"] = {"color": "@ink"}
    across = label_axis(names, "how far it is turned")
    plot = _by_place("How far each token's place turns its numbers", trace, labels, token, across)
    plot.caption = f"{some} {plot.caption or 'Click a row.'}"
    return plot


def slowing(found: FullTurns, trained_context: int) -> Plot:
    pairs = list(range(len(found.plain)))
    first_texts = [trained_context] * len(pairs)
    data = [
        charts.curve(found.slowed, "@main", "in this model", x=pairs),
        charts.curve(found.plain, "@second", "before slowing", "dash", x=pairs),
        charts.curve(first_texts, "@muted", "the length of its first texts", "dot", x=pairs),
    ]
    layout = {
        "xaxis": axis("which pair (0 turns fastest)"),
        "yaxis": axis("places for a full turn (log scale)", type="log"),
    }
    return Plot("How slowly each pair turns", data, layout, 320)


def distance_grid(biases: Tensor, labels: Sequence[str], token: int) -> Plot:
    """What one head adds to each score, among the tokens near the chosen one."""
    near = window(len(labels), token, charts.MOST_WRITTEN)
    shown, at = biases[near.start : near.stop, near.start : near.stop], list(map(str, near))
    # One distance can be shunned so strongly that the rest would get no colour.
    limit = 2 * float(shown.abs().nanquantile(0.7)) or 1.0
    trace = charts.cells(shown, limit=limit, x=at, y=at, meta={"y": "token"})
    trace["textfont"] = {"color": "@ink"}
    trace["hovertemplate"] = "%{y} looks at %{x}: %{z:+.2f}<extra></extra>"
    caption = "Red raises a score, and blue lowers it. Each stripe is one distance."
    if len(near) < len(labels):
        caption += f" Showing tokens {near.start} to {near.stop - 1}."
    return charts.grid(
        "What one head adds to its scores, for each distance",
        charts.written_in(trace, "+z.1f"),
        *looking_axes(labels, labels),
        (None, near.index(token)),
        caption=caption,
    )


def by_distance(biases: Tensor, ahead: range, head: int) -> Plot:
    """Every head's line, with the chosen one's on top."""
    others = [n for n in range(len(biases)) if n != head]
    data = [
        charts.curve(
            biases[n],
            name=f"head {n}" if n == head else "the other heads",
            x=list(ahead),
            mode="lines",
            line={"color": "@attention" if n == head else "@muted", "shape": "hvh"}
            | {"width": 3 if n == head else 1},
            opacity=1 if n == head else 0.5,
            showlegend=n in (head, *others[:1]),
            hovertemplate=f"head {n}, distance %{{x}}: %{{y:+.2f}}<extra></extra>",
        )
        for n in (*others, head)
    ]
    way = "places back (−) or ahead (+)" if ahead[-1] else "places back (−)"
    layout = {"xaxis": axis(way), "yaxis": axis("added to the score")}
    exported = [line | {"name": f"head {n}"} for n, line in zip((*others, head), data, strict=True)]
    return Plot("What each head adds, by distance", data, layout, 340, exported=exported)


def addition(parts: dict[str, Tensor], labels: Sequence[str], chosen: tuple[int, int]) -> Plot:
    """The parts of the input side by side, on one colour scale."""
    limit, layout, data = charts.colour_limit(*parts.values()), Spec(annotations=[], shapes=[]), []
    rows, down, caption = charts.token_rows(labels, chosen[1])
    for at, (title, values) in enumerate(parts.items()):
        number, start = str(at + 1) if at else "", at / len(parts)
        data.append(
            charts.token_cells(
                values,
                rows,
                limit=limit,
                xaxis=f"x{number}",
                showscale=not at,
                name=title,
                meta={"x": "dimension", "y": "token"},
            )
        )
        layout[f"xaxis{number}"] = charts.numbered_axis(
            "dimension", domain=[start, start + 1 / len(parts) - 0.02]
        ) | {"nticks": 5}
        layout["annotations"].append(charts.heading(title, start, 1))
        layout["shapes"].append(
            charts.outline(chosen[0], rows.index(chosen[1]), number) | {"yref": "y"}
        )
    layout |= {"yaxis": down, "showlegend": False}
    phone = charts.downwards(list(parts), down, 80 + 17 * len(rows))
    phone["data"] = [change | {"showscale": False} for change in phone["data"]]
    return Plot("Embedding plus position gives the input", data, layout, 320, caption, narrow=phone)


def table(alt: str, values: Tensor, across: str, down: str, limit: float | None = None) -> Plot:
    trace = charts.cells(values, limit=limit)
    return charts.grid(
        alt,
        trace,
        charts.numbered_axis(across),
        charts.numbered_axis(down) | {"nticks": 5},
        height=280,
        caption=alt,
    )


def fingerprint(vectors: Tensor, cosines: Tensor, place: int) -> Plot:
    typical = charts.typical_limit(vectors.T)

    def frame(at: int) -> Spec:
        limit = max(typical, float(vectors[:, at].abs().max())) * 1.05
        return {
            "data": [{"y": vectors[:, at]}, {"y": cosines[at]}],
            "layout": {"yaxis": axis("this place's numbers", range=[-limit, limit])},
        }

    # A filled outline, as a hundred bars would be slow to drag through.
    outline = {"color": "@main", "shape": "hvh", "width": 1}
    bars = charts.curve(vectors[:, place], name="its numbers", mode="lines", line=outline)
    bars |= {"fill": "tozeroy", "fillcolor": "@main"}
    similar = charts.curve(cosines[place], "@second", "similarity", xaxis="x2", yaxis="y2")
    layout = {
        "xaxis": axis("dimension", domain=[0, 0.5], showgrid=False),
        **frame(place)["layout"],
        "xaxis2": axis("another place", domain=[0.6, 1], anchor="y2"),
        "yaxis2": axis(
            "likeness to this place", anchor="x2", range=[min(0.0, float(cosines.min())), 1.05]
        ),
        "margin": {"l": 66, "r": 8, "t": 10, "b": 50, "autoexpand": False},
        "showlegend": False,
    }
    count = vectors.size(1)
    slider = Slider(
        "Place", "place", list(range(count)), place, [frame(at) for at in range(count)], 1
    )
    return Plot(
        "One position's numbers, and its similarity to the others",
        [bars, similar],
        layout,
        300,
        sliders=[slider],
        narrow=charts.ONE_ABOVE_THE_OTHER,
    )


def formulas(found: Formulas) -> Plot:
    two_i = list(range(0, 2 * len(found.direct), 2))
    data = [
        charts.curve(
            found.direct,
            "@main",
            "1 / 10000^(2i/d)",
            x=two_i,
            line={"color": "@main_fill", "width": 9},
        ),
        charts.curve(found.log_space, "@second", "exp(−(2i/d) × ln 10000)", "dash", x=two_i),
    ]
    layout = {
        "xaxis": axis("which wave (2i)"),
        "yaxis": axis("the wave's speed (log scale)", type="log"),
    }
    return Plot("The direct and log-space formulas coincide", data, layout, 280)


def rotation(by_shift: Sequence[Turning], shift: int) -> Plot:
    def hand(vector: Tensor) -> Spec:
        return {"x": [0, float(vector[0])], "y": [0, float(vector[1])]}

    def frame(turning: Turning) -> Spec:
        query, key = turning.angles
        return {
            "data": [hand(vector) for vector in (*turning.before, *turning.after)],
            "caption": f"The query turns by {math.degrees(query):,.0f}° and the key by "
            f"{math.degrees(key):,.0f}°. Moving both leaves the angle between them unchanged.",
        }

    now, tip = frame(by_shift[shift]), {"size": [0, 11]}
    kinds = [
        (f"@{name}", f"{name} {when}", dash)
        for when, dash in (("before", "dot"), ("turned", "solid"))
        for name in ("query", "key")
    ]
    data = [
        charts.curve([], *kind, marker=tip) | change
        for kind, change in zip(kinds, now["data"], strict=True)
    ]
    reach = 1.15 * float(by_shift[0].before.norm(dim=1).max()) or 1.0
    layout = {
        "xaxis": axis("first number of the pair", range=[-reach, reach], constrain="domain"),
        "yaxis": axis("second number", range=[-reach, reach], scaleanchor="x"),
    }
    slider = Slider(
        "Move both tokens later by",
        "shift",
        list(range(len(by_shift))),
        shift,
        [frame(each) for each in by_shift],
        1,
    )
    return Plot(
        "A query and a key, turned by their positions", data, layout, 360, now["caption"], [slider]
    )
