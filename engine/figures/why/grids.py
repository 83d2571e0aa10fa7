"""Tables of parts and of places as coloured grids, and the lead as a running sum."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...analysis.head_ranking import strongest
from ...analysis.why import patching
from ...analysis.why.parts import Shares
from .. import charts
from ..base import Plot, Spec, axis, label_axis, plain
from ..markup import counted
from .subject import Subject, share, signed

MOST_ROWS = 20
MOST_WRITTEN = 16  # columns that have room for numbers
WORTH_WRITING = 0.1  # of the full colour
NAMED_PARTS = 5


@dataclass(frozen=True)
class Grid:
    """A page draws it as a plot, and a notebook as a still."""

    values: Tensor  # NaN leaves a cell empty
    rows: list[str]
    columns: list[str]
    down: str
    across: str
    limit: float
    tips: list[list[str]]
    are_shares: bool = False


def _tips(values: Tensor, tip: Callable[[int, int, float], str]) -> list[list[str]]:
    return [
        ["" if math.isnan(value) else tip(row, column, value) for column, value in enumerate(each)]
        for row, each in enumerate(values.tolist())
    ]


def _largest(values: Tensor) -> float:
    return float(values.nan_to_num(0).abs().max()) or 1.0


def _head_axis(subject: Subject) -> str:
    return "head (c: cross-attention)" if subject.trace.encoder else "head"


def _block_axis(subject: Subject) -> str:
    return "block (e: encoder, d: decoder)" if subject.trace.encoder else "block"


def of_parts(subject: Subject, found: Shares) -> Grid:
    table = found.table
    tips = _tips(table, lambda layer, column, it: f"{subject.part(layer, column)}: {signed(it)}")
    rows, across = [*map(str, range(len(table)))], f"{_head_axis(subject)}, FF: feed-forward"
    return Grid(table, rows, subject.short_columns, "block", across, _largest(table), tips)


def of_patches(
    subject: Subject, other: Subject, found: patching.Restored, most_rows: int = MOST_ROWS
) -> Grid:
    """`other` is the changed prompt. Tokens run downwards, as their lanes do in the story."""
    values = found.values.masked_fill(~patching.existing(subject.trace, found.site), torch.nan)
    blocks, limit = subject.short_blocks, 1.0 if found.site == "stream" else _largest(values)
    if found.site == "heads":
        name = subject.columns
        tips = _tips(values, lambda row, n, it: f"{subject.block(row)}, {name[n]}: {share(it)}")
        axes = _block_axis(subject), _head_axis(subject)
        return Grid(values, blocks, subject.short_columns[:-1], *axes, limit, tips, True)
    changed = patching.changed_lanes(subject.trace, other.trace, subject.question.position)
    lanes, when = values.T[: len(subject.labels)], [*map(subject.block, range(len(blocks)))]
    if found.site == "stream":  # the scores are read from one vector, so it ends with everything
        ending = (torch.arange(len(lanes)) == subject.end).float()
        ending[: subject.n_source] = torch.nan
        lanes = torch.cat([lanes, ending[:, None]], dim=1)
        blocks, when = [*blocks, "end"], [*when, "after the last block"]
    slots = subject.slots(lanes.nan_to_num(0).abs().amax(dim=1), most_rows, changed)
    rows, shown = [], []
    for slot in slots:
        is_changed = len(slot) == 1 and slot.start in changed
        new = f" → {other.labels[slot.start]}" if is_changed else ""
        rows.append(subject.slot_label(slot) + new)
        stretch = lanes[slot.start : slot.stop]
        shown.append(stretch.gather(0, stretch.abs().nan_to_num(-1).argmax(0, keepdim=True))[0])
    table = torch.stack(shown)
    tips = _tips(table, lambda row, n, it: f"{rows[row]}, {when[n]}: {share(it)}")
    return Grid(table, rows, blocks, "", _block_axis(subject), limit, tips, True)


def plot(alt: str, grid: Grid, chosen: tuple[int, int] | None = None, **options: Any) -> Plot:
    """`options` are for the heatmap."""
    values, tips = grid.values.tolist(), [[*map(plain, row)] for row in grid.tips]
    hover: Spec = {"hovertext": tips, "hovertemplate": "%{hovertext}<extra></extra>"}
    cells = charts.cells(grid.values, limit=grid.limit, xgap=1, ygap=1) | hover | options
    cells["colorbar"]["tickformat"] = ".0%" if grid.are_shares else ""
    if grid.are_shares and len(grid.columns) <= MOST_WRITTEN:
        least = max(WORTH_WRITING * grid.limit, 0.005)
        text = [[share(it) if abs(it) >= least else "" for it in row] for row in values]
        cells |= {"text": text, "texttemplate": "%{text}"}
    across = label_axis(grid.columns, grid.across, tickangle=0, zeroline=False)
    down = label_axis(grid.rows, grid.down, zeroline=False)
    # A phone needs all of its width for the cells.
    on_a_phone = {
        "data": [{"texttemplate": "", "showscale": False}],
        "layout": {"xaxis": {"dtick": 1 + len(grid.columns) // 11} if grid.are_shares else {}},
    }
    height = min(max(90 + 21 * len(grid.rows), 300), 560)
    return charts.grid(alt, cells, across, down, chosen, height=height, narrow=on_a_phone)


class Term(NamedTuple):
    label: str
    value: float
    colour: str
    part: tuple[int, int] | None = None  # its cell of the grid, if it is one part


def terms(subject: Subject, found: Shares) -> list[Term]:
    """The sum, short enough to check by hand, and then the lead itself."""
    table, last = found.table, len(subject.columns) - 1
    rest, listed = torch.ones_like(table, dtype=torch.bool), []
    for layer, column, effect in sorted(strongest(table, NAMED_PARTS), key=lambda it: -it[2]):
        rest[layer, column] = False
        name = "FF" if column == last else f"head {subject.short_columns[column]}"
        colour = "feed_forward" if column == last else "attention"
        listed.append(Term(f"block {layer}, {name}", effect, colour, (layer, column)))
    for thing, colour, columns in (
        ("head", "attention", slice(last)),
        ("FF", "feed_forward", slice(last, None)),
    ):
        if len(others := table[:, columns][rest[:, columns]]):
            name = thing if rest[:, columns].all() else f"other {thing}"
            listed.append(Term(counted(len(others), name), float(others.sum()), colour))
    outside = {"embedding": found.embedding, "biases": found.biases, "edits": found.edits}
    shown = (it for it in outside.items() if it[1] or it[0] == "embedding")
    listed += [Term(label, value, "residual") for label, value in shown]
    return [*listed, Term("= the lead", found.lead, "second")]


def running_sum(subject: Subject, found: Shares, picks: list[Spec | None]) -> Plot:
    """Each bar begins where the one above it ended, and the last is the lead itself."""
    labels, values, colours, _ = map(list, zip(*terms(subject, found), strict=True))
    starts = [*accumulate(values[:-2], initial=0.0), 0.0]
    bars = charts.sideways(values, [f"@{it}" for it in colours], base=starts, hoverinfo="none")
    bars |= {"hovertemplate": None, "meta": {"events": picks}}
    bars["marker"]["opacity"] = [0.4 if value < 0 else 1 for value in values]
    place = {"xref": "paper", "x": 1, "xanchor": "right", "xshift": 58, "showarrow": False}
    texts = [*map(signed, values[:-1]), f"<b>{signed(found.lead)}</b>"]
    drawn = charts.ranking("The lead as a sum of parts", labels, [bars], axis("points of lead"))
    rule = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "line": {"color": "@ink", "width": 1},
    }
    drawn.caption = "Bars go end to end, and faint ones go backwards."
    drawn.layout |= {
        "annotations": [{"y": at, "text": text, **place} for at, text in enumerate(texts)],
        "shapes": [rule | dict.fromkeys(["y0", "y1"], len(labels) - 1.5)],
        "margin": {"l": 8, "r": 62, "t": 8, "b": 8},
    }
    return drawn
