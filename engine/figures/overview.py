"""The whole model from left to right, with one lane for each token."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch.nn.functional as F
from markupsafe import Markup
from torch import Tensor

from ..analysis.flow import Flow
from . import shapes
from .base import Drawing, Table, shortened
from .charts import colour_limit, typical_limit
from .markup import Event, counted, event, percent, tag
from .shapes import box, path, pattern, ribbon, target, text, window

WIDTH, TOP, LANES_HEIGHT = 1320, 62, 310
NUMBERS_SHOWN, NEURON_CELLS, FAINTEST = 24, 48, 0.02
TOKENS, EMBEDDING, BEFORE, QKV, MIXED, NEURONS, STREAM, AFTER, FINAL, GUESSES = (
    (0, 104), (118, 196), (204, 270), (290, 350), (540, 602),
    (700, 820), (834, 896), (916, 1000), (1010, 1074), (1130, 1320),
)  # fmt: skip
CROSSING = 650  # where cross-attention joins a decoder's lane
STRIPS = {  # where each vector is drawn, and the colour of its edge
    "embedding": (EMBEDDING, "line"),
    "queries": (QKV, "query"),
    "keys": (QKV, "key"),
    "values": (QKV, "value"),
    "attention": (MIXED, "attention"),
    "neurons": (NEURONS, "feed_forward"),
    "stream": (STREAM, "line"),
    "final": (FINAL, "line"),
}
CLICKS = (
    (TOKENS, "", "Follow this token"),
    (EMBEDDING, "embeddings", "Open Embeddings"),
    ((QKV[0], MIXED[1]), "attention", "Open Attention"),
    (NEURONS, "feed_forward", "Open Feed-forward"),
    ((STREAM[0], FINAL[1]), "block", "Open Block"),
)


@dataclass(frozen=True)
class Lanes:
    """One stack, and where it is drawn."""

    flow: Flow
    labels: Sequence[str]
    layer: int
    top: float
    gap: float
    stack: str | None = None  # "encoder" or "decoder", if the model has both

    def y(self, token: int) -> float:
        return self.top + (token - self.flow.lanes.start + 0.5) * self.gap

    @property
    def bottom(self) -> float:
        return self.top + len(self.flow.lanes) * self.gap

    def lane(self, token: int) -> str:
        return f"{self.stack or ''}{token}"


def _first_numbers(rows: Tensor) -> Tensor:
    return shapes.pixels(rows[:, :NUMBERS_SHOWN], colour_limit(rows[:, :NUMBERS_SHOWN]))


def _neurons(rows: Tensor) -> Tensor:
    peaks = F.adaptive_max_pool1d(rows.abs()[None], min(NEURON_CELLS, rows.size(1)))[0]
    return shapes.pixels(peaks, typical_limit(peaks), shapes.NEURON)


def _layer_dots(span: tuple[int, int], y: float, changes: Tensor) -> Markup:
    step = (span[1] - span[0]) / max(len(changes), 1)
    marks = "".join(
        f"M{span[0] + (at + 0.5) * step:.1f} {y - size * 9 - 1:.1f}v{size * 18 + 2:.1f}"
        for at, size in enumerate(changes.clamp(max=1).tolist())
    )
    return path(marks, "residual", min(5.0, step * 0.6))


def _ribbons(
    lanes: Lanes, keys: Lanes, query: int, weights: Tensor, x0: int, x1: int, faint: bool
) -> Iterator[Markup]:
    shown, thickest = keys.flow.lanes, min(20.0, lanes.gap * 0.6)
    sources = [(keys.y(key), float(weights[key])) for key in shown]
    sources.append((keys.top - 8, float(weights[: shown.start].sum())))  # tokens not drawn
    sources.append((keys.bottom + 8, float(weights[shown.stop :].sum())))
    drawn = (
        ribbon(
            x0,
            y,
            x1,
            lanes.y(query),
            "attention",
            max(0.7, weight * thickest),
            stroke_opacity=0.25 + 0.55 * weight,
        )
        for y, weight in sources
        if weight >= FAINTEST
    )
    yield tag(
        "g",
        *drawn,
        data_lane=lanes.lane(query),
        data_column=3,
        class_="gf-faint" if faint else None,
    )


def _patterns(lanes: Lanes) -> Iterator[Markup]:
    for name, rows in lanes.flow.vectors.items():
        (left, right), _ = STRIPS[name]
        colours = _neurons(rows) if name == "neurons" else _first_numbers(rows)
        area = left, lanes.top, right - left, lanes.bottom - lanes.top
        yield pattern(f"{lanes.stack or ''}{name}", *area, colours)


def _lane(lanes: Lanes, token: int, picked: bool) -> Markup:
    y, changes = lanes.y(token), lanes.flow.changes[:, token - lanes.flow.lanes.start]
    thick, part = min(24.0, lanes.gap - 6), min(8.0, (lanes.gap - 4) / 3)

    def strip(name: str, dy: float = 0, height: float = thick) -> Markup:
        (left, right), edge = STRIPS[name]
        return window(f"{lanes.stack or ''}{name}", left, y + dy, right - left, height, edge)

    look, label = ("tint", "main") if picked else ("panel", "line"), lanes.labels[token]
    columns = [
        box(2, y - thick / 2, TOKENS[1] - 2, thick, *look)
        + text(TOKENS[1] / 2 + 1, y, shortened(label, 11), min(17.0, thick - 1), bold=picked),
        strip("embedding") + _layer_dots(BEFORE, y, changes[: lanes.layer]),
        strip("queries", -part, part - 1.5)
        + strip("keys", 0, part - 1.5)
        + strip("values", part, part - 1.5),
        strip("attention"),
        strip("neurons") + strip("stream"),
        _layer_dots(AFTER, y, changes[lanes.layer + 1 :]) + strip("final"),
    ]
    here, clicks = {"token": token, "layer": lanes.layer, "stack": lanes.stack}, []
    own_attention = {"kind": "self"} if lanes.stack == "decoder" else {}
    for (x0, x1), page, title in CLICKS:
        does = (
            event(here | (own_attention if page == "attention" else {}), page=page)
            if page
            else event(here)
        )
        clicks.append(target(x0, y - lanes.gap / 2, x1 - x0, lanes.gap, does, title, False))
    groups = (tag("g", drawn, data_column=number) for number, drawn in enumerate(columns))
    return tag("g", *groups, *clicks, data_lane=lanes.lane(token))


def _stack(lanes: Lanes, chosen: int | None, source: Lanes | None = None) -> Iterator[Markup]:
    flow = lanes.flow
    yield from _patterns(lanes)
    for row, token in enumerate(flow.lanes):
        y, faint = lanes.y(token), token != chosen
        yield path(f"M{TOKENS[1]} {y:.1f}H{FINAL[0]}", "line", 2, data_lane=lanes.lane(token))
        yield from _ribbons(lanes, lanes, token, flow.attention[row], QKV[1], MIXED[0], faint)
        if source and flow.cross_attention is not None:
            weights = flow.cross_attention[row]
            yield from _ribbons(lanes, source, token, weights, FINAL[0], CROSSING, faint)
            yield box(CROSSING - 5, y - 5, 10, 10, "cross_attention", rx=5)
    yield from (_lane(lanes, token, token == chosen) for token in flow.lanes)
    for hidden, y in (
        (flow.lanes.start, lanes.top - 8),
        (len(lanes.labels) - flow.lanes.stop, lanes.bottom + 8),
    ):
        if hidden:
            yield text(TOKENS[1] / 2, y, f"{hidden} more", 13, colour="muted")
            yield path(f"M{TOKENS[1]} {y:.1f}H{QKV[1]}", "line", 2, stroke_dasharray="3 4")


def _headings(lanes: Lanes, bottom: float, masked: bool) -> Iterator[Markup]:
    def doing(part: str, usually: str) -> str:
        return "switched off" if part in lanes.flow.off else usually

    layer, n_layers = lanes.layer, len(lanes.flow.changes)
    embedded = "plus position" if lanes.flow.adds_positions else "a vector each"
    yield box(
        QKV[0] - 12, 2, STREAM[1] - QKV[0] + 24, bottom + 12, "panel", rx=12, fill_opacity=0.6
    )
    later = n_layers - layer - 1
    columns = [
        (TOKENS, "Tokens", "", "ink", "tokenizer"),
        (EMBEDDING, "Embedding", embedded, "ink", "embeddings"),
        (BEFORE, "", counted(layer, "block") if layer else "", "ink", "block"),
        (
            (QKV[1], MIXED[1] - 30),
            f"Attention, layer {layer}",
            doing("attention", "tokens read from each other"),
            "attention",
            "attention",
        ),
        (
            NEURONS,
            "Feed-forward",
            doing("feed_forward", "each token alone"),
            "feed_forward",
            "feed_forward",
        ),
        (STREAM, "Result", "", "ink", "block"),
        (AFTER, "", counted(later, "more block") if later else "", "ink", "block"),
        (FINAL, "Final", "vector", "ink", "block"),
        (GUESSES, "Token here" if masked else "Next token", "probability", "main", "next_token"),
    ]
    for (x0, x1), title, under, colour, page in columns:
        yield text((x0 + x1) / 2, 18, title, 17, colour=colour, bold=True)
        yield text((x0 + x1) / 2, 37, under, 13, colour="muted")
        if title:
            yield target(x0 - 6, 5, x1 - x0 + 12, 42, event(page=page), f"Open {title}")
    for at, name in enumerate(("query", "key", "value")):
        yield text(QKV[0] + 12 + 18 * at, 37, name[0].upper(), 15, colour=name, bold=True)


def _guesses(guesses: Sequence[tuple[str, float, Event]], y_from: float, middle: float) -> Markup:
    x, drawn = GUESSES[0], []
    for rank, (label, probability, does) in enumerate(guesses):
        y = middle + (rank - (len(guesses) - 1) / 2) * 34
        drawn += [
            ribbon(FINAL[1], y_from, x, y, "main", max(0.8, probability * 20), stroke_opacity=0.45),
            box(x, y - 13, 186, 26, "panel"),
            box(x, y - 13, max(2.0, probability * 186), 26, "main", fill_opacity=0.35),
            text(x + 7, y, shortened(label, 13), 17, "start", bold=rank == 0),
            text(x + 181, y, percent(probability), 15, "end"),
            target(x, y - 13, 186, 26, does, f"Add {label}"),
        ]
    return tag("g", *drawn, data_column=6)


def _numbers(stacks: Sequence[Lanes], guesses: Sequence[tuple[str, float, Event]]) -> Table:
    rows: Table = [("stack", "token", "quantity", "index", "value")]
    for lanes in stacks:
        flow = lanes.flow
        tables = flow.vectors | {
            "attention weight": flow.attention,
            "change by layer": flow.changes.T,
        }
        tables |= (
            {} if flow.cross_attention is None else {"cross-attention weight": flow.cross_attention}
        )
        for name, values in tables.items():
            for token, vector in zip(flow.lanes, values.tolist(), strict=True):
                rows += [
                    (lanes.stack, lanes.labels[token], name, *pair) for pair in enumerate(vector)
                ]
    return rows + [
        ("", label, "probability", rank, p) for rank, (label, p, _) in enumerate(guesses)
    ]


def whole_model(
    main: tuple[Flow, Sequence[str], int],
    encoder: tuple[Flow, Sequence[str], int] | None,
    chosen: int,
    predicts_at: int,
    guesses: Sequence[tuple[str, float, Event]],
    masked: bool,
    turning: bool,
) -> Drawing:
    """Each stack is its flow, its tokens' labels and the layer that is opened."""
    count = len(main[0].lanes) + (len(encoder[0].lanes) + 1.4 if encoder else 0)
    gap = min(46.0, max(LANES_HEIGHT / count, 21.0))
    top = TOP + max(0.0, (LANES_HEIGHT - gap * count) / 2)
    source = Lanes(*encoder, top, gap, "encoder") if encoder else None
    lanes = Lanes(
        *main, source.bottom + 1.4 * gap if source else top, gap, "decoder" if source else None
    )
    bottom = max(lanes.bottom, TOP + LANES_HEIGHT)
    drawn = list(_headings(lanes, bottom, masked))
    if source:
        between = source.bottom + 0.7 * gap
        drawn += [
            *_stack(source, None),
            text(
                QKV[0],
                between,
                "↑ Encoder: reads the whole source.   ↓ Decoder: writes.",
                13,
                "start",
                "muted",
            ),
        ]
        label = "● Cross-attention reads the encoder's final vectors."
        drawn.append(text(CROSSING - 5, lanes.bottom + 10, label, 13, "start", "cross_attention"))
    drawn += _stack(lanes, chosen, source)
    y_from = lanes.y(predicts_at) if predicts_at in lanes.flow.lanes else lanes.bottom + 8
    drawn.append(_guesses(guesses, y_from, TOP + (bottom - TOP) / 2))
    if not masked:
        loop = f"M{GUESSES[0] + 93} {bottom - 16:.0f}v32q0 12 -12 12H64q-12 0 -12 -12"
        runner = box(-45, -12, 90, 24, "tint", "main") + text(
            0, 0, shortened(lanes.labels[-1], 10), 16
        )
        drawn += [
            path(loop, "main", 1.5, stroke_dasharray="5 5"),
            text(
                WIDTH / 2,
                bottom + 39,
                "the chosen token joins the text, and everything runs again",
                13,
                colour="muted",
            ),
            tag(
                "g",
                runner,
                class_="gf-runner",
                style=f"offset-path:path('{loop}')",
                aria_hidden="true",
            ),
        ]
    caption = (
        f"Strips: a vector's first {NUMBERS_SHOWN} numbers (red above zero, blue below). Teal: "
        "active neurons. Ribbons: attention, averaged over heads. Ticks: how much each other block "
        "changes a token."
    )
    alt = f"The model from tokens to prediction. Its best guess is {guesses[0][0]}."
    stacks = [source, lanes] if source else [lanes]
    style = "gf-wide gf-turn" if turning else "gf-wide"
    return Drawing(
        alt, WIDTH, bottom + 48, drawn, lambda: _numbers(stacks, guesses), caption, 620, style
    )
