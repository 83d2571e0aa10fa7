"""Numbers and names, short enough for a cell or a caption."""

from markupsafe import Markup

from ..base import shortened
from ..markup import fill, joined


def chance(share: float) -> str:
    """Whole numbers, but never 0% or 100% for what isn't."""
    if share < 0.0005:
        return "<0.1%" if share else "0%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share:.1%}" if share < 0.0095 else f"{share:.0%}"


def spoken(share: float) -> str:
    return chance(share).replace(">", "over ").replace("<", "under ")


def number(value: float, decimals: int = 2) -> str:
    """Short enough for a cell."""
    size = abs(value)
    if size >= 100_000:
        return f"{value:.0e}".replace("e+0", "e").replace("e+", "e").replace("-", "−")
    decimals = 0 if size >= 100 else min(decimals, 1) if size >= 10 else decimals
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−")


def closely(value: float) -> str:
    """For scores, whose gaps matter as much near 1,000 as near 1."""
    return f"{value:.1f}".replace("-", "−") if 10 <= abs(value) < 1e7 else number(value)


def significant(value: float) -> str:
    """Three digits however small it is, for a factor whose product is written beside it."""
    return f"{value:#.3g}".replace("-", "−") if 0 < abs(value) < 1 else number(value)


def operand(value: float) -> str:
    """In a sum that is written out, where a small number mustn't become zero."""
    written = number(value) if abs(value) >= 0.095 else number(value, 3)
    return f"({written})" if written[0] == "−" else written


def sentences(*parts: Markup | str | None) -> Markup:
    return joined([part for part in parts if part], " ")


def quoted(label: str) -> Markup:
    return fill("“<bdi>{}</bdi>”", shortened(label, 24).replace(" (", "\u00a0("))
