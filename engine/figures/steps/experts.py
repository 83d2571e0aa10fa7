"""A mixture's experts as tiles, of which the router lights a few for one token."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ...analysis.experts import Routing
from ..film.frame import Frame
from ..film.lettering import width_of
from ..film.parts import odds_row
from ..film.shapes import Area
from ..film.words import number
from ..markup import percent

MOST_LISTED = 8


def grid_for(count: int, room: Area, flatness: float = 1) -> tuple[int, int]:
    """Columns and rows for cells about `flatness` times as wide as high, with few left empty."""
    ideal = max(1, round(math.sqrt(count * room.width / room.height / flatness)))
    near = range(max(1, ideal * 3 // 4), ideal * 5 // 4 + 1)
    columns = min(near, key=lambda each: (count % each > 0, abs(each - ideal)))
    return columns, math.ceil(count / columns)


def laid_out(values: Tensor, columns: int, rows: int) -> Tensor:
    return F.pad(values, (0, columns * rows - len(values)), value=torch.nan).view(rows, columns)


@dataclass(frozen=True)
class Tiles:
    frame: Frame
    room: Area
    routing: Routing
    each: int  # neurons

    def _tile(self, expert: int) -> Area:
        columns, rows = grid_for(len(self.routing.scores), self.room, 1.2)
        return self.room.cell(columns, expert % columns, rows, expert // columns).grown(-2)

    def _inside(self, expert: int) -> Area:
        """Under the tile's name."""
        tile, name = self._tile(expert).grown(-3), self.frame.small
        return Area(tile.x, tile.y + name, tile.width, max(2, tile.height - name))

    def square(self, neuron: int) -> Area:
        expert, own = divmod(neuron, self.each)
        columns, rows = grid_for(self.each, self._inside(expert))
        return self._inside(expert).cell(columns, own % columns, rows, own // columns)

    def _name(self, expert: int) -> str:
        """As much as fits, and the same for every tile."""
        share, room = self.routing.chosen.get(expert), self._tile(0).width - 4
        last = len(self.routing.scores) - 1
        for before, after in (("expert {}", ": {}"), ("{}", ": {}"), ("{}", "")):
            if width_of(before.format(last) + after.format("88%"), self.frame.small) <= 1.1 * room:
                break
        return before.format(expert) + (after.format(f"{share:.0%}") if share else "")

    def outlines(self) -> None:
        frame, routing = self.frame, self.routing
        for expert, score in enumerate(routing.scores):
            tile, name, share = self._tile(expert), f"expert {expert}", routing.chosen.get(expert)
            fate = "switched off" if expert in routing.closed else "not used"
            fate = f"its share is {percent(share)}" if share else fate
            look = ("feed_forward_fill", "feed_forward") if share else ("panel", "")
            tip = f"Expert {expert} scored {number(score)}: {fate}"
            frame.box(name, tile, *look, radius=5, tip=tip)
            at = tile.middle[0], tile.y + frame.small / 2 + 2
            ink, room = "ink" if share else "muted", tile.width - 4
            frame.text(name, *at, self._name(expert), ink, room=room, bold=bool(share))
            if expert in routing.closed:
                frame.text(f"{name} off", *self._inside(expert).middle, "off", "second", bold=True)

    def scores(self) -> None:
        for expert, score in enumerate(self.routing.scores):
            if expert not in self.routing.closed:
                inside, name = self._inside(expert), f"score {expert}"
                ink = "feed_forward" if expert in self.routing.chosen else "muted"
                size = self.frame.large if inside.width > 70 else 0
                self.frame.text(name, *inside.middle, number(score), ink, size, room=inside.width)
                self.frame.cue(name, 0.4, 0.6)

    def neurons(self, values: Tensor, limit: float, **more: object) -> None:
        """Those of the chosen experts. The others' are never worked out."""
        for expert in self.routing.chosen:
            inside, first = self._inside(expert), expert * self.each
            grid = laid_out(values[first : first + self.each], *grid_for(self.each, inside))
            name = f"neurons of {expert}"
            self.frame.cells(name, inside, grid, limit, first=first, **more)  # type: ignore[arg-type]
            self.frame.cue(name, 0.5, 1)

    def listed(self) -> None:
        """The chosen, with their shares."""
        frame, chosen = self.frame, list(self.routing.chosen.items())[:MOST_LISTED]
        if not chosen:
            return
        pitch = min(44, self.room.height / len(chosen))
        top = self.room.middle[1] - pitch * len(chosen) / 2
        more = "" if len(chosen) == len(self.routing.chosen) else f"{len(chosen)} largest "
        at = frame.pick((1025, top - 18), (180, 326))
        frame.text("shares", *at, f"the {more}shares", "feed_forward", frame.medium, bold=True)
        for at_row, (expert, share) in enumerate(chosen):
            wide = Area(900, top + pitch * at_row, 250, pitch - 2)
            tall = Area(4 + 180 * (at_row % 2), 339 + 28 * (at_row // 2), 172, 26)
            odds_row(
                frame, f"share {expert}", frame.pick(wide, tall), f"expert {expert}", share, False
            )
        frame.cue_the_rest(0.7, 0.95)
