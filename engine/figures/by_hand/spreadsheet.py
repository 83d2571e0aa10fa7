"""The small model as an .xlsx of live formulas, using only functions that every spreadsheet has."""

import io
import math
from collections.abc import Iterator
from typing import Any

import xlsxwriter  # type: ignore[import-untyped]

from ...by_hand import Worked
from ...by_hand.formulas import HIDDEN, Cell
from ...by_hand.grids import Grid, Label, grids_of, spelled
from ..glossary import as_text
from .steps import steps_of

FIRST_ROW = 6  # under the heading and the answer
ROWS_ABOVE_CELLS = 2  # a grid's title, and its columns' labels
_NUMBER = '[<-1E+29]"−∞";[<0]-0.000;0.000'
_BOX = {"border": 1, "border_color": "#C8CCD8"}
_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True, "font_size": 16},
    "step": {"bold": True, "font_size": 13, "font_color": "#2F4FD0"},
    "words": {"font_color": "#565D78"},
    "title": {"bold": True},
    "label": {"font_color": "#565D78", "align": "right"},
    "word": {**_BOX, "bg_color": "#FFF3C4", "align": "right", "num_format": "@"},
    "input": {**_BOX, "bg_color": "#FFF3C4"},
    "result": {**_BOX, "num_format": _NUMBER},
    "share": {"bold": True, "num_format": "0.0%"},
}


def _cached(word: str) -> str:
    """The library would store a formula's result such as #N/A as that error."""
    return f"\u200b{word}" if word.startswith("#") else word


class _Writer:
    """`write_string` never reads a word as a formula, a number or a link."""

    def __init__(self, done: Worked, book: Any) -> None:
        self.done, self.grids = done, grids_of(done.setup)
        self.sheet = book.add_worksheet("By hand")
        self.styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        self.corners: dict[str, tuple[int, int]] = {}  # each grid's first cell

    def lay_out(self) -> None:
        """A grid that the screen repeats stands here once."""
        row = FIRST_ROW
        for at, step in enumerate(steps_of(self.done), 1):
            self.sheet.write_string(row, 0, f"{at}. {step.title}", self.styles["step"])
            row += 1
            for line in step.lines:
                self.sheet.write_string(row, 0, as_text(line.says), self.styles["words"])
                new = [self.grids[name] for _, name in line.grids if name not in self.corners]
                column = 1
                for grid in new:
                    self.corners[grid.name] = row + 1 + ROWS_ABOVE_CELLS, column
                    column += len(grid.columns) + 2
                row += ROWS_ABOVE_CELLS + max(len(grid.rows) for grid in new) + 2
        table_row, table_column = self.corners["table"]
        self.corners["word"] = table_row, table_column - 1

    def place(self, cell: Cell) -> tuple[int, int]:
        row, column = self.corners[cell.grid]
        return row + cell.row, column + cell.column

    def address(self, cell: Cell) -> str:
        return str(xlsxwriter.utility.xl_rowcol_to_cell(*self.place(cell)))

    def down(self, grid: str) -> str:
        """The range of a grid that has a row for each word."""
        ends = Cell(grid, 0, 0), Cell(grid, len(self.done.setup.words) - 1, 0)
        return ":".join(map(self.address, ends))

    def label(self, row: int, column: int, label: Label) -> None:
        text, style = spelled(label, self.done.setup), self.styles["label"]
        if isinstance(label, str):
            self.sheet.write_string(row, column, text, style)
        elif label.grid != "word":
            formula = f"=INDEX({self.down('word')},{self.address(label)}+1)"
            self.sheet.write_formula(row, column, formula, style, _cached(text))
        elif (row, column) == self.place(label):
            self.sheet.write_string(row, column, text, self.styles["word"])
        else:
            self.sheet.write_formula(row, column, f"={self.address(label)}", style, _cached(text))

    def labels(self, grid: Grid) -> Iterator[tuple[int, int, Label]]:
        top, left = self.corners[grid.name]
        yield from ((top + at, left - 1, label) for at, label in enumerate(grid.rows) if label)
        yield from ((top - 1, left + at, label) for at, label in enumerate(grid.columns) if label)

    def grid(self, grid: Grid) -> None:
        top, left = self.corners[grid.name]
        self.sheet.write_string(top - ROWS_ABOVE_CELLS, left, grid.title, self.styles["title"])
        for placed in self.labels(grid):
            self.label(*placed)
        for cell in grid.cells():
            value = self.done.plain[grid.name][cell.row][cell.column]
            value = float(HIDDEN) if math.isinf(value) else float(f"{value:.7g}")
            if grid.rule is None:
                self.sheet.write_number(*self.place(cell), value, self.styles["input"])
                continue
            formula = grid.rule(cell.row, cell.column)
            spelling = formula.spreadsheet.format(
                *map(self.address, [*formula.cells, *formula.ranged])
            )
            self.sheet.write_formula(
                *self.place(cell), f"={spelling}", self.styles["result"], value
            )

    def only_ids_in(self, grid: Grid) -> None:
        last, cells = len(self.done.setup.words) - 1, [*grid.cells()]
        rule = {"validate": "integer", "criteria": "between", "minimum": 0, "maximum": last}
        told = {"error_message": f"An id is a whole number from 0 to {last}."}
        self.sheet.data_validation(*self.place(cells[0]), *self.place(cells[-1]), rule | told)

    def heading(self) -> None:
        sheet, styles, done = self.sheet, self.styles, self.done
        switches = ", ".join(f"{name} {value}" for name, value in done.setup.switches.items())
        sheet.write_string(0, 0, "A whole Transformer, from Glassformer", styles["heading"])
        said = f"Change any yellow cell, and the rest follows. Saved with: {switches}."
        sheet.write_string(1, 0, said, styles["words"])
        sheet.write_string(3, 0, "Sentence", styles["title"])
        for at, token in enumerate(self.grids["id"].rows, 1):
            self.label(3, at, token)
        chances, best = self.down("chances"), max(done.chances)
        guess = f"=INDEX({self.down('word')},MATCH(MAX({chances}),{chances},0))"
        sheet.write_string(4, 0, "Next word", styles["title"])
        sheet.write_formula(
            4, 1, guess, styles["label"], _cached(done.setup.words[done.chances.index(best)])
        )
        sheet.write_formula(4, 2, f"=MAX({chances})", styles["share"], best)
        sheet.freeze_panes(5, 0)


def spreadsheet(done: Worked) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        writer = _Writer(done, book)
        writer.lay_out()
        writer.heading()
        for grid in writer.grids.values():
            writer.grid(grid)
        for name in ("id", "target"):
            writer.only_ids_in(writer.grids[name])
        writer.sheet.set_column(0, 40, 9.5)
        writer.sheet.hide_gridlines(2)
        writer.sheet.set_landscape()
        writer.sheet.fit_to_pages(1, 0)
    return file.getvalue()
