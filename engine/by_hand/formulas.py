"""The sum behind one cell, in two spellings: for a reader, and for a spreadsheet.

They only describe. The number in a cell always comes from the Transformer itself.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Cell(NamedTuple):
    grid: str
    row: int
    column: int

    def __str__(self) -> str:
        return f"{self.grid}.{self.row}.{self.column}"


class Formula(NamedTuple):
    """In both spellings `{0}` is the first of `cells`. `^{0}` is a power."""

    said: str
    spreadsheet: str
    cells: Sequence[Cell]
    ranged: Sequence[
        Cell
    ] = ()  # numbered on from `cells`: ends of ranges that a reader needn't see


HIDDEN = "-1E+30"  # a spreadsheet has no −∞, and e to this power is just as much 0


def _each(pattern: str, count: int, between: str, first: int = 0) -> str:
    return between.join(pattern.replace("#", f"{{{at}}}") for at in range(first, first + count))


def looked_up(id_: Cell, found: Cell, column: Sequence[Cell]) -> Formula:
    return Formula(
        "row {0} of the table has {1}",
        "INDEX({2}:{3},{0}+1)",
        [id_, found],
        [column[0], column[-1]],
    )


def copied(cell: Cell, why: str) -> Formula:
    return Formula(f"{{0}}, {why}", "{0}", [cell])


def added(first: Cell, second: Cell) -> Formula:
    return Formula("{0} + {1}", "{0}+{1}", [first, second])


def dot_product(left: Sequence[Cell], right: Sequence[Cell]) -> Formula:
    pairs = [(f"{{{at}}}", f"{{{at + len(left)}}}") for at in range(len(left))]
    said, spelled = " + ".join(map(" × ".join, pairs)), "+".join(map("*".join, pairs))
    return Formula(said, spelled, [*left, *right])


def typical_size(row: Sequence[Cell], eps: float) -> Formula:
    count = len(row)
    said = f"√(({_each('#²', count, ' + ')}) ÷ {count} + {eps:.5f})"
    return Formula(said, f"SQRT(SUMSQ({{0}}:{{{count - 1}}})/{count}+{eps:.5f})", row)


def rescaled(cell: Cell, size: Cell, stretch: Cell) -> Formula:
    return Formula("{0} ÷ {1} × {2}", "{0}/{1}*{2}", [cell, size, stretch])


def over_root(cell: Cell, count: int) -> Formula:
    return Formula(f"{{0}} ÷ √{count}", f"{{0}}/SQRT({count})", [cell])


def hidden() -> Formula:
    return Formula("a later word, so it is hidden", HIDDEN, [])


def share(own: Cell, among: Sequence[Cell]) -> Formula:
    """A spreadsheet takes the highest score off first, so that no power is too large for it."""
    every = f"{{1}}:{{{len(among)}}}"
    spelled = f"EXP({{0}}-MAX({every}))/SUMPRODUCT(EXP({every}-MAX({every})))"
    return Formula(f"e^{{0}} ÷ ({_each('e^#', len(among), ' + ', 1)})", spelled, [own, *among])


def activated(cell: Cell, activation: str) -> Formula:
    if activation == "relu":
        return Formula("the larger of {0} and 0", "MAX({0},0)", [cell])
    if activation == "gelu":
        said = "{0} × the share of a bell curve that lies below {0}"
        return Formula(said, "{0}*NORMSDIST({0})", [cell])
    return copied(cell, "as the activation is off")


def surprise(target: Cell, chance: Cell, chances: Sequence[Cell]) -> Formula:
    spelled = "-LN(INDEX({2}:{3},{1}+1))"
    return Formula(
        "−ln({0}), as the right answer has id {1}",
        spelled,
        [chance, target],
        [chances[0], chances[-1]],
    )
