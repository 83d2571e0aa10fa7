"""Three ways to choose a text, as roads through one tree of tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ...language_model import Model
from ...lazy import cached_property
from ...run.beams import Search
from ...run.generation import Step
from .. import glosses
from ..base import Table
from ..film.frame import Frame, curve, straight
from ..film.parts import chip
from ..film.reel import Beat, Words
from ..film.shapes import Area
from ..film.words import chance
from ..glossary import explained as say
from ..markup import counted, percent, short_count

HEIGHT = 330
Road = tuple[int, ...]
WAYS = {"greedy": "Greedy", "sampling": "Sampling", "beams": "Beam search"}
COLOURS = {"greedy": "main", "sampling": "second", "beams": "ink"}


@dataclass(frozen=True)
class Tree:
    model: Model
    after: str  # the label of the last token before it
    greedy: Sequence[Step]
    sampled: Sequence[Step]
    search: Search

    @cached_property
    def roads(self) -> dict[str, Road]:
        greedy, sampled = (tuple(step.id for step in it) for it in (self.greedy, self.sampled))
        return dict(zip(WAYS, (greedy, sampled, self.search.finished[0].ids), strict=True))

    @cached_property
    def _searched(self) -> dict[Road, float]:
        return dict(beam for beams in (*self.search.kept, self.search.finished) for beam in beams)

    @cached_property
    def log_chances(self) -> dict[Road, float]:
        """Of the whole way to each token in the tree."""
        found: dict[Road, float] = {(): 0.0}
        for steps in (self.greedy, self.sampled):
            road: Road = ()
            for step in steps:
                total = found[road] + math.log(max(step.probability, 1e-45))
                found[road := (*road, step.id)] = total
        return found | self._searched

    def how_likely(self, road: Road) -> str:
        """Whole texts can be far rarer than a percentage can say. All are put in the same way."""
        total = self.log_chances[road]
        if min(self.log_chances[it] for it in (road, *self.roads.values())) > math.log(0.001):
            return percent(math.exp(total))
        odds = float(f"{math.exp(min(-total, 700)):.2g}")
        if odds < 1e6:
            return f"1 in {odds:,.10g}"
        return f"1 in {short_count(int(odds))}" if odds < 1e15 else "almost 0"

    def table(self) -> Table:
        rows: Table = [("text", "tokens", "log of its chance", "chosen by")]
        for road, total in self.log_chances.items():
            ways = " ".join(way for way, own in self.roads.items() if own == road)
            rows.append((self.model.tokenizer.decode(road), len(road), total, ways))
        return rows

    def _places(self, frame: Frame) -> dict[Road, Area]:
        """Each token follows the order of those before it, so that no two branches cross."""
        depth = max(map(len, self.log_chances))
        levels: list[list[Road]] = [[()]]
        for length in range(1, depth + 1):
            own = (road for road in self.log_chances if len(road) == length)
            order = {road: at for at, road in enumerate(levels[-1])}
            levels.append(sorted(own, key=lambda it: (order[it[:-1]], -self.log_chances[it])))
        most, places = max(map(len, levels)), {}
        for length, level in enumerate(levels):
            for at, road in enumerate(level):
                aside = at - (len(level) - 1) / 2
                if frame.is_tall:
                    pitch, y = min(120, 360 / len(level)), 14 + 366 * length / max(depth, 3)
                    places[road] = Area.around(180 + aside * pitch, y + 6, pitch - 4, 38)
                else:
                    pitch, x = min(70, 300 / most), 60 + 1024 * length / max(depth, 4)
                    size = 148 if length else 116, min(36, pitch - 4)
                    places[road] = Area.around(x, 150 + aside * pitch, *size)
        return places

    def _token(self, frame: Frame, road: Road, area: Area, is_lit: bool) -> None:
        own = math.exp(min(self.log_chances[road] - self.log_chances[road[:-1]], -1e-9))
        name, ink = f"token {road}", "ink" if is_lit else "muted"
        tip = f"The whole way to here has a chance of {self.how_likely(road)}"
        frame.box(name, area, "panel", "muted" if is_lit else "", tip=tip)
        label, (x, y) = glosses.labels(self.model, road[-1:])[0], area.middle
        at, room = frame.pick(((x - 24, y), area.width - 56), ((x, y - 8), area.width - 4))
        frame.text(name, *at, label, ink, room=room, bold=is_lit)
        at, anchor = frame.pick(((area.right - 5, y), "end"), ((x, y + 9), "middle"))
        frame.text(f"{name} chance", *at, chance(own), "muted", anchor=anchor, room=44)

    def _draw(self, frame: Frame, ways: Sequence[str], searched: int = 0) -> None:
        """The roads of these `ways`, among all that the search kept for `searched` tokens."""
        places, depth = self._places(frame), max(map(len, self.log_chances))
        chip(frame, "root", places[()], self.after, "reader")
        for road, area in [*places.items()][1:]:
            on = [way for way in ways if self.roads[way][: len(road)] == road]
            is_kept = road in self._searched and len(road) <= searched
            if not on and not is_kept:
                continue
            drawn, before = len(frame.shapes), places[road[:-1]]
            for way in on or [""]:
                shift = 5 * ([*WAYS].index(way) - 1) if way else 0
                ends = frame.pick(
                    [(before.right, before.middle[1] + shift), (area.x, area.middle[1] + shift)],
                    [(before.middle[0] + shift, before.bottom), (area.middle[0] + shift, area.y)],
                )
                route = curve(ends[0], ends[1], frame.is_tall)
                frame.line(f"{way} to {road}", route, COLOURS.get(way, "muted"), 3.5 if way else 1)
            self._token(frame, road, area, bool(on) or not ways)
            for shape in frame.shapes[drawn:]:
                frame.cue(shape.name, 0.9 * (len(road) - 1) / depth, 0.9 * len(road) / depth)
        for at, way in enumerate(WAYS):
            x, y = frame.pick((200 + 290 * at, 318), (4 + 120 * at, 418))
            words = WAYS[way] + frame.pick(": ", "\n") + self.how_likely(self.roads[way])
            if way in ways:
                frame.line(way, straight((x, y), (x + 16, y)), COLOURS[way], 3.5)
                room = frame.pick(260, 92)
                frame.text(way, x + 22, y, words, COLOURS[way], 0, "start", room, bold=True)
                frame.cue(way, 0.85, 1)

    def _beat(self, step: str, frame: Frame) -> Words:
        width, depth = len(self.search.finished), len(self.search.kept)
        ways = {"all": [*WAYS], "keep": []}.get(step, [step])
        self._draw(frame, ways, 0 if step in ("greedy", "sampling") else depth)
        caption, line = {
            "all": (
                "Three ways to choose, on one tree.",
                "Beside each token is its chance at that point. A whole text's chance, at the "
                "foot, is those along its road multiplied together.",
            ),
            "greedy": (
                "Greedy takes the likeliest token each time.",
                "It never looks back, though a less likely token might lead to a likelier text.",
            ),
            "sampling": (
                "Sampling rolls a loaded die for each token.",
                "Chatbots write like this, so their replies vary. At temperature 0 it is greedy.",
            ),
            "keep": (
                "[[Beam search]] keeps {} going at once.",
                "Each time it tries every next token on each, and keeps the texts that are "
                "likeliest as a whole. A branch that stops has been outdone, or has ended.",
            ),
            "beams": (
                "At the end, it takes the likeliest that it has.",
                "It can still miss the very best, if that began with a token that it dropped.",
            ),
        }[step]
        return Words(say(caption, counted(width, "text")), say(line), moves=3)

    @property
    def beats(self) -> dict[str, Beat]:
        return {step: partial(self._beat, step) for step in ("all", "keep", *WAYS)}
