"""Each grid of the small model: what it is called, and which cells each of its cells comes from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from . import formulas
from .design import D_K, HEADS, MOST_TOKENS, NEURONS, Setup
from .formulas import Cell, Formula

LETTERS, PAIR = "abcd", ("1st", "2nd")
Label = str | Cell  # a cell stands for a word, which a visitor can respell
Rule = Callable[[int, int], Formula]


@dataclass(frozen=True)
class Grid:
    name: str
    title: str
    rows: Sequence[Label]
    columns: Sequence[Label]
    rule: Rule | None = None  # none for a weight or an input

    def row(self, at: int) -> list[Cell]:
        return [Cell(self.name, at, column) for column in range(len(self.columns))]

    def column(self, at: int) -> list[Cell]:
        return [Cell(self.name, row, at) for row in range(len(self.rows))]

    def at(self, row: int, column: int = 0) -> Cell:
        return Cell(self.name, row, column)

    def cells(self) -> Iterator[Cell]:
        for row in range(len(self.rows)):
            yield from self.row(row)


def spelled(label: Label, setup: Setup) -> str:
    if isinstance(label, str):
        return label
    ids = {"word": range(len(setup.words)), "id": setup.ids, "target": [setup.target]}
    return setup.words[ids[label.grid][label.row]]


def inputs(setup: Setup) -> tuple[str, str, str]:
    """What attention, the feed-forward network and the scoring each read."""
    if setup.norm_first:
        return "rescaled0", "rescaled1", "rescaled2"
    return "vectors", "rescaled0", "rescaled1"


class _Wiring:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.grids = setup, dict[str, Grid]()
        self.tokens = [Cell("id", at, 0) for at in range(len(setup.ids))]
        self.words = [Cell("word", id_, 0) for id_ in range(len(setup.words))]

    def add(self, name: str, title: str, rows: Sequence[Label], columns: Sequence[Label]) -> Grid:
        return self.grids.setdefault(name, Grid(name, title, rows, columns))

    def result(self, name: str, title: str, columns: Sequence[Label], rule: Rule) -> Grid:
        """A grid with a row for each token."""
        return self.grids.setdefault(name, Grid(name, title, self.tokens, columns, rule))

    def product(self, name: str, title: str, left: Sequence[Grid], right: Grid) -> Grid:
        def rule(row: int, column: int) -> Formula:
            side_by_side = [cell for grid in left for cell in grid.row(row)]
            return formulas.dot_product(side_by_side, right.column(column))

        return self.result(name, title, right.columns, rule)

    def total(self, name: str, title: str, first: Grid, second: Grid) -> Grid:
        return self.result(
            name, title, LETTERS, lambda *at: formulas.added(first.at(*at), second.at(*at))
        )

    def kept(self, name: str, title: str, source: Grid, why: str) -> Grid:
        return self.result(
            name, title, source.columns, lambda *at: formulas.copied(source.at(*at), why)
        )

    def norm(self, number: int, x: Grid) -> Grid:
        eps = self.setup.config.norm_eps
        size = self.result(
            f"size{number}", "Size", [""], lambda r, _: formulas.typical_size(x.row(r), eps)
        )
        stretch = self.add(f"stretch{number}", "Stretch weights", [""], LETTERS)
        return self.result(
            f"rescaled{number}",
            f"After norm {number + 1}",
            LETTERS,
            lambda r, c: formulas.rescaled(x.at(r, c), size.at(r), stretch.at(0, c)),
        )

    def embedding(self) -> Grid:
        ids = self.add("id", "Ids", self.tokens, [""])
        table = self.add("table", "Table of words", self.words, LETTERS)
        places = self.add("places", "Positions", [str(n) for n in range(MOST_TOKENS)], LETTERS)
        rows = self.result(
            "rows",
            "Their rows",
            LETTERS,
            lambda r, c: formulas.looked_up(
                ids.at(r), table.at(self.setup.ids[r], c), table.column(c)
            ),
        )
        if self.setup.is_off("positions"):
            return self.kept("vectors", "Vectors", rows, "as positions are off")
        return self.total("vectors", "Vectors", rows, places)

    def head(self, head: int, x: Grid) -> Grid:
        queries, keys, values = (
            self.product(
                f"{many}{head}",
                many.capitalize(),
                [x],
                self.add(f"{one}{head}", f"{one.capitalize()} weights", LETTERS, PAIR),
            )
            for one, many in (("query", "queries"), ("key", "keys"), ("value", "values"))
        )

        def scale(row: int, column: int) -> Formula:
            if self.setup.is_off("scale"):
                return formulas.copied(matches.at(row, column), f"as ÷ √{D_K} is off")
            return formulas.over_root(matches.at(row, column), D_K)

        def mask(row: int, column: int) -> Formula:
            if self.setup.is_off("mask"):
                return formulas.copied(scaled.at(row, column), "as the mask is off")
            if column > row:
                return formulas.hidden()
            return formulas.copied(scaled.at(row, column), "as this is not a later word")

        matches = self.result(
            f"matches{head}",
            "Matches",
            self.tokens,
            lambda r, c: formulas.dot_product(queries.row(r), keys.row(c)),
        )
        scaled = self.result(f"scaled{head}", "Scaled", self.tokens, scale)
        masked = self.result(f"masked{head}", "Masked", self.tokens, mask)
        shares = self.result(
            f"shares{head}",
            "Shares",
            self.tokens,
            lambda r, c: formulas.share(masked.at(r, c), masked.row(r)),
        )
        return self.product(f"fetched{head}", f"Head {head} fetched", [shares], values)

    def attention(self, x: Grid) -> Grid:
        fetched = [self.head(head, x) for head in range(HEADS)]
        rows = [f"head {head} {which}" for head in range(HEADS) for which in PAIR]
        gather = self.add("gather", "Output weights", rows, LETTERS)
        return self.product("found", "Attention's result", fetched, gather)

    def feed_forward(self, x: Grid) -> Grid:
        names, activation = [str(n) for n in range(NEURONS)], self.setup.switches["activation"]
        expand = self.add("expand", "Neurons' weights", LETTERS, names)
        neurons = self.product("neurons", "Neurons' totals", [x], expand)
        fired = self.result(
            "fired", "Fired", names, lambda *at: formulas.activated(neurons.at(*at), activation)
        )
        compress = self.add("compress", "What each neuron writes", names, LETTERS)
        return self.product("written", "The neurons' result", [fired], compress)

    def guess(self, final: Grid) -> None:
        scoring = self.add("scoring", "Scoring weights", self.words, LETTERS)
        target = self.add("target", "Right answer", [Cell("target", 0, 0)], ["id"])
        last = final.row(len(self.tokens) - 1)

        def score(row: int, _: int) -> Formula:
            return formulas.dot_product(last, scoring.row(row))

        def chance(row: int, _: int) -> Formula:
            return formulas.share(scores.at(row), scores.column(0))

        def loss(*_: int) -> Formula:
            return formulas.surprise(target.at(0), chances.at(self.setup.target), chances.column(0))

        scores = Grid("scores", "Scores", self.words, [""], score)
        chances = Grid("chances", "Probabilities", self.words, [""], chance)
        for grid in (scores, chances, Grid("loss", "Loss", [""], [""], loss)):
            self.grids[grid.name] = grid


def grids_of(setup: Setup) -> dict[str, Grid]:
    model = _Wiring(setup)
    informed, finished = ("informed", "After attention"), ("finished", "After the neurons")
    x = model.embedding()
    if setup.norm_first:
        x = model.total(*informed, model.attention(model.norm(0, x)), x)
        x = model.total(*finished, model.feed_forward(model.norm(1, x)), x)
        x = model.norm(2, x)
    else:
        x = model.norm(0, model.total(*informed, model.attention(x), x))
        x = model.norm(1, model.total(*finished, model.feed_forward(x), x))
    model.guess(x)
    return model.grids
