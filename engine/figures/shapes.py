"""SVG shapes for the drawings."""

import base64
import io

from markupsafe import Markup
from PIL import Image

from .markup import Event, tag

# A picture can't follow the theme, so it uses a mid-tone and lets the background show through.
ATTENTION = (150, 80, 232)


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


def picture(x: float, y: float, width: float, height: float, image: Image.Image) -> Markup:
    file = io.BytesIO()
    image.save(file, "png", compress_level=1)
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return tag(
        "image", x=x, y=y, width=width, height=height, href=source, preserveAspectRatio="none"
    )
