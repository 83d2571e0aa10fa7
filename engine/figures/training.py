"""Pictures of a training run."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..training.datasets import Dataset
from ..training.run import Run
from . import charts
from .base import Plot, Slider, Spec, axis, label_axis, plain, point_labels, shortened


def losses(runs: Sequence[Run], data: Dataset, steps: int, height: int = 340) -> Plot:
    first, earlier = (runs[0].first_step, runs[0].trainer.earlier_steps) if runs else (0, 0)
    span, traces = [first, earlier + steps], []
    for run, colour in zip(runs, charts.SERIES, strict=False):
        reports, (x, y) = run.reports[:], run.smoothed_losses()
        alone = len(runs) == 1
        traces.append(
            charts.curve(
                y,
                colour,
                "on the text it studies",
                x=x,
                mode="lines",
                opacity=0.55,
                showlegend=alone,
            )
        )
        held_out = [report.score.loss for report in reports]
        name = "on unseen (held-out) text" if alone else f"{run.name}, on unseen text"
        traces.append(
            charts.curve(
                torch.tensor(held_out), colour, name, x=[report.step for report in reports]
            )
        )
    for level, name, dash in (
        (data.uniform_loss, "blind guessing", "dot"),
        (data.bigram_loss, "just counting which token follows which", "dash"),
    ):
        traces.append(charts.curve([level, level], "@muted", name, dash, x=span))
    layout = {
        "xaxis": axis("steps of training", range=span),
        "yaxis": axis("how wrong it is (loss)", range=[0, data.uniform_loss * 1.25]),
    }
    return Plot("Loss by step, against two baselines", traces, layout, height)


def by_report(alt: str, run: Run, series: dict[str, list[float]], down: Spec) -> Plot:
    steps = [report.step for report in run.reports[1 : len(next(iter(series.values()), [])) + 1]]
    tensors = {name: torch.tensor(values) for name, values in series.items()}
    return charts.curves(
        alt, tensors, axis("steps of training"), down, steps, height=240, fills=False
    )


def forming(
    steps: Sequence[int],
    attention: Sequence[Tensor],
    labels: tuple[Sequence[str], Sequence[str]],
    maps: Sequence[Tensor],
    words: Sequence[str],
    captions: Sequence[str],
    chosen: int,
) -> Plot:
    """Attention and embeddings at one snapshot, with a slider if there are several."""

    def frame(at: int) -> Spec:
        return {
            "data": [{"z": attention[at]}, {"x": maps[at][:, 0], "y": maps[at][:, 1]}],
            "caption": captions[at],
        }

    heat = charts.cells(attention[chosen], "@attention", 1.0, showscale=False, name="attention")
    heat |= {"xgap": 0, "ygap": 0}  # quicker to drag through
    points = {
        "type": "scatter",
        "mode": "markers",
        "marker": {"color": "@main", "size": 5},
        "xaxis": "x2",
        "yaxis": "y2",
        "hoverinfo": "text",
    }
    points |= {"text": [plain(shortened(word, 10)) for word in words], **frame(chosen)["data"][1]}
    titles = "Where a head looks", "A map of the tokens"
    on_phone: Spec = dict(charts.ONE_ABOVE_THE_OTHER)
    headings = [charts.heading(title, 0, y) for title, y in zip(titles, (1, 0.42), strict=True)]
    on_phone["layout"] = on_phone["layout"] | {"annotations": headings}
    reach = 1.15 * float(maps[-1].abs().max()) or 1.0
    blank = {"showticklabels": False, "showgrid": False, "range": [-reach, reach]}
    layout = {
        "xaxis": label_axis(labels[1], "…looks at this one", domain=[0, 0.42]),
        "yaxis": label_axis(labels[0], "this token…", autorange="reversed"),
        "xaxis2": {"domain": [0.5, 1], "anchor": "y2", **blank},
        "yaxis2": {"anchor": "x2", **blank},
        "annotations": [charts.heading(titles[0], 0, 1), charts.heading(titles[1], 0.5, 1)],
        "showlegend": False,
    }
    sliders = (
        [Slider("Step", "snapshot", steps, steps[chosen], [frame(at) for at in range(len(steps))])]
        if len(steps) > 1
        else []
    )
    return Plot(
        "Attention and embeddings during training",
        [heat, points],
        layout,
        340,
        captions[chosen],
        sliders,
        narrow=on_phone,
        labels=point_labels(1, words, "@main"),
        label_reach=1,
    )


def gradient(values: Tensor, name: str, chosen: tuple[int, int]) -> Plot:
    trace = charts.cells(values, limit=float(values.abs().max()), meta={"x": "column", "y": "row"})
    caption = f"A corner of the {name}. Red weights should go down, and blue ones up. Click one."
    return charts.grid(
        caption,
        trace,
        charts.numbered_axis("dimension"),
        charts.numbered_axis("row (one token each)"),
        chosen,
        height=280,
        caption=caption,
    )
