"""Pictures of a block and of the residual stream."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup
from torch import Tensor

from ..analysis.arithmetic import length
from ..analysis.residual import Lens
from . import charts, shapes
from .base import Drawing, Plot, Table, axis, label_axis, plain, shortened
from .markup import Event, event, figure, tag
from .shapes import box, path, pattern, target, text, window
from .wording import SUBLAYERS

SPAN, ROW, NUMBERS_SHOWN = 450, 196, 24
OPENS = {
    "attention": event({"kind": "self"}, page="attention"),
    "cross_attention": event({"kind": "cross"}, page="attention"),
    "feed_forward": event(page="feed_forward"),
}


def _vector(x: float, y: float, vector: Tensor, edge: str = "residual") -> Markup:
    first = vector[:NUMBERS_SHOWN]
    name, colours = (
        f"vector-{x:.0f}-{y:.0f}",
        shapes.pixels(first[None], charts.colour_limit(first)),
    )
    drawn = pattern(name, x - 32, y - 11, 64, 22, colours) + window(name, x - 32, y, 64, 22, edge)
    return drawn + text(x, y + 23, figure(float(length(vector))), 15, bold=True)


def _part(
    x: float, y: float, width: float, name: str, colour: str, opens: Event, off: bool
) -> Markup:
    dashes = {"stroke_dasharray": "4 4"} if off else {}
    return (
        box(x - width / 2, y - 18, width, 36, "page", colour, 8, stroke_width=2, **dashes)
        + text(
            x,
            y,
            name,
            16,
            colour=colour,
            bold=True,
            text_decoration="line-through" if off else None,
        )
        + target(x - width / 2, y - 18, width, 36, opens, f"Open {name}")
    )


def _row(
    points: dict[str, Tensor],
    sublayers: Sequence[str],
    norm_first: bool,
    off: set[str],
    top: float,
    chosen: str | None,
) -> Iterator[Markup]:
    lane, branch = top + 56, top + 132
    for at, name in enumerate(sublayers):
        x = 40 + at * SPAN
        fork, join = x + 50, x + (395 if norm_first else 280)
        skip = {"stroke_dasharray": "3 7", "stroke_opacity": 0.4} if "residual" in off else {}
        yield path(f"M{x} {lane}H{fork}M{join} {lane}H{x + SPAN}", "residual", 5)
        yield path(f"M{fork} {lane}H{join}", "residual", 5, **skip)
        yield text(
            (fork + join) / 2,
            lane - 15,
            "residual connection" + " (off)" * bool(skip),
            14,
            colour="muted",
        )
        yield path(
            f"M{fork} {lane}V{branch - 12}q0 12 12 12H{join - 12}q12 0 12 -12V{lane + 16}m-5 8l5 "
            "-8l5 8",
            name,  # each part has a colour of its name
            2.5,
        )
        yield _part(join - 154, branch, 126, SUBLAYERS[name], name, OPENS[name], name in off)
        yield _vector(join - 50, branch, points[f"{name}.output"], name)
        yield _part(
            *((fork + 56, branch) if norm_first else (join + 78, lane)),
            72,
            "Norm",
            "ink",
            event({"sublayer": name}, page="layer_norm"),
            "norm" in off,
        )
        yield box(
            join - 15,
            lane - 15,
            30,
            30,
            "tint" if name == chosen else "page",
            "ink",
            15,
            stroke_width=2,
        )
        yield text(join, lane - 1, "+", 24, bold=True)
        if chosen:
            yield target(
                join - 17,
                lane - 17,
                34,
                34,
                event({"sublayer": name}),
                f"Show the sum after {SUBLAYERS[name]}",
            )
    vectors = [
        points[f"{sublayers[0]}.stream_in"],
        *(points[f"{name}.stream_out"] for name in sublayers),
    ]
    yield from (_vector(40 + at * SPAN, lane, vector) for at, vector in enumerate(vectors))


def wiring(
    own: dict[str, Tensor],
    other: dict[str, Tensor],
    sublayers: Sequence[str],
    norm_first: bool,
    off: set[str],
    chosen: str,
) -> Drawing:
    titles = {
        True: "Pre-norm: normalise, compute, add",
        False: "Post-norm: compute, add, normalise",
    }
    width = 80 + SPAN * len(sublayers)
    drawn = [
        box(0, 0, width, ROW - 14, "panel", rx=12, fill_opacity=0.6),
        text(10, 16, f"{titles[norm_first]} (this model)", 17, "start", bold=True),
        *_row(own, sublayers, norm_first, off, 4, chosen),
        text(
            10,
            ROW + 12,
            f"{titles[not norm_first]} (the same weights rewired, which they were not trained for)",
            15,
            "start",
            "muted",
        ),
        tag("g", *_row(other, sublayers, not norm_first, off, ROW, None)),
    ]

    def numbers() -> Table:
        rows: Table = [("wiring", "point", "dimension", "value")]
        for wired, points in (("this model", own), ("rewired", other)):
            rows += [
                (wired, name, *pair) for name, x in points.items() for pair in enumerate(x.tolist())
            ]
        return rows

    caption = (
        f"Strips: a vector's first {NUMBERS_SHOWN} numbers, above its length. Lengths don't simply "
        "add, as vectors point different ways, and a norm's γ can stretch them. Click a +."
    )
    return Drawing("The wiring of one block", width, 2 * ROW - 24, drawn, numbers, caption, 420)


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
        charts.curve(found["stream"], "@ink", "the stream entering the block", x=data[0]["x"])
    )
    layout = {"xaxis": charts.numbered_axis("layer"), "yaxis": axis("vector length")}
    return Plot("What each sublayer adds to the stream", data, layout, 320)


def lens(
    found: Lens, guesses: Sequence[Sequence[str]], labels: Sequence[str], masked: bool
) -> Plot:
    depths = ["embedding", *(f"layer {layer}" for layer in range(len(guesses) - 1))]
    trace = charts.cells(
        found.chances,
        "@main_fill",
        1.0,
        text=[[plain(shortened(g, 11)) for g in row] for row in guesses],
        texttemplate="%{text}",
        textfont={"color": "@ink", "size": 13},
        hovertemplate="%{x}, %{y}: %{text} %{z:.1%}<extra></extra>",
    )
    trace["colorbar"]["tickformat"] = ".0%"
    across = label_axis(
        labels,
        "best guess for this token" if masked else "best guess for the token after this one",
        side="top",
    )
    return charts.grid(
        "The best guess at each depth",
        trace,
        across,
        label_axis(depths) | {"dtick": 1},
        height=max(260, 70 + 22 * len(depths)),
        narrow=charts.SCROLLING if len(labels) > 4 else {},
    )
