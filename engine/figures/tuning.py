"""Pictures of fine-tuning: the thin matrices beside the frozen one, and what training moves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from markupsafe import Markup
from PIL import Image
from torch import Tensor

from ..language_model import Model
from ..tuning.adapter import Adapter
from ..tuning.course import Progress
from . import charts, shapes
from .base import Drawing, Plot, Table, axis
from .markup import percent, short_count

MOST_CELLS = 64  # along one side of a matrix
SIDE = 160  # pixels
NEGATIVE, POSITIVE = (45, 130, 225), (230, 85, 55)  # mid-tones, which suit both themes


class Matrices(NamedTuple):
    """Evenly spaced rows and columns of one adapted layer."""

    frozen: Tensor
    b: Tensor
    a: Tensor
    product: Tensor
    scale: float
    outputs: int
    inputs: int
    every: int
    block: int


def matrices_of(base: Model, adapter: Adapter) -> Matrices:
    """The last block's attention ends in a square matrix, which is the easiest to draw."""
    site = [it for it in adapter.thin if ".attention." in it.layers[-1]][-1]
    every, thin = math.ceil(max(site.inputs, site.outputs) / MOST_CELLS), adapter.thin[site]
    b, a = thin.b[::every].cpu(), thin.a[:, ::every].cpu()
    frozen = base.network.get_parameter(f"{site.layers[0]}.weight")[::every, ::every].cpu().clone()
    sizes = site.outputs, site.inputs
    return Matrices(frozen, b, a, b @ a, adapter.scale, *sizes, every, site.block)


def _cells(values: Tensor, x: float, y: float, width: float, height: float) -> list[Markup]:
    colours = torch.where(values[..., None] < 0, torch.tensor(NEGATIVE), torch.tensor(POSITIVE))
    strength = 255 * (values.abs() / charts.colour_limit(values)).clamp(max=1)
    pixels = torch.cat([colours, strength[..., None]], dim=-1).byte()
    image = shapes.picture(x, y, width, height, Image.fromarray(pixels.numpy()))
    return [image, shapes.box(x, y, width, height, stroke="muted", rx=0)]


def _labelled(values: Tensor, box: Sequence[float], name: str, size: str) -> list[Markup]:
    x, y, width, height = box
    return [
        *_cells(values, *box),
        shapes.text(x + width / 2, y - 13, name, 15, bold=True),
        shapes.text(x + width / 2, y + height + 14, size, 14, colour="muted"),
    ]


def _drawing(it: Matrices, is_narrow: bool) -> Drawing:
    rank, side = len(it.a), 140 if is_narrow else SIDE
    thin, whole = min(side / 3, max(8, rank * side / MOST_CELLS)), f"{it.outputs:,} × {it.inputs:,}"
    top = 28.0
    if is_narrow:  # B × A above, and W beside their product below
        b, a, below = 70.0, 160.0, top + side + 66
        frozen, change, size = (8.0, below), (192.0, below), (340.0, below + side + 26)
        signs = [((b + thin + a) / 2, top, "×"), (170, below, "+")]
    else:
        b, a, below = side + 80.0, side + 130.0 + thin, top
        frozen, change = (4, top), (a + side + 50, top)
        size = change[0] + side + 4, top + side + 26
        signs = [(side + 36, top, "+"), (a - 25, top, "×"), (a + side + 25, top, "=")]
    drawn = [
        *_labelled(it.frozen, (*frozen, side, side), "W, frozen", whole),
        *_labelled(it.b, (b, top, thin, side), "B, learned", f"{it.outputs:,} × {rank}"),
        *_labelled(
            it.a, (a, top + (side - thin) / 2, side, thin), "A, learned", f"{rank} × {it.inputs:,}"
        ),
        *_labelled(it.product, (*change, side, side), "Their product", whole),
        *(
            shapes.text(x, y + side / 2, sign, 26)
            for x, y, sign in signs
            if is_narrow or sign != "+"
        ),
    ]
    if not is_narrow:
        drawn.append(shapes.path(f"M{side + 30} 8V{size[1] - 8}", "line"))

    def numbers() -> Table:
        named = {"W": it.frozen, "B": it.b, "A": it.a, "product": it.product}
        rows = (
            (name, row * (1 if name == "A" else it.every), at * (1 if name == "B" else it.every), v)
            for name, values in named.items()
            for row, line in enumerate(values.tolist())
            for at, v in enumerate(line)
        )
        return [("matrix", "row", "column", "value"), *rows]

    some = f" One row and column in {it.every} is drawn." if it.every > 1 else ""
    share = percent(it.scale * float(it.product.norm() / it.frozen.norm()))
    caption = (
        f"From block {it.block}'s attention. The model works with W + {it.scale:g} × the product, "
        f"a change {share} as large as W. Red is positive and blue negative, each matrix on its "
        f"own scale.{some}"
    )
    alt = "A frozen matrix, two thin learned ones, and their product"
    return Drawing(alt, *size, drawn, numbers, caption, round(1.1 * size[1]))


def thin_matrices(matrices: Matrices) -> Drawing:
    wide = _drawing(matrices, is_narrow=False)
    wide.narrow = _drawing(matrices, is_narrow=True)
    return wide


def _step_axis(steps: int) -> dict[str, object]:
    whole = {"dtick": 1} if steps <= 8 else {}
    return axis("step", range=[-0.03 * steps, 1.03 * steps], **whole)


def losses(progress: Progress, steps: int) -> Plot:
    taken = [*range(progress.step + 1)]
    data = [charts.curve(progress.losses, "@main", "Your replies", x=taken)]
    if len(progress.looks[0].unrelated):
        seen = [look.unrelated_loss for look in progress.looks]
        when = [look.step for look in progress.looks]
        data.append(charts.curve(seen, "@second", "Unrelated text", x=when))
    layout = {"xaxis": _step_axis(steps), "yaxis": axis("loss (surprise)", rangemode="tozero")}
    return Plot("The loss at each step", data, layout, 280)


def _times(logarithm: float) -> str:
    """To two figures."""
    if logarithm > math.log(1e12):
        return "over a trillion"
    number = float(f"{math.exp(logarithm):.2g}")
    return short_count(round(number)) if number >= 1e6 else f"{number:,g}"


def movement(before: float, after: float) -> str:
    """From the logarithms of a whole reply's chances, which can be too small for a percentage."""
    factor, way = _times(abs(after - before)), "likelier" if after >= before else "less likely"
    said = "about as likely" if factor == "1" else f"{factor} times {way}"
    if max(before, after) > math.log(0.01):
        return f"{said} (from {percent(math.exp(before))} to {percent(math.exp(after))})"
    return said


def both_chances(progress: Progress, names: Sequence[str], steps: int) -> Plot:
    chances = torch.tensor(progress.totals, dtype=torch.float64).exp().T
    data = [
        charts.curve(own.tolist(), colour, name, x=[*range(len(own))])
        for own, colour, name in zip(chances, ("@main", "@second"), names, strict=True)
    ]
    down = charts.size_axis("chance", chances)
    if down.get("type") != "log" or float(chances.min()) > 1e-4:
        down["tickformat"] = ".2~%" if float(chances.max()) > 1e-3 else ".2~g"
    layout = {"xaxis": _step_axis(steps), "yaxis": down}
    is_tiny = float(chances.max()) < 0.01
    many = ", which is tiny because there are so many ways to reply" if is_tiny else ""
    caption = f"The chance that it writes exactly these words{many}."
    return Plot("Each whole reply's chance at each step", data, layout, 280, caption)
