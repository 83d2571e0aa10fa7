"""SVG shapes for the drawings."""

import base64
import io

import torch
from markupsafe import Markup
from PIL import Image
from torch import Tensor

from .markup import Event, tag

# Pictures can't follow the theme, so they use mid-tones and let the background show through.
NEGATIVE, POSITIVE, ATTENTION, NEURON = (
    (47, 134, 230),
    (235, 84, 56),
    (150, 80, 232),
    (14, 160, 188),
)


def paint(name: str) -> str:
    return f"var(--gf-{name})"


def text(
    x: float,
    y: float,
    words: object,
    size: float = 14,
    anchor: str = "middle",
    colour: str = "",
    bold: bool = False,
    **more: object,
) -> Markup:
    style = f"fill:{paint(colour)}" if colour else None
    weight = 650 if bold else None
    return tag(
        "text",
        words,
        x=x,
        y=y,
        font_size=size,
        text_anchor=anchor,
        style=style,
        font_weight=weight,
        **more,
    )


def box(
    x: float,
    y: float,
    width: float,
    height: float,
    fill: str = "",
    stroke: str = "",
    rx: float = 4,
    **more: object,
) -> Markup:
    style = f"fill:{paint(fill) if fill else 'none'};stroke:{paint(stroke) if stroke else 'none'}"
    return tag("rect", x=x, y=y, width=width, height=height, rx=rx, style=style, **more)


def path(route: str, colour: str, width: float = 1.5, **more: object) -> Markup:
    return tag(
        "path", d=route, style=f"fill:none;stroke:{paint(colour)}", stroke_width=width, **more
    )


def ribbon(
    x0: float, y0: float, x1: float, y1: float, colour: str, width: float, **more: object
) -> Markup:
    middle = (x0 + x1) / 2
    route = f"M{x0:.0f} {y0:.1f}C{middle:.0f} {y0:.1f} {middle:.0f} {y1:.1f} {x1:.0f} {y1:.1f}"
    return path(route, colour, width, **more)


def target(
    x: float, y: float, width: float, height: float, does: Event, label: str, focusable: bool = True
) -> Markup:
    """An invisible area that can be clicked."""
    keyboard = {"role": "button", "tabindex": 0, "aria_label": label} if focusable else {}
    return tag(
        "rect",
        tag("title", label),
        x=x,
        y=y,
        width=width,
        height=height,
        rx=4,
        class_="gf-target",
        data_event=does,
        **keyboard,
    )


def pixels(
    values: Tensor, limit: float | Tensor, colour: tuple[int, int, int] = POSITIVE
) -> Tensor:
    """RGBA for each number: its sign gives the hue and its size the strength."""
    hue = torch.where(values[..., None] < 0, torch.tensor(NEGATIVE), torch.tensor(colour))
    strength = (values.abs() / limit).nan_to_num(0).clamp(max=1) * 255
    return torch.cat([hue, strength[..., None]], dim=-1).to(torch.uint8)


def picture(x: float, y: float, width: float, height: float, image: Tensor | Image.Image) -> Markup:
    file = io.BytesIO()
    image = Image.fromarray(image.numpy()) if isinstance(image, Tensor) else image
    image.save(file, "png", compress_level=1)
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return tag(
        "image", x=x, y=y, width=width, height=height, href=source, preserveAspectRatio="none"
    )


def pattern(name: str, x: float, y: float, width: float, height: float, rgba: Tensor) -> Markup:
    """A picture that shows only through its `window`s: one is far quicker than one for each."""
    area = {"x": x, "y": y, "width": width, "height": height, "patternUnits": "userSpaceOnUse"}
    return tag("pattern", picture(0, 0, width, height, rgba), id=name, **area)


def window(name: str, x: float, y: float, width: float, height: float, edge: str) -> Markup:
    """Part of a `pattern`, centred on `y`."""
    area = {"x": x, "y": y - height / 2, "width": width, "height": height, "rx": 1}
    under = tag("rect", style=f"fill:{paint('page')}", **area)
    return under + tag("rect", style=f"fill:url(#{name});stroke:{paint(edge)}", **area)
