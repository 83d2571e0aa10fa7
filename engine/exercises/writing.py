"""Numbers and sums as they are written on paper."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from markupsafe import Markup

from ..figures.glossary import explained
from ..figures.markup import joined, tag

Vector = Sequence[float]
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
COLUMNS = ("1st", "2nd", "3rd", "4th", "5th", "6th")


def number(value: float, places: int = 2) -> str:
    """A half is rounded away from zero, as it is at school."""
    rounded = Decimal(f"{value:.6f}").quantize(Decimal(10) ** -places, ROUND_HALF_UP)
    return f"{rounded.normalize() + 0:,f}".replace("-", "−")


def share(value: float) -> str:
    return f"{number(100 * value, 1)}%"


def term(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def equals(value: float) -> str:
    return f"{'=' if abs(value - round(value, 2)) < 1e-6 else '≈'} {number(value)}"


def listed(vector: Iterable[float]) -> str:
    return "(" + ",\N{NO-BREAK SPACE}".join(map(number, vector)) + ")"


def added(terms: Vector) -> str:
    return " + ".join([number(terms[0]), *map(term, terms[1:])])


def products(a: Vector, b: Vector) -> str:
    return " + ".join(f"{term(x)}×{term(y)}" for x, y in zip(a, b, strict=True))


def each_of(names: Iterable[str], values: Iterable[object]) -> str:
    return ", ".join(f"“{name}” {value}" for name, value in zip(names, values, strict=True))


def dot_lines(vector: Vector, others: Mapping[str, Vector], totals: Vector) -> list[Markup]:
    return [
        explained("With “{}”: {} = {}.", name, products(vector, other), number(total))
        for (name, other), total in zip(others.items(), totals, strict=True)
    ]


def softmax_lines(scores: Vector, name: str, at: int, result: float) -> list[Markup]:
    powers = [round(math.exp(score), 2) for score in scores]  # as in the table
    return [
        explained("e to the power of each score: {} = {}.", added(powers), number(sum(powers))),
        explained(
            "The part of “{}” in that total: {} ÷ {} ≈ <b>{}</b>.",
            name,
            number(powers[at]),
            number(sum(powers)),
            share(result),
        ),
    ]


@dataclass(frozen=True)
class Grid:
    """A small table of what is given."""

    title: str
    rows: Mapping[str, Sequence[float | str]]
    columns: Sequence[str] = ()
    colour: str = ""  # "query", "key" or "value"

    def markup(self) -> Markup:
        is_labelled = any(self.rows)
        headings = joined(tag("th", name, scope="col") for name in self.columns)
        rows = (
            tag(
                "tr",
                tag("th", name, scope="row") if is_labelled else None,
                *(tag("td", it if isinstance(it, str) else number(it)) for it in cells),
            )
            for name, cells in self.rows.items()
        )
        return tag(
            "table",
            tag("caption", self.title),
            tag("tr", tag("td") if is_labelled else None, headings) if self.columns else None,
            *rows,
            class_=f"gf-given gf-given-{self.colour}" if self.colour else "gf-given",
        )


POWERS = range(-2, 5)
POWERS_OF_E = Grid(
    "e to the power of…", {"": [math.exp(power) for power in POWERS]}, [*map(number, POWERS)]
)
