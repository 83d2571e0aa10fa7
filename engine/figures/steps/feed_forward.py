"""One token through one feed-forward network. The story draws its chapter with this too."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ...analysis import experts, feed_forward
from ...analysis.norms import reads_through_a_norm
from ...lazy import cached_property
from ...run.trace import Trace
from ..film.frame import Frame, arrow, curve, straight
from ..film.parts import first_of, heading, legend, limit_of, shown, vector
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import sentences
from ..glossary import explained as say
from ..markup import counted, event
from .experts import Tiles, grid_for, laid_out

MOST_DRAWN = 4096


@dataclass(frozen=True)
class Network:
    trace: Trace
    layer: int
    token: int
    name: str  # the token's
    neuron: int  # one that must be among those drawn
    is_live: bool = False  # a click chooses a neuron, and opens its arithmetic
    is_ringed: bool = False

    def own(self, name: str) -> Tensor:
        return feed_forward.stage(self.trace, self.layer, name)[self.token]

    def is_off(self, part: str) -> bool:
        return self.trace.is_off(part, self.layer)

    @property
    def count(self) -> int:
        """Of the neurons that this token uses."""
        return experts.neurons_used(self.trace, self.layer)

    @cached_property
    def routing(self) -> experts.Routing | None:
        is_mixture = self.trace.model.config.n_experts
        return experts.routing(self.trace, self.layer, self.token) if is_mixture else None

    @property
    def _picked(self) -> str:
        assert self.routing
        return f"{len(self.routing.chosen)} of {len(self.routing.scores)} experts"

    def _room(self, frame: Frame) -> Area:
        return frame.pick(Area(310, 58, 540, frame.height - 66), Area(14, 112, 332, 200))

    def _tiles(self, frame: Frame) -> Tiles | None:
        each = experts.neurons_each(self.trace.model.config)
        return Tiles(frame, self._room(frame), self.routing, each) if self.routing else None

    @property
    def _drawn(self) -> range:
        first = self.neuron // MOST_DRAWN * MOST_DRAWN
        return range(first, min(self.count, first + MOST_DRAWN))

    def _layout(self, frame: Frame) -> tuple[Area, int, int]:
        """The neurons' area, columns and rows."""
        room = self._room(frame)
        columns, rows = grid_for(len(self._drawn), room)
        side = min(room.width / columns, room.height / rows)
        return Area.around(*room.middle, side * columns, side * rows), columns, rows

    def square(self, frame: Frame) -> Area:
        if tiles := self._tiles(frame):
            return tiles.square(self.neuron)
        area, columns, rows = self._layout(frame)
        row, column = divmod(self.neuron - self._drawn.start, columns)
        return area.cell(columns, column, rows, row)

    def _going_in(self, frame: Frame, neurons: Area) -> None:
        middle, whose = neurons.middle[1], f"vector of {self.name}"
        own = frame.pick(Area(6, middle - 17, 200, 34), Area(186, 8, 168, 28))
        at, anchor = frame.pick(((106, middle - 61), "middle"), ((0, 12), "start"))
        count = first_of(frame, self.trace.model.config.d_model)
        if reads_through_a_norm(self.trace, self.layer):
            whose = f"{self.name}, rescaled"
        heading(frame, "in", *at, whose, count, "main", anchor=anchor, room=frame.pick(212, 176))
        vector(frame, "normed", own, self.own("input"), f"the {whose}", stroke="main")
        how, where = "× learned numbers", "into every neuron →"
        if self.routing:
            picked = self._picked
            how, where = frame.pick("the router", f"the router picks {picked}"), f"picks {picked} →"
        if frame.is_tall:
            frame.line("widens", arrow((270, 44), (270, 76)), "muted")
            frame.text("by weights", 258, 58, how, "muted", anchor="end")
        else:
            _fan(frame, "widens", (own.right + 4, middle), neurons.x - 6, neurons)
            frame.text("by weights", 106, middle + 42, how if self.routing else f"{how},", "muted")
            frame.text("to each", 106, middle + 64, where, "feed_forward")

    def _title(self, frame: Frame, area: Area, title: str) -> None:
        place, room = (area.middle[0], area.y - 18), frame.pick(540, 356)
        frame.text(
            "neurons title", *place, title, "feed_forward", frame.medium, room=room, bold=True
        )

    def _limit(self, values: Tensor) -> float:
        """The size that gets the full colour."""
        is_comparable = not (self.trace.model.config.gated or self.routing)
        scaled_by = self.own("activated") if is_comparable else values
        if self.routing and values.any():
            scaled_by = values[values != 0]
        return float(scaled_by.abs().quantile(0.995)) or limit_of(values)

    def neurons(self, frame: Frame, name: str, opacity: float = 1) -> Area:
        picks = event({"neuron": "{cell}", "detail": 1}) if self.is_live else None
        more: dict[str, Any] = {"tip": "Neuron {cell}: {value}", "picks": picks, "opacity": opacity}
        if tiles := self._tiles(frame):
            area, values = tiles.room, self.own(name)
            self._going_in(frame, area)
            tiles.outlines()
            tiles.neurons(values, self._limit(values), **more)
            title = f"{self._picked} in use: {self.count:,} neurons"
        else:
            (area, columns, rows), drawn = self._layout(frame), self._drawn
            self._going_in(frame, area)
            values = self.own(name)[drawn.start : drawn.stop]
            grid, limit = laid_out(values, columns, rows), self._limit(values)
            frame.cells("neurons", area, grid, limit, "feed_forward", first=drawn.start, **more)
            some = "" if len(drawn) == self.count else f"{len(drawn):,} of "
            title = f"{some}{self.count:,} neurons, one to a square"
        if self.is_ringed:
            title += f". Ringed: number {self.neuron}"
        self._title(frame, area, title)
        if self.is_ringed:
            frame.box("chosen", self.square(frame).grown(3), "", "ink", 4)
        return area

    def route(self, frame: Frame) -> Words:
        """Only for a mixture."""
        tiles = self._tiles(frame)
        assert tiles
        routing = tiles.routing
        self._going_in(frame, tiles.room)
        self._title(frame, tiles.room, "the router's score for each expert")
        tiles.outlines()
        frame.cue("widens", 0.2, 0.4, wipe_x=1)
        frame.cue_the_rest(0.1, 0.4)
        tiles.scores()
        tiles.listed()
        passed_over = "It passes over any that is switched off." if routing.closed else ""
        return Words(
            say(
                "A [[router]] picks {} of the {} [[experts]].",
                len(routing.chosen),
                len(routing.scores),
            ),
            sentences(
                say(
                    "Each is a small network of {}. The highest scores win, and become shares of "
                    "100%. The rest do no work.",
                    counted(tiles.each, "neuron"),
                ),
                passed_over,
            ),
            moves=2.6,
        )

    def widen(self, frame: Frame) -> Words:
        middle = self.neurons(frame, "expanded").middle[1]
        frame.cue("normed", 0.1, 0.45)
        frame.cue("widens", 0.4, 0.6, wipe_x=1)
        frame.cue("neurons", 0.5, 1, **{frame.pick("wipe_x", "wipe_y"): 1})
        x, y = frame.pick((900, middle - 19), (60, 360))
        legend(frame, (x, y), (x, y + 38), "above zero: a good fit", "below zero: a poor fit")
        return Words(
            say(
                "{}{:,} small detectors each test the vector.",
                "In the chosen experts, " if self.routing else "",
                self.count,
            ),
            say(
                "Each is called a [[neuron]]. It multiplies the vector's numbers by [[weights]] of "
                "its own and adds them up, to see how well the vector fits its pattern."
            ),
            moves=2.4,
        )

    def _rule(self, frame: Frame, middle: float) -> None:
        """The activation as a graph."""
        area = frame.pick(Area(900, middle - 80, 240, 170), Area(170, 335, 170, 96))
        given, result = feed_forward.activation_curve(self.trace, self.layer)
        low = min(-1.0, float(result.min()))

        def at(x: float, y: float) -> tuple[float, float]:
            return area.x + area.width * (x + 4) / 8, area.y + area.height * (4 - y) / (4 - low)

        frame.line("axes", straight(at(-4, 0), at(4, 0)) + straight(at(0, low), at(0, 4)), "line")
        points = map(at, given[::2].tolist(), result[::2].tolist())
        frame.line("rule", straight(*points), "feed_forward", 3.5)
        frame.cue("rule", 0.15, 0.45, wipe_x=1)
        x, y = at(0, 0)
        frame.text("goes in", area.right, y + 16, "total →", "muted", anchor="end")
        frame.text("comes out", x - 8, area.y + 8, "passed on ↑", "muted", anchor="end")
        frame.text("zero", x + 10, y + 16, "0", "muted")
        place, anchor = frame.pick(((x, area.y - 28), "middle"), ((20, 380), "start"))
        frame.text("rule title", *place, "the rule", "feed_forward", frame.large, anchor, bold=True)

    def quieten(self, frame: Frame) -> Words:
        frame.cue("neurons", 0.45, 1)
        self._rule(frame, self.neurons(frame, "activated").middle[1])
        frame.cue_the_rest(0.2, 0.4)
        config, quiet = self.trace.model.config, self.count - int((self.own("expanded") > 0).sum())
        if self.is_off("activation"):
            return Words(
                say("A rule should quieten the poor fits, but it is switched off."),
                say("Without this [[activation]], every total is passed on as it is."),
            )
        rule = say(
            "This [[activation]] turns totals below zero into {}: here, {:,} of the {:,}.",
            "zero" if config.activation == "relu" else "nearly zero",
            quiet,
            self.count,
        )
        gate = "Then each is multiplied by a second total of its own, which may be negative."
        then = gate if config.gated else "The others are said to fire."
        if self.routing and config.gated:
            then = "Each is then multiplied by a second total of its own, and its expert's share."
        elif self.routing:
            then = "The others fire, and are multiplied by their expert's share."
        how_many = "most" if 2 * quiet > self.count else "some" if quiet else "none"
        return Words(
            say("A simple rule quietens {} of them.", how_many),
            sentences(rule, then),
            moves=2.6,
        )

    def narrow(self, frame: Frame) -> Words:
        area, keeps = self.neurons(frame, "activated"), not self.is_off("residual")
        # Side by side, the network reads the vector from before attention, and adds to this one.
        so_far = (
            "its vector after attention"
            if self.trace.model.config.side_by_side
            else "its vector so far"
        )
        rows = {
            "before": ("", so_far, "stream_in", "main"),
            "pushes": ("+" if keeps else "→", "all neurons, combined", "output", "feed_forward"),
            "last vector": ("=", "its new vector", "sum", "main"),
        }
        limit = limit_of(*(self.own(row[2])[: shown(frame)] for row in rows.values()))
        middle, pitch = area.middle[1], min(110, 0.33 * frame.height)
        for at, (name, (sign, title, tensor, colour)) in enumerate(rows.items()):
            wide = Area(936, middle - 17 + pitch * (at - 1), 218, 34)
            place = frame.pick(wide, Area(186, 330 + 42 * at, 168, 28))
            vector(frame, name, place, self.own(tensor), title, limit, colour)
            x, y = place.middle
            label, anchor = frame.pick(((x, y - 35), "middle"), ((0, y), "start"))
            frame.text(f"{name} title", *label, title, colour, frame.medium, anchor, bold=True)
            between = frame.pick((x, y - pitch / 2 - 12), (place.x - 16, y))
            frame.text(f"{name} sign", *between, sign, "muted", frame.pick(26, 22))
            for part in ("", " title", " sign"):
                frame.cue(name + part, *[(0.55, 0.7), (0.35, 0.55), (0.75, 0.95)][at])
        if not frame.is_tall:
            _fan(frame, "narrows", (930, middle), area.right + 6, area)
            frame.cue("narrows", 0.15, 0.4, wipe_x=1)
        if self.is_off("feed_forward"):
            caption = say("Feed-forward is switched off here, so it adds nothing.")
        elif keeps:
            caption = say("What the neurons pass on is added to the token's vector.")
        else:
            caption = say("Adding is switched off here, so what they pass on replaces the vector.")
        width = self.trace.model.config.d_model
        line = say("More weights narrow their {:,} numbers back to {:,}.", self.count, width)
        return Words(caption, line, moves=2.4)


def _fan(frame: Frame, name: str, point: tuple[float, float], x: float, area: Area) -> None:
    route = "".join(curve(point, (x, y), downwards=False) for y in (area.y, area.bottom))
    frame.line(name, route, "feed_forward", opacity=0.6)
