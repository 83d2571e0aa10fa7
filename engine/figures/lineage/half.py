"""An encoder or a decoder, drawn. It runs across a wide screen and down a phone's."""

from collections.abc import Callable
from dataclasses import dataclass

from ...model import Config
from ..film.frame import Frame, straight
from ..film.shapes import Area, Line
from .steps import Step

JOBS = {"encoder": "reads", "decoder": "writes"}
PLACES = {
    "sinusoidal": "+ place: waves",
    "learned": "+ place: learned",
    "relative": "order: by distance",
    "rotary": "order: by turning",
}
RULES = {"sharp": "sharp rule: ReLU", "smooth": "smooth rule: GELU", "gated": "a rule and a gate"}
PART = (168, 82), (54, 132)  # its length and breadth: on a wide screen, and a tall one

Point = tuple[float, float]


@dataclass
class Half:
    """It draws one thing after another along its line."""

    frame: Frame
    step: Step
    name: str
    at: float = 0  # along: where the next thing goes
    last_sum: float = 0  # along: where the vector was last changed
    joint: Point = (0, 0)  # where it meets the other half

    @property
    def config(self) -> Config:
        return self.step.milestone.config

    @property
    def is_alone(self) -> bool:
        return len(self.step.design.halves) == 1

    @property
    def across(self) -> float:
        if self.is_alone:
            return self.frame.pick(235, 180)
        return self.frame.pick((140, 336), (86, 276))[self.name == "decoder"]

    @property
    def start(self) -> float:
        return self.frame.pick(160 if self.is_alone else 6, 88)

    def point(self, along: float, aside: float = 0) -> Point:
        return self.frame.pick((along, self.across + aside), (self.across + aside, along))

    def area(self, along: Point, aside: Point) -> Area:
        (x, y), (right, bottom) = map(self.point, along, aside)
        return Area(x, y, right - x, bottom - y)

    def room_for(self, wide: Point, tall: Point) -> Area:
        length, breadth = self.frame.pick(wide, tall)
        area = self.area((self.at, self.at + length), (-breadth / 2, breadth / 2))
        self.at += length + self.frame.pick(12, 8)
        return area

    def mark(self, name: str, area: Area, *choices: str) -> None:
        if set(choices) & set(self.step.change.choices):
            for by in (2.5, 3.7):  # two rings make a thick one
                ring = f"changed: {self.name} {name} {by}"
                self.frame.box(ring, area.grown(by), "", "second", 7 + by)
                self.frame.cue(ring, 0.65, 0.9)

    def card(self, name: str, area: Area, colour: str, title: str, *notes: str) -> None:
        frame, name = self.frame, f"{self.name} {name}"
        frame.box(name, area, "page", colour)
        (x, y), pitch = area.middle, frame.pick(23, 16)
        for row, words in enumerate([title, *notes]):
            place, ink = (x, y + pitch * (row - len(notes) / 2)), "muted" if row else colour
            frame.text(f"{name} {row}", *place, words, ink, room=area.width - 10, bold=not row)

    def places(self, under: Area) -> None:
        frame, name = self.frame, f"{self.name} places"
        area = Area(under.x, under.bottom + frame.pick(5, 3), under.width, frame.pick(26, 19))
        self.at += frame.pick(0, 22)
        frame.box(name, area, "tint", "main")
        frame.text(name, *area.middle, PLACES[self.step.design.positions], room=area.width - 8)
        self.mark("places", area, "positions")

    def norm(self, name: str) -> None:
        area, shape = self.room_for((26, 94), (18, 84)), f"{self.name} {name}"
        words = "RMS norm" if self.step.design.norm == "rms" else "norm"
        self.frame.box(shape, area, "page", "muted")
        self.frame.text(shape, *area.middle, words, room=82, turn=self.frame.pick(-90, 0))
        self.mark(name, area, "norm_position", "norm")

    def attention(self) -> None:
        design, config, area = self.step.design, self.config, self.room_for(*PART)
        sees = "sees all tokens" if self.name == "encoder" else "sees no later token"
        heads = f"{config.n_heads} heads"
        heads += f", {config.kv_heads} key sets" if design.shares_keys else ""
        self.card("attention", area, "attention", "Attention", sees, heads)
        if design.positions in ("relative", "rotary"):
            self.places(area)
        self.mark("attention", area, "shares_keys")

    def cross_attention(self) -> None:
        area = self.room_for(PART[0], (40, 132))
        self.card("cross", area, "cross_attention", "Cross-attention", "sees the encoder")
        self.joint = self.frame.pick((area.middle[0], area.y), (area.x, area.middle[1]))

    def feed_forward(self) -> None:
        design, config, area = self.step.design, self.config, self.room_for(*PART)
        words = "Feed-forward", "each token alone"
        if design.has_experts:
            words = f"{config.n_experts} experts", f"a router picks {config.experts_used}"
            self.experts(area)
        self.card("network", area, "feed_forward", *words, RULES[design.rule])
        self.mark("network", area, "rule", "has_experts")

    def experts(self, under: Area) -> None:
        """A square for each, with as many lit as a token uses."""
        frame, count = self.frame, self.config.n_experts
        columns = count // 2
        grid = Area(under.x, under.bottom + 8, under.width, 2 * under.width / columns)
        self.at += frame.pick(0, grid.height + 8)
        for expert in range(count):
            is_used = expert * 13 % count < self.config.experts_used  # scattered
            square = grid.cell(columns, expert % columns, 2, expert // columns).grown(-1)
            frame.box(f"expert {expert}", square, "feed_forward" if is_used else "line", radius=2)
            frame.cue(f"expert {expert}", 0.3, 0.8, y=under.middle[1])

    def main_line(self, name: str, *corners: Point) -> None:
        route = straight(self.point(self.last_sum), *(self.point(*each) for each in corners))
        self.frame.line(f"{self.name} {name}", route, "main", 3.5)

    def part(self, draw: Callable[[], None]) -> None:
        """With its norm, and the way round it by which the vector is kept."""
        frame, name = self.frame, draw.__name__
        leaves, aside = self.at - frame.pick(8, 5), frame.pick(-56, 73)
        if is_norm_first := self.step.design.norm_position == "pre":
            self.norm(f"{name} norm")
        draw()
        plus = self.room_for((22, 22), (16, 16))
        joins = frame.pick(*plus.middle)
        self.main_line(f"round {name}", (leaves, 0), (leaves, aside), (joins, aside), (joins, 0))
        self.last_sum = joins
        frame.box(f"{self.name} {name} sum", plus, "page", "main", 11)
        frame.text(f"{self.name} {name} sum", *plus.middle, "+", "main", bold=True)
        if not is_norm_first:
            self.norm(f"{name} norm")
        self.at += frame.pick(4, 2)

    def block(self, *parts: Callable[[], None]) -> None:
        frame, start = self.frame, self.at
        self.at += frame.pick(18, 12)
        for draw in parts:
            self.part(draw)
        area = self.area((start, self.at - 6), frame.pick((-66, 78), (-72, 79)))
        self.at += 6
        frame.box(f"{self.name} block", area, "panel", "line", 12)
        self.mark("block", area, "halves")

    def title(self) -> None:
        frame, config = self.frame, self.config
        is_source = self.name == "encoder" and not self.is_alone
        count = config.n_encoder_layers if is_source else config.n_layers
        x, y = frame.pick((self.start, self.across - 84), (self.across, 58))
        anchor, title = frame.pick("start", "middle"), f"{self.name.title()}: {JOBS[self.name]}"
        frame.text(f"{self.name} title", x, y, title, "ink", frame.medium, anchor, bold=True)
        place, note = frame.pick((x + 164, y), (x, y + 17)), f"{count} blocks like this one"
        frame.text(f"{self.name} note", *place, note, "muted", anchor=anchor)

    def draw(self) -> None:
        frame, design, first = self.frame, self.step.design, len(self.frame.shapes)
        reads_encoder = self.name == "decoder" and not self.is_alone
        self.at = self.last_sum = self.start
        text = self.room_for((140, 56), (22, 132))
        self.card("text", text, "ink", "Written so far" if reads_encoder else "Your text")
        if design.positions in ("sinusoidal", "learned"):
            self.places(text)
        middle = [self.cross_attention] if reads_encoder else []
        self.block(self.attention, *middle, self.feed_forward)
        if design.norm_position == "pre":
            self.norm("last norm")
        end = self.at
        if self.name == design.halves[-1]:
            guess = "Next token" if self.name == "decoder" else "The blank"
            self.card("guess", self.room_for((104, 56), (22, 132)), "ink", guess)
        else:
            self.joint = self.point(end)
        frame.line(f"{self.name} line", straight(self.point(self.start), self.point(end)), "muted")
        self.main_line("onward", (end, 0))
        self.title()
        # The panel goes underneath, then the lines, and the parts on top.
        own = frame.shapes[first:]
        depth = {it.name: 1 for it in own if isinstance(it, Line)}
        depth |= {f"{self.name} block": -1, f"{self.name} line": 0}
        frame.shapes[first:] = sorted(own, key=lambda shape: depth.get(shape.name, 2))
