"""The picture of the whole model: a lane for each token, through every block.

Lanes run across a wide screen and down a phone's, so places are given as along and across.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ...analysis.flow import Flow
from ...lazy import cached_property
from ..charts import typical_limit
from ..film.frame import Frame, curve, straight
from ..film.parts import heading, odds_row, shown, vector
from ..film.shapes import Area
from ..markup import Event, counted
from .cast import Cast
from .table import token_chip

LEAST_DRAWN = 0.08  # of what a lane takes in
THICKEST = 8  # pixels, for all of it


@dataclass(frozen=True)
class Lanes:
    frame: Frame
    cast: Cast
    flow: Flow
    end: float  # along, where the last block ends
    last_edge: float  # across, as far as the lanes may reach
    margin: float = 0  # across, room to leave before the first

    @cached_property
    def slots(self) -> list[range]:
        return self.cast.slots(self.frame)

    @cached_property
    def pitch(self) -> float:
        return min(self.frame.pick(58, 64), (self.last_edge - self._first_edge) / len(self.slots))

    @cached_property
    def _first_edge(self) -> float:
        return self.frame.pick(76, 66) + self.margin

    @cached_property
    def edges(self) -> tuple[float, float]:
        return self._first_edge, self._first_edge + self.pitch * len(self.slots)

    @cached_property
    def start(self) -> float:
        return self.frame.pick(232, 128)

    @cached_property
    def n_blocks(self) -> int:
        return len(self.flow.takes)

    @cached_property
    def n_reading(self) -> int:
        """The blocks of an encoder that comes first."""
        return self.n_blocks - self.cast.trace.n_layers

    @cached_property
    def _places(self) -> dict[int, float]:
        first = self.edges[0] + self.pitch / 2
        return {slot.start: first + self.pitch * at for at, slot in enumerate(self.slots)}

    def across(self, lane: int) -> float:
        return self._places[lane]

    def along(self, block: float) -> float:
        return self.start + (self.end - self.start) * block / self.n_blocks

    def point(self, along: float, across: float) -> tuple[float, float]:
        return (across, along) if self.frame.is_tall else (along, across)

    def area(self, along: tuple[float, float], across: tuple[float, float]) -> Area:
        (x, y), (right, bottom) = map(self.point, along, across)
        return Area(x, y, right - x, bottom - y)

    def on_lane(self, lane: int, along: tuple[float, float], most: float) -> Area:
        half = min(most, self.pitch - self.frame.pick(4, 2)) / 2
        return self.area(along, (self.across(lane) - half, self.across(lane) + half))

    def uncover(self, name: str, start: float, end: float) -> None:
        self.frame.cue(name, start, end, **{self.frame.pick("wipe_x", "wipe_y"): 1})

    def tokens(
        self, lit: int, look: str = "reader", events: Callable[[int], dict[str, Any]] | None = None
    ) -> None:
        """Each one's chip and vector."""
        frame, cast = self.frame, self.cast
        chips = frame.pick((1, 124), (2, 76) if self.pitch < 47 else (38, 76))
        limit = typical_limit(self.flow.vectors[:, : shown(frame)])
        for slot in self.slots:
            lane, is_lit = slot.start, slot.start == lit
            more = events(lane) if events and len(slot) == 1 else {}
            area, size = self.on_lane(lane, chips, frame.pick(40, 62)), frame.pick(18, 14)
            token_chip(
                frame, cast, slot, area, look if is_lit else "plain", size, lane=lane, **more
            )
            if len(slot) == 1:
                values = self.flow.vectors[self.flow.lanes.index(lane)]
                area = self.on_lane(lane, frame.pick((138, 216), (84, 118)), frame.pick(30, 22))
                what = f"the vector of {cast.plain_name(lane)}"
                vector(frame, f"vector {lane}", area.grown(-3), values, what, limit, lane=lane)

    def track(self, slot: range, lit: int, route: str) -> None:
        colour, thickness = ("main", 3.5) if slot.start == lit else ("line", 1.5)
        self.frame.line(f"lane {slot.start}", route, colour, thickness, dashed=len(slot) > 1)

    def tracks(self, lit: int) -> None:
        ends = self.frame.pick(124, 76), self.end + 6
        for slot in self.slots:
            self.track(
                slot, lit, straight(*(self.point(at, self.across(slot.start)) for at in ends))
            )

    def block_area(self, block: int) -> Area:
        gap = min(2.5, (self.end - self.start) / self.n_blocks / 10)
        return self.area((self.along(block) + gap, self.along(block + 1) - gap), self.edges)

    def blocks(
        self, marked: int | None = None, opens: Callable[[int], Event] | None = None
    ) -> None:
        frame = self.frame
        every = 1 + int(frame.pick(24, 15) / (self.along(1) - self.along(0)))
        for block in range(self.n_blocks):
            own = block - self.n_reading if block >= self.n_reading else block
            area, is_marked = self.block_area(block), block == marked
            more = {"event": opens(block), "tip": f"Open block {own}"} if opens else {}
            edge = "attention" if is_marked else ""
            frame.box(
                f"block {block}", area, "panel", edge, 6, opacity=1 if is_marked else 0.7, **more
            )
            if own % every == 0:
                x, y = frame.pick((area.middle[0], area.y - 13), (area.x - 12, area.middle[1]))
                frame.text(f"block {block}", x, y, str(own), "muted")

    def curves(self, name: str, spans: dict[int, tuple[float, float]], lit: int) -> None:
        """For each block in `spans`, along that stretch: who reads from whom."""
        lanes = [slot.start for slot in self.slots if len(slot) == 1]
        at = self._places
        takes = self.flow.takes[:, [self.flow.lanes.index(lane) for lane in lanes]]
        given = [takes[..., slot.start : slot.stop].sum(dim=-1).tolist() for slot in self.slots]
        routes: dict[tuple[int, int], list[str]] = defaultdict(list)
        for giver, by_block in zip(self.slots, given, strict=True):
            for block, (start, end) in spans.items():
                for lane, part in zip(lanes, by_block[block], strict=True):
                    if part >= LEAST_DRAWN and lane != giver.start:
                        ends = self.point(start, at[giver.start]), self.point(end, at[lane])
                        routes[lane, round(THICKEST * part)].append(
                            curve(*ends, self.frame.is_tall)
                        )
        # Two points that draw nothing give every bundle one extent, so all are uncovered together.
        span = "".join(
            straight(*[self.point(at, self.edges[0])] * 2) for at in (self.start - 1, self.end)
        )
        thinner = min(2.2, max(0.45, (end - start) / 55))
        for (lane, thickness), each in sorted(routes.items(), key=lambda it: it[0][0] == lit):
            shape, strength = f"{name} {lane} {thickness}", 0.9 if lane == lit else 0.22
            route = "".join(each) + span
            self.frame.line(
                shape, route, "attention", thinner * thickness, opacity=strength, lane=lane
            )

    def all_curves(self, lit: int) -> None:
        spans = {n: (self.along(n), self.along(n + 1)) for n in range(self.n_blocks)}
        self.tracks(lit)
        self.curves("reads", spans, lit)

    def headings(self, lit: int, about_blocks: bool = True) -> None:
        frame, reading, own = self.frame, self.n_reading, self.cast.trace.n_layers
        stacks = {
            "blocks": (
                reading,
                self.n_blocks,
                f"{counted(own, 'block')}{frame.pick(', counted from 0', '')}",
            )
        }
        if reading:
            stacks = {
                "reading": (0, reading, f"{counted(reading, 'block')} to read"),
                "blocks": (reading, self.n_blocks, f"{counted(own, 'block')} to write"),
            }
        if frame.is_tall:
            for name, y in (("tokens", 57 if self.pitch >= 47 else 39), ("vectors", 101)):
                frame.text(f"{name} title", 0, y, name, size=15, anchor="start", bold=True)
            for name, (first, last, title) in stacks.items() if about_blocks else ():
                start, end = self.along(first), self.along(last)
                place, room = (10, (start + end) / 2), end - start - 8
                frame.text(
                    f"{name} title", *place, title, "attention", room=room, bold=True, turn=-90
                )
            if about_blocks:
                middle = (self.start + self.end) / 2
                frame.text("blocks note", 28, middle, "curves carry clues", "muted", turn=-90)
            return
        heading(frame, "tokens", 62, 14, "Tokens", "pieces of text", "ink")
        heading(frame, "vectors", 177, 14, "Vectors", "", "ink")
        if about_blocks:
            frame.cells("colour scale", Area(140, 31, 74, 12), torch.linspace(-1, 1, 7))
            for x, words in ((145, "−"), (177, "0"), (209, "+")):
                frame.text(f"scale {words}", x, 56, words, "muted")
        for name, (first, last, title) in stacks.items() if about_blocks else ():
            heading(frame, name, self.along((first + last) / 2), 14, title, "", "attention")
        if about_blocks:
            whom = self.cast.plain_name(lit)
            note = f"Curves carry clues: more if thicker. Those to {whom} are highlighted."
            if not any(shape.name.startswith("reads ") for shape in frame.shapes):
                note = "No token takes clues from another here."
            frame.text(
                "blocks note",
                self.along(self.n_blocks / 2),
                36,
                note,
                "muted",
                room=self.end - self.start,
            )

    def odds(
        self, title: str, rows: Sequence[tuple[str, float]], events: Sequence[Event] = ()
    ) -> None:
        """The best guesses, at the end of the reader's lane."""
        frame, lane = self.frame, self.across(self.cast.reader)
        if frame.is_tall:
            areas = [Area(66, self.end + 30 + 29 * at, 294, 26) for at in range(3)]
            frame.note("odds title", 0, areas[0].middle[1], 60, title, "second", "start", bold=True)
            route = straight((lane, self.end + 6), (lane, areas[0].y))
        else:
            top = min(max(self.edges[0], lane - 19), max(self.edges) - 44 * len(rows) + 4)
            top = max(top, self.edges[0])
            areas = [Area(935, top + 44 * at, 224, 38) for at in range(len(rows))]
            heading(frame, "odds", 1047, top - 44, title, "and its chance", "second")
            route = curve((self.end + 6, lane), (935, areas[0].middle[1]), downwards=False)
        frame.line("to the odds", route, "main", 3.5)
        for at, (area, (label, share)) in enumerate(zip(areas, rows, strict=False)):
            more = {"event": events[at], "tip": f"Choose {label}"} if events else {}
            odds_row(frame, f"odds {at}", area, label, share, at == 0, **more)
