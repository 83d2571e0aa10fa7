"""The two kinds of figure. Plots are Plotly's own JSON, as plain dicts: `go.Figure` is slow.

Colours are names such as "@query", which the browser looks up in the current theme.
"""

import html
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup
from torch import Tensor

from . import saved
from .markup import tag

Spec = dict[str, Any]
Table = saved.Table
MOST_LEVEL_LABELS = 16
CLEAR = "rgba(0,0,0,0)"
_AXIS = {
    "automargin": True,
    "gridcolor": "@grid",
    "zerolinecolor": "@line",
    "title": {"standoff": 6},
    "exponentformat": "power",
    "minexponent": 5,
    "minorloglabels": "complete",
    "separatethousands": True,
    "ticklabelstandoff": 3,
    "ticklabeloverflow": "allow",  # hiding would measure every label on every redraw
    "autotickangles": [0, 45, 90],
}
_LAYOUT = {
    "paper_bgcolor": CLEAR,
    "plot_bgcolor": CLEAR,
    "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    "hoverlabel": {"bgcolor": "@panel", "bordercolor": "@line", "font": {"color": "@ink"}},
    "hovermode": "closest",
    "template": {"layout": {"xaxis": _AXIS, "yaxis": _AXIS}},
}


def plain(text: str) -> str:
    """Plotly reads tags, entities, templates and formulas in text. This makes it show the text."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def shortened(label: str, most: int = 20) -> str:
    return label if len(label) <= most else f"{label[: most - 1]}…"


def places(count: int) -> list[str]:
    return [str(place) for place in range(count)]


def axis(title: str = "", **options: Any) -> Spec:
    return {"title": {"text": title}, **options}


def label_axis(labels: Sequence[str], title: str = "", **options: Any) -> Spec:
    """An axis of `places`, shown as labels: repeats stay apart, and "2024" stays a word."""
    aliases = {str(at): plain(shortened(label)) for at, label in enumerate(labels)}
    every = {"dtick": 1} if len(labels) <= 20 else {}
    return axis(title, type="category", labelalias=aliases, showgrid=False, **every, **options)


def point_labels(trace: int, labels: Sequence[str], colour: str) -> list[Spec]:
    """Names for a trace's points, which the browser places so that none overlaps another."""
    return [
        {"trace": trace, "point": at, "text": shortened(label), "colour": colour}
        for at, label in enumerate(labels)
    ]


@dataclass
class Slider:
    """Frames that Python computed ahead, so that dragging needs no trip to the server."""

    label: str
    name: str  # in the URL
    values: Sequence[float]
    current: float
    frames: Sequence[Spec]  # "data": changes to each trace, and optionally "layout" and "caption"
    step: float | None = None  # if the values are evenly spaced
    by_clicker: bool = False  # in a saved talk, it is stepped through before the next scene

    def spec(self) -> Spec:
        nearest = min(range(len(self.values)), key=lambda at: abs(self.values[at] - self.current))
        texts = [f"{value:,.10g}" for value in self.values]
        return {**vars(self), "index": nearest, "texts": texts, "text": f"{self.current:,.10g}"}


@dataclass(repr=False)
class Plot(saved.Figure):
    alt: str
    data: list[Spec]
    layout: Spec
    height: int = 340
    caption: str = ""
    sliders: list[Slider] = field(default_factory=list)
    fills: bool = True  # the screen, in presenter mode
    narrow: Spec = field(default_factory=dict)  # for a phone: a frame, and optionally a "height"
    labels: list[Spec] = field(default_factory=list)  # from `point_labels`, the most wanted first
    label_reach: int = 8  # how many steps from its point a label may move to find room
    exported: list[Spec] | None = None  # traces for the CSV, where `data` is shifted or partial

    def full_layout(self) -> Spec:
        # Zoom and camera survive new numbers, but not a change of what the axes list.
        axes = [
            (k, v.get("type"), len(v.get("labelalias", ())))
            for k, v in self.layout.items()
            if "axis" in k
        ]
        named = sum(trace.get("showlegend", "name" in trace) for trace in self.data)
        layout = {**_LAYOUT, "uirevision": repr(axes), "showlegend": named > 1, **self.layout}
        if len(layout.get("xaxis", {}).get("labelalias", ())) > MOST_LEVEL_LABELS:
            layout["xaxis"] = {"tickangle": 90} | layout["xaxis"]  # else Plotly tries each angle
        if layout["margin"].get("autoexpand") is False:  # measuring labels costs a second layout
            fixed = _AXIS | {"automargin": False}
            layout["template"] = {"layout": {"xaxis": fixed, "yaxis": fixed}}
        return layout

    def spec(self) -> Spec:
        sliders = [slider.spec() for slider in self.sliders]
        changed = {"layout": self.full_layout(), "sliders": sliders, "exported": None}
        return {**vars(self), "kind": "plot", **changed}

    def table(self) -> Table:
        """Every drawn number, one to a row."""
        rows = [row for trace in self.exported or self.data for row in self._rows(trace)]
        return [("series", "x", "x label", "y", "y label", "z"), *rows]

    def _rows(self, trace: Spec) -> Iterator[Sequence[object]]:
        def listed(key: str) -> list[Any]:
            values = trace.get(key, [])
            return values.tolist() if isinstance(values, Tensor) else list(values)

        def labelled(letter: str, value: object) -> tuple[object, str]:
            name = letter + "axis" + trace.get(f"{letter}axis", letter)[1:]
            aliases = self.layout.get(name, {}).get("labelalias", {})
            return value, html.unescape(aliases.get(value, ""))

        name, x, y, z = html.unescape(trace.get("name", "")), listed("x"), listed("y"), listed("z")
        if trace["type"] == "heatmap":
            for row, values in zip(y or range(len(z)), z, strict=True):
                for column, value in zip(x or range(len(values)), values, strict=True):
                    yield name, *labelled("x", column), *labelled("y", row), value
            return
        texts = listed("text") if trace["type"] != "bar" and "orientation" not in trace else []
        for at, value in enumerate(y):
            point = ": ".join(filter(None, [name, html.unescape(texts[at]) if texts else ""]))
            yield (
                point,
                *labelled("x", x[at] if x else at),
                *labelled("y", value),
                z[at] if z else "",
            )


@dataclass(repr=False)
class Drawing(saved.Figure):
    alt: str
    width: float
    height: float
    shapes: list[Markup]
    numbers: Callable[[], Table]  # made only for an export: it can be far larger than the picture
    caption: str = ""
    tallest: int = 470  # pixels on screen
    fills: bool = True
    mark: Markup | None = None  # lies on top, and moves without the rest being drawn again
    narrow: "Drawing | None" = None  # for a phone, running downwards

    def spec(self) -> Spec:
        svg = tag(
            "svg",
            *self.shapes,
            tag("g"),
            viewBox=f"0 0 {self.width:.0f} {self.height:.0f}",
            role="group",
            aria_label=self.alt,
        )
        shown = {"caption": self.caption, "height": self.tallest, "fills": self.fills}
        if self.narrow:
            shown["narrow"] = self.narrow.spec()
        return {"kind": "drawing", "svg": svg, "mark": self.mark, "sliders": [], **shown}

    def table(self) -> Table:
        return self.numbers()
