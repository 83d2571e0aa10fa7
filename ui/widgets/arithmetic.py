"""One number's arithmetic, with its real operands."""

from collections.abc import Sequence

from markupsafe import Markup

from engine.analysis.arithmetic import Products
from engine.analysis.softmax import Share
from engine.figures.markup import card, figure, percent, tag

from .text import html

Line = tuple[object, object, object]  # what it is, how it is worked out, the result


def signed(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def products(sum_: Products) -> str:
    terms = [f"{signed(a)}×{signed(b)}" for a, b in sum_.shown]
    if rest := sum_.count - len(sum_.shown):
        terms.append(f"{rest:,} more")
    if sum_.bias:
        terms.append(f"bias {signed(sum_.bias)}")
    return " + ".join(terms)


def softmax_lines(share: Share, name: str, result: float) -> list[Line]:
    """From a score to its share, which the last line calls `name`."""
    lines: list[Line] = [
        ("Made positive", f"e (2.718…) to the power {figure(share.power)}", share.positive),
        (name, f"÷ {figure(share.total)}, the total of all", percent(result)),
    ]
    if share.less:
        why = f"only gaps matter, so take the best score, {figure(share.less)}, off each"
        lines.insert(0, ("Gap to the best", why, share.gap))
    return lines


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
