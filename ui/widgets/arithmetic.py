"""One number's arithmetic, with its real operands."""

from collections.abc import Sequence

from markupsafe import Markup

from engine.analysis.arithmetic import Products
from engine.figures.markup import card, figure, tag

from .text import html

Line = tuple[object, object, object]  # what it is, how it is worked out, the result


def signed(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def products(sum_: Products) -> str:
    shown = " + ".join(f"{signed(a)}×{signed(b)}" for a, b in sum_.shown)
    rest = sum_.count - len(sum_.shown)
    return (
        shown + f" + {rest:,} more" * (rest > 0) + f" + bias {signed(sum_.bias)}" * bool(sum_.bias)
    )


def worked(title: object, lines: Sequence[Line]) -> Markup:
    rows = (
        tag(
            "div",
            tag("span", what, tag("small", how) if how else None),
            tag("b", figure(result) if isinstance(result, float) else result),
        )
        for what, how, result in lines
    )
    return card(title, tag("div", *rows, class_="gf-sums"))


def show_worked(title: object, lines: Sequence[Line]) -> None:
    html(worked(title, lines))
