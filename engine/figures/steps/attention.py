"""One head's eight steps, for a few tokens at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...analysis.attention import Head, busiest_keys
from ...analysis.flow import window
from ..film.frame import Frame
from ..film.parts import UNDER_NUMBERS, chip, limit_of
from ..film.shapes import Area
from ..film.words import chance, number
from ..markup import event

NUMBERS = 8  # of each vector
SETTING = {"query": "token", "key": "key", "value": "key"}  # that a click on one sets


def _usual_size(values: Tensor) -> float:
    """One head or one dimension can be so large that the rest would get no colour."""
    return float(values.abs().quantile(0.95))


class Chosen(NamedTuple):
    query: int
    key: int
    head: int
    dimension: int  # of the head's own
    output: int


@dataclass(frozen=True)
class Steps:
    head: Head
    joined: Tensor  # (queries, heads × d_k)
    projected: Tensor  # (queries, d_model)
    readers: Sequence[str]
    read: Sequence[str]
    chosen: Chosen

    def _rows(self, frame: Frame) -> range:
        return window(len(self.readers), self.chosen.query, frame.pick(10, 6))

    def _columns(self, frame: Frame) -> list[int]:
        most = frame.pick(10, 6)
        if len(self.read) <= most:
            return list(range(len(self.read)))
        return busiest_keys(self.head.weights, self._rows(frame), most, self.chosen.key)

    def _numbers(self, count: int, chosen: int, most: int = NUMBERS) -> list[int]:
        first = min(chosen // most * most, max(0, count - most))
        return list(range(first, min(count, first + most)))

    @property
    def _own(self) -> list[int]:
        return self._numbers(self.head.queries.size(1), self.chosen.dimension)

    def _line(self, frame: Frame, at: int) -> tuple[float, float]:
        """The top and height of a row of the grid."""
        pitch = min(40, frame.pick(290, 240) / len(self._rows(frame)))
        return frame.pick(104, 150) + pitch * at, pitch

    def _chip(self, frame: Frame, kind: str, token: int, area: Area) -> None:
        labels = self.readers if kind == "query" else self.read
        chosen = self.chosen.query if kind == "query" else self.chosen.key
        look, does = "example" if token == chosen else "plain", event({SETTING[kind]: token})
        chip(
            frame,
            f"{kind} of {token}",
            area,
            labels[token],
            look,
            frame.small,
            event=does,
            tip=f"Choose {labels[token]}",
        )

    def _vector(
        self, frame: Frame, kind: str, token: int, area: Area, shown: Sequence[int]
    ) -> None:
        rows = {"query": self.head.queries, "key": self.head.keys, "value": self.head.values}[kind]
        frame.cells(
            f"{kind} {token}",
            area.grown(-3),
            rows[token, self._own],
            limit_of(rows[list(shown)][:, self._own]),
            kind,
            across=self._own,
            tip=f"Number {{column}} of its {kind}: {{value}}",
            picks=event({SETTING[kind]: token, "dimension": "{column}"}),
        )

    def _title(self, frame: Frame, name: str, x: float, y: float, words: str, colour: str) -> None:
        frame.text(
            name, x, y, words, colour, frame.medium, bold=True, room=2 * min(x, frame.width - x)
        )

    def _foot(self, frame: Frame, numbers: str = "") -> None:
        rows, some = self._rows(frame), []
        if len(rows) < len(self.readers) or len(self._columns(frame)) < len(self.read):
            some.append("Only some of the tokens fit.")
        if numbers:
            some.append(f"Shown: {numbers}. Red is above zero, blue below.")
        y = frame.height - frame.pick(12, 26)
        frame.note("foot", frame.width / 2, y, frame.width - 4, " ".join(some))

    @property
    def _some_numbers(self) -> str:
        return f"{len(self._own)} of each list's {self.head.queries.size(1)} numbers"

    def qkv(self, frame: Frame) -> None:
        roles = {"query": "looks for", "key": "offers", "value": "hands over"}
        for panel, (kind, role) in enumerate(roles.items()):
            tokens = self._rows(frame) if kind == "query" else self._columns(frame)
            x, top = frame.pick((395 * panel, 104), (0, 22 + 134 * panel))
            pitch = min(40, frame.pick(290, 112) / len(tokens))
            title = frame.pick((x + 245, top - 22), (180, top - 11))
            self._title(frame, kind, *title, f"{kind}: what each token {role}", kind)
            for at, token in enumerate(tokens):
                y = top + pitch * at
                self._chip(frame, kind, token, Area(x + 1, y + 1, 116, pitch - 2))
                area = Area(x + 124, y + 1, frame.pick(242, 234), pitch - 2)
                self._vector(frame, kind, token, area, tokens)
        self._foot(frame, self._some_numbers)

    def _table(self, frame: Frame, above: str, beside: str) -> Area:
        """Readers down the side and the read along the top. It returns the grid's area."""
        rows, columns = self._rows(frame), self._columns(frame)
        top, pitch = self._line(frame, 0)
        room = frame.pick(730, 282)
        area = Area(frame.pick(245, 76), top, min(room, 110 * len(columns)), pitch * len(rows))
        for at, token in enumerate(rows):
            y = top + pitch * at + 1
            self._chip(frame, "query", token, Area(1, y, frame.pick(116, 72), pitch - 2))
            if beside == "query" and not frame.is_tall:
                self._vector(frame, "query", token, Area(124, y, 114, pitch - 2), rows)
        for at, token in enumerate(columns):
            x, _, width, _ = area.cell(len(columns), at)
            y, height = frame.pick((28, 34), (28, 82) if width < 47.5 else (76, 34))
            self._chip(frame, "key", token, Area(x + 2, y, width - 4, height))
            if above:
                self._vector(frame, above, token, Area(x + 2, top - 36, width - 4, 30), columns)
        title = f"each token's {above}" if above else "the token looked at"
        self._title(frame, "above", area.middle[0], 12, title, above or "key")
        if beside == "query" and not frame.is_tall:
            self._title(frame, "beside", 181, top - 16, "queries", "query")
        return area

    def grid(self, step: str, frame: Frame, above: str = "key") -> Area:
        """The matches, the scores, the distances' biases, the masked scores or the shares."""
        above = "" if step == "distance_bias" else above  # no query or key has a part in those
        area = self._table(frame, above, "query" if above == "key" else "")
        rows, columns, is_shares = list(self._rows(frame)), self._columns(frame), step == "weights"
        values = getattr(self.head, step)[rows][:, columns]
        hidden = ~self.head.masked[rows][:, columns].isfinite()
        if step == "distance_bias":  # those of hidden tokens are never used
            values = values.masked_fill(hidden, torch.nan)
        sizes = self.head.dot_products[rows][:, columns]
        if self.head.distance_bias is not None:
            sizes = values.nan_to_num(0, 0, 0)
        limit = 1 if is_shares else UNDER_NUMBERS * limit_of(sizes)
        frame.cells(
            "grid",
            area,
            values.masked_fill(hidden, torch.nan) if is_shares else values,
            limit,
            fill="attention_fill" if is_shares else "positive",
            tip="{value}",
            down=rows,
            across=columns,
            picks=event({"token": "{row}", "key": "{column}"}),
        )
        for row, (line, covered) in enumerate(zip(values.tolist(), hidden.tolist(), strict=True)):
            for column, (value, is_hidden) in enumerate(zip(line, covered, strict=True)):
                if is_hidden and step == "distance_bias":
                    continue
                cell = area.cell(len(columns), column, len(rows), row)
                is_gone = is_hidden and step in ("masked", "weights")
                words = chance(value) if is_shares else "−∞" if is_gone else number(value, 1)
                frame.text(
                    f"cell {row} {column}",
                    *cell.middle,
                    words,
                    "muted" if is_gone else "ink",
                    room=cell.width - 6,
                )
                frame.cue(f"cell {row} {column}", 0.5, 0.85)
        place = columns.index(self.chosen.key), len(rows), rows.index(self.chosen.query)
        frame.box("chosen", area.cell(len(columns), *place), "", "ink", 4)
        if above != "value":
            self._foot(frame, self._some_numbers if above else "")
        return area

    def _results(
        self,
        frame: Frame,
        name: str,
        area: Area,
        values: Tensor,
        numbers: list[int],
        picks: dict[str, object],
        stroke: str,
        limit: float = 0,
    ) -> None:
        rows = list(self._rows(frame))
        does = event(
            {"token": "{row}"} | picks, **({"action": "column"} if "column" in picks else {})
        )
        more: dict[str, Any] = {
            "down": rows,
            "across": numbers,
            "tip": "Number {column}: {value}",
            "picks": does,
        }
        drawn = values[rows][:, numbers]
        frame.cells(name, area, drawn, limit or _usual_size(drawn), stroke, **more)

    def _mark(self, frame: Frame, area: Area, numbers: list[int], chosen: int) -> None:
        rows = self._rows(frame)
        cell = area.cell(
            len(numbers), numbers.index(chosen), len(rows), rows.index(self.chosen.query)
        )
        frame.box("chosen number", cell, "", "ink", 2)

    def output(self, frame: Frame) -> None:
        if frame.is_tall:
            area = self._beside_readers(frame)
        else:
            grid = self.grid("weights", frame, above="value")
            area = Area(grid.right + 28, grid.y, 150, grid.height)
            frame.text("gives", grid.right + 13, grid.middle[1], "→", "muted")
        self._title(frame, "mixes", area.middle[0], area.y - 20, "each one's mix", "value")
        name = f"head {self.chosen.head}"
        self._results(
            frame, name, area, self.head.output, self._own, {"dimension": "{column}"}, "value"
        )
        frame.cue(name, 0.6, 1, wipe_y=1)
        self._mark(frame, area, self._own, self.chosen.dimension)
        self._foot(frame, self._some_numbers)

    def _beside_readers(self, frame: Frame) -> Area:
        rows, (top, pitch) = self._rows(frame), self._line(frame, 0)
        for at, token in enumerate(rows):
            self._chip(
                frame, "query", token, Area(1, top + pitch * at + 1, frame.pick(116, 72), pitch - 2)
            )
        left = frame.pick(128, 80)
        return Area(left, top, frame.width - left - 4, pitch * len(rows))

    def concatenate(self, frame: Frame) -> None:
        area, d_k = self._beside_readers(frame), self.head.output.size(1)
        count = self.joined.size(1) // d_k
        heads = window(count, self.chosen.head, frame.pick(12, 4))
        rows = list(self._rows(frame))
        limit = _usual_size(self.joined[rows].view(len(rows), count, d_k)[..., self._own])
        for at, head in enumerate(heads):
            place, is_own = area.cell(len(heads), at), head == self.chosen.head
            place = place._replace(x=place.x + 4, width=place.width - 8)
            numbers = [head * d_k + each for each in self._own]
            self._results(
                frame,
                f"head {head}",
                place,
                self.joined,
                numbers,
                {"column": "{column}"},
                "value" if is_own else "line",
                limit,
            )
            frame.text(
                f"head {head} is",
                place.middle[0],
                area.y - 18,
                f"head {head}",
                "value" if is_own else "muted",
                bold=is_own,
            )
            if is_own:
                self._mark(frame, place, self._own, self.chosen.dimension)
        some = f"{len(heads)} of the {count}" if len(heads) < count else f"all {count}"
        self._title(
            frame, "side by side", area.middle[0], area.y - 52, f"the mixes of {some} heads", "ink"
        )
        self._foot(frame, self._some_numbers)

    def project(self, frame: Frame) -> None:
        area, width = self._beside_readers(frame), self.projected.size(1)
        numbers = self._numbers(width, self.chosen.output, frame.pick(48, 16))
        self._results(
            frame, "blended", area, self.projected, numbers, {"output": "{column}"}, "attention"
        )
        frame.cue("blended", 0.2, 0.9, wipe_x=1)
        self._title(
            frame,
            "change",
            area.middle[0],
            area.y - 20,
            "the change to each token's vector",
            "attention",
        )
        self._mark(frame, area, numbers, self.chosen.output)
        self._foot(frame, f"{len(numbers)} of its {width:,} numbers")
