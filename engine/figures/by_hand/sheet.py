"""The small model's grids as HTML, with a note for each cell that spells out its sum."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from ...by_hand import Worked, findings
from ...by_hand.formulas import Cell, Formula
from ...by_hand.grids import Grid, Label, grids_of, spelled
from ...lazy import cached_property
from ..base import Spec
from ..markup import fill, joined, percent, tag
from .steps import Line, Step

HINTS = {
    "hint": Markup("<b>Point at any number</b> to see where it came from."),
    "typing_hint": Markup(
        '<b>Click a <span class="gf-term-weight">boxed</span> one</b> to change it.'
    ),
}
LARGEST_POWER = 15  # beyond it, e to that power is too long to be worth writing out
_COLOURS = {
    **dict.fromkeys(["query", "queries"], "query"),
    **dict.fromkeys(["key", "keys"], "key"),
    **dict.fromkeys(["value", "values"], "value"),
    **dict.fromkeys(["shares", "fetched", "found"], "attention"),
    **dict.fromkeys(["neurons", "fired", "written"], "feed_forward"),
}


def number(value: float, places: int = 2) -> str:
    """As one would write it on paper: 1, −0.5, 1.41. Only a true 0 is written as 0."""
    if math.isinf(value):
        return "−∞"
    if abs(value) >= 1e5:
        return f"{value:.1e}".replace("e+0", "e").replace("e+", "e").replace("-", "−")
    written = f"{value:.{max(0, places - (abs(value) >= 100) * 2)}f}"
    if float(written) == 0:
        return "0" if value == 0 else written.lstrip("-")
    is_round = abs(float(written) - value) < 1e-4 and "." in written
    return (written.rstrip("0").rstrip(".") if is_round else written).replace("-", "−")


@dataclass(frozen=True)
class Sheet:
    done: Worked
    steps: Sequence[Step]
    shown: str | None = None  # one step's name, or else all of them
    before: Worked | None = None  # what differs from this is marked
    rate: float | None = None  # if `done` is one learning step on from `before`
    status: Markup | None = None  # stays in sight
    controls: Mapping[str, Markup] = field(default_factory=dict)  # beside a step's title

    @cached_property
    def grids(self) -> dict[str, Grid]:
        return grids_of(self.done.setup)

    @cached_property
    def changes(self) -> dict[tuple[str, int, int], float | None]:
        return findings.changes(self.before, self.done) if self.before else {}

    @cached_property
    def _gradients(self) -> dict[str, list[list[float]]]:
        """Those that the last step followed, or else those that the next would."""
        source = self.before if self.before and self.rate is not None else self.done
        return {name: grid.tolist() for name, grid in source.gradients.items()}

    def _value(self, cell: Cell) -> float:
        return self.done.plain[cell.grid][cell.row][cell.column]

    def _term(self, cell: Cell) -> str:
        kind = "result" if self.grids[cell.grid].rule else "weight"
        return f'<span class="gf-term-{kind}">{number(self._value(cell), 3)}</span>'

    def _sum(self, formula: Formula, value: float) -> Markup:
        """Only numbers and our own words go in, so nothing needs escaping."""
        said = re.sub(r"\^(\{\d+\})", r"<sup>\1</sup>", formula.said)
        said = said.format(*map(self._term, formula.cells))
        if "^" in formula.said:
            powers = [*map(self._value, formula.cells)]
            if abs(max(powers)) < LARGEST_POWER:
                own, *every = map(math.exp, powers)
                said += f" = {number(own, 3)} ÷ {number(sum(every), 3)}"
        is_told = re.search(r"[a-z]{3}", formula.said)
        return Markup(f"{said} {'→' if is_told else '='} <b>{number(value, 3)}</b>")

    def _weight_note(self, cell: Cell) -> str:
        value = self._value(cell)
        if cell.grid not in self._gradients:
            return "The word's number in the table. Choose another, and you have another word."
        gradient = self._gradients[cell.grid][cell.row][cell.column]
        if self.before and self.rate is not None:
            old = self.before.plain[cell.grid][cell.row][cell.column]
            return (
                f"Old weight − (learning rate × gradient) = {number(old, 3)} − ({self.rate:g} × "
                f"{number(gradient, 3)}) = {number(value, 3)}"
            )
        effect = "hardly move" if abs(gradient) < 0.0005 else "raise" if gradient > 0 else "lower"
        return (
            f"A weight, {number(value, 3)}, which the dashed cells use. Raising it a little would "
            f"{effect} the loss: its gradient is {number(gradient, 3)}."
        )

    def _note(self, grid: Grid, cell: Cell, formula: Formula | None) -> Markup:
        labels = (self._label(grid.rows[cell.row]), self._label(grid.columns[cell.column]))
        where = joined([grid.title, *(tag("bdi", each) for each in labels if each)], ", ")
        said = self._sum(formula, self._value(cell)) if formula else self._weight_note(cell)
        was = self.changes.get(cell)
        is_told = self.rate is not None and not formula
        earlier = "" if is_told or was is None else f" (it was {number(was, 3)})"
        return fill("<small>{}</small><span>{}<i>{}</i></span>", where, said, earlier)

    def _label(self, label: Label) -> str:
        return spelled(label, self.done.setup)

    def _cell(self, grid: Grid, cell: Cell, notes: dict[str, Markup]) -> Markup:
        value, formula = self._value(cell), grid.rule and grid.rule(cell.row, cell.column)
        if (name := str(cell)) not in notes:
            notes[name] = self._note(grid, cell, formula)
        is_unused = grid.name == "places" and cell.row >= len(self.done.setup.ids)
        kinds = {
            "gf-changed": cell in self.changes,
            "gf-zero": is_unused or value in (0, -math.inf),
        }
        shown, gradient = percent(value) if grid.name == "chances" else number(value), None
        if self.rate is not None and cell.grid in self._gradients:
            slope = self._gradients[cell.grid][cell.row][cell.column]
            shown, gradient = number(value, 3), tag("small", number(slope, 3))
        is_share = grid.name.startswith(("shares", "chances"))
        return tag(
            "td",
            shown,
            gradient,
            class_=" ".join(kind for kind, is_ in kinds.items() if is_) or None,
            style=f"--share:{value:.2f}" if is_share else None,
            tabindex=0 if cell.row == cell.column == 0 else -1,
            data_cell=name,
            data_from=formula and " ".join(map(str, formula.cells)),
            data_value=None if formula else f"{value:.6g}",
        )

    def _heading(self, grid: Grid, label: Label, notes: dict[str, Markup]) -> Markup:
        text = self._label(label)
        if isinstance(label, str) or grid.name != "table":
            return tag("th", tag("bdi", text), scope="row") if text else tag("td")
        said = "One of the model's words. Respell it as you like: the model sees only its id."
        notes[str(label)] = fill("<small>Id {}</small><span>{}</span>", label.row, said)
        word = tag("small", label.row), tag("bdi", text)
        return tag("th", *word, scope="row", tabindex=-1, data_cell=label, data_value=text)

    def _grid(self, grid: Grid, notes: dict[str, Markup]) -> Markup:
        columns = [self._label(label) for label in grid.columns]
        headings = (tag("th", tag("bdi", it), scope="col") if it else tag("td") for it in columns)
        is_by_token = grid.rows[-1] == Cell("id", len(self.done.setup.ids) - 1, 0)
        rows = (
            tag(
                "tr",
                self._heading(grid, label, notes),
                *(self._cell(grid, cell, notes) for cell in grid.row(at)),
            )
            for at, label in enumerate(grid.rows)
        )
        colour = _COLOURS.get(grid.name.rstrip("01"))
        return tag(
            "table",
            tag("caption", grid.title),
            tag("thead", tag("tr", tag("td"), *headings)),
            tag("tbody", *rows),
            role="grid",
            class_="gf-by-token" if is_by_token else None,
            style=colour and f"--colour:var(--gf-{colour})",
        )

    def _line(self, line: Line, notes: dict[str, Markup]) -> Markup:
        signed = (
            tag(
                "div",
                tag("span", sign, class_="gf-word" if len(sign) > 1 else None) if sign else None,
                self._grid(self.grids[name], notes),
            )
            for sign, name in line.grids
        )
        return tag("p", line.says, class_="gf-explains") + tag(
            "div", *signed, class_="gf-grid-line"
        )

    def _step(self, at: int, step: Step, notes: dict[str, Markup]) -> Markup:
        found = step.found and tag("p", step.found)
        header = tag(
            "header", tag("h2", f"{at}. {step.title}"), found, self.controls.get(step.name)
        )
        design = tag("b", "How we set its first weights. "), step.design
        why = tag("p", *design, class_="gf-quiet gf-explains") if step.design else None
        return tag("section", header, *(self._line(line, notes) for line in step.lines), why)

    def spec(self) -> Spec:
        notes: dict[str, Markup] = {}
        steps = [
            self._step(at, step, notes)
            for at, step in enumerate(self.steps, 1)
            if self.shown in (None, step.name)
        ]
        shown = {"html": joined(steps), "notes": notes, "status": self.status or "", **HINTS}
        return {"kind": "sheet", **shown}
