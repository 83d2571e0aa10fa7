"""Measured times, and the bill."""

from collections.abc import Callable, Sequence

from ...analysis.inference.bill import Bill, bill
from ...analysis.inference.caching import Timing
from ...model import Config
from .. import charts
from ..base import Plot, Slider, Spec, axis, label_axis
from ..markup import short_count
from .amounts import duration, in_bytes
from .cache import WAYS

CONTEXTS = [2**power for power in range(4, 18)]
PANELS: dict[str, tuple[str, str, Callable[[int], str]]] = {
    "Operations for one token": ("weight_operations", "text_operations", short_count),
    "Memory while it runs": ("weight_bytes", "cache_bytes", in_bytes),
}
SAID = "Worked out, and not measured. All conversations share the weights; each has its own text."
PARTS = {"for the weights": "@main", "for the text so far": "@second"}


def by_length(timings: Sequence[Timing]) -> Plot:
    data = []
    for (way, name), colour in zip(WAYS.items(), ("@second", "@main"), strict=True):
        seconds = [getattr(each, way) for each in timings]
        texts = [*map(duration, seconds)]
        data.append(charts.bar([1000 * each for each in seconds], colour, name, text=texts))
    across = label_axis([str(each.length) for each in timings], "tokens in the text so far")
    top = 1300 * max(max(each.afresh, each.cached) for each in timings)
    layout = {"xaxis": across, "yaxis": axis("time for one more token (ms)", range=[0, top])}
    upright: Spec = {"data": [{"textangle": -90}] * len(data)}
    return Plot("Measured time for one more token", data, layout, 300, narrow=upright)


def drafting(alone: float, checking: float, drafting: float) -> Plot:
    totals = [duration(alone), duration(checking + drafting)]
    data = [
        charts.sideways([1000 * alone, 1000 * checking], "@second", "the large model's passes"),
        charts.sideways([0, 1000 * drafting], "@main", "guessing", text=totals),
    ]
    across = axis("measured time (ms)", range=[0, 1300 * max(alone, checking + drafting)])
    labels = ["Alone", "Guessing ahead"]
    plot = charts.ranking("Time with and without guessing ahead", labels, data, across, height=170)
    plot.layout |= {"barmode": "stack", "legend": _LEGEND}
    return plot


_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"}


def _bars(bills: Sequence[Bill], tokens: int) -> list[Spec]:
    data: list[Spec] = []
    for fixed, growing, in_words in PANELS.values():
        parts = [[getattr(each, name) for each in bills] for name in (fixed, growing)]
        texts = [
            in_words(first + second) + ("*" if each.tokens < tokens else "")
            for each, first, second in zip(bills, *parts, strict=True)
        ]
        data += [{"x": parts[0]}, {"x": parts[1], "text": texts}]
    return data


def bills(models: Sequence[tuple[str, Config]], tokens: int, bits: int, source: int) -> Plot:
    """The first of the `models` is the one that has a `source`."""

    def at(length: int) -> list[Bill]:
        return [bill(it, length, bits, 0 if n else source) for n, (_, it) in enumerate(models)]

    def frame(length: int) -> Spec:
        full = " * marks a model that can't hold so many tokens, shown at its limit."
        is_full = any(config.context < length for _, config in models)
        return {"data": _bars(at(length), length), "caption": SAID + (full if is_full else "")}

    now, longest, down = frame(tokens), at(CONTEXTS[-1]), [title for title, _ in models]
    layout: Spec = {"yaxis": label_axis(down, autorange="reversed"), "barmode": "stack"}
    layout |= {"annotations": [], "legend": _LEGEND | {"y": 0, "yanchor": "top"}}
    data: list[Spec] = []
    for panel, (title, (fixed, growing, _)) in enumerate(PANELS.items()):
        number = "2" if panel else ""
        widest = max(getattr(each, fixed) + getattr(each, growing) for each in longest)
        span: Spec = {"domain": [0.52 * panel, 0.52 * panel + 0.48], "range": [0, 1.5 * widest]}
        layout[f"xaxis{number}"] = axis(**span, showticklabels=False, showgrid=False)
        layout["annotations"].append(charts.heading(title, 0.52 * panel, 1))
        for name, colour in PARTS.items():
            bars = now["data"][len(data)]
            more = {"xaxis": f"x{number}", "showlegend": not panel, **bars}
            data.append(charts.sideways(bars["x"], colour, name, **more))
    phone = charts.downwards([*PANELS], layout["yaxis"], 240)
    phone["data"] = [each for each in phone["data"] for _ in PARTS]
    for note in phone["layout"]["annotations"]:
        note["xshift"] = -100
    frames = [*map(frame, CONTEXTS)]
    slider = Slider("Tokens so far", "context", CONTEXTS, tokens, frames)
    alt = "What one token costs, worked out for each model"
    return Plot(alt, data, layout, 290, now["caption"], [slider], narrow=phone)
