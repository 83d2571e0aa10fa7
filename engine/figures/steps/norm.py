"""One token's numbers as bars, through each step of a norm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from markupsafe import Markup
from torch import Tensor

from ...analysis.norms import mean_and_spread, root_mean_square
from ...lazy import cached_property
from ..film.frame import Frame, straight
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import number
from ..glossary import explained as say
from ..markup import event, figure

MOST_SHRINKING = 5  # a step that shrinks the bars more than this gets a closer view
UNLEVELLED = ("before_norm", "centred")


def _ticks(limit: float) -> list[float]:
    """A round number within `limit`, either side of zero."""
    power = 10 ** math.floor(math.log10(limit))
    size = next(times * power for times in (5, 2, 1) if times * power <= limit)
    return [-size, 0, size]


@dataclass(frozen=True)
class Levelling:
    steps: Mapping[str, Tensor]  # by name, the token's vector after each
    dimension: int  # a number that must be among those drawn
    centres: bool  # RMSNorm doesn't

    @property
    def size_name(self) -> str:
        return "spread" if self.centres else "typical size"

    def size(self, step: str) -> float:
        values = self.steps[step]
        return float(mean_and_spread(values)[1] if self.centres else root_mean_square(values))

    def mean(self, step: str) -> float:
        return float(mean_and_spread(self.steps[step])[0])

    def _drawn(self, count: int) -> range:
        first = self.dimension // count * count
        return range(first, min(len(self.steps["before_norm"]), first + count))

    def _peak(self, step: str, drawn: range) -> float:
        highest = float(self.steps[step][drawn.start : drawn.stop].abs().max())
        return max(highest, self.size(step) + abs(self.mean(step)), 1e-6)

    def _bars(
        self, frame: Frame, name: str, area: Area, step: str, drawn: range, limit: float
    ) -> None:
        """On an axis that reaches `limit`, over a band as high as the numbers' size."""

        def level(value: float) -> float:
            return area.middle[1] - value / limit * area.height / 2

        middle, size = self.mean(step) if self.centres else 0, self.size(step)
        band = Area(area.x, level(middle + size), area.width, size / limit * area.height)
        frame.box(f"{name} band", band, "tint", radius=0)
        for tick in _ticks(limit):
            y, words = level(tick), f"{tick:g}".replace("-", "−")
            frame.line(f"{name} tick {tick}", straight((area.x, y), (area.right, y)), "line", 1)
            frame.text(f"{name} tick {tick}", area.x - 8, y, words, "muted", anchor="end", room=44)
        for at, value in zip(
            drawn, self.steps[step][drawn.start : drawn.stop].tolist(), strict=True
        ):
            column, (top, bottom) = (
                area.cell(len(drawn), at - drawn.start),
                sorted([level(0), level(value)]),
            )
            bar = Area(
                column.x + 0.15 * column.width, top, 0.7 * column.width, max(1, bottom - top)
            )
            frame.box(f"{name} {at}", bar, "negative" if value < 0 else "positive", radius=2)
            tip = f"Number {at}: {figure(value)}"
            frame.box(
                f"{name} column {at}",
                column,
                radius=3,
                tip=tip,
                event=event({"dimension": at}),
                is_aside=True,
            )

    def _legend(self, frame: Frame, drawn: range) -> None:
        y, count = frame.height - frame.pick(12, 30), len(self.steps["before_norm"])
        bars = f"Bars: {len(drawn)} of its {count:,} numbers. Red is above 0, blue below."
        frame.text(
            "bars are",
            frame.pick(54, 1),
            y,
            bars,
            "muted",
            anchor="start",
            room=frame.pick(560, 358),
        )
        x, y = frame.pick((640, y), (1, y + 20))
        frame.box("band is", Area(x, y - 8, 28, 16), "tint", radius=0)
        band = (
            "spread: their typical distance from average" if self.centres else "their typical size"
        )
        frame.text("band is", x + 36, y, band, "muted", anchor="start", room=frame.pick(480, 320))

    def _sizes(self, step: str) -> str:
        size = f"{self.size_name} {number(self.size(step))}"
        return f"average {number(self.mean(step))}, {size}" if self.centres else size

    @cached_property
    def _last(self) -> str:
        return "normalised" if "normalised" in self.steps else "after_norm"

    def both(self, frame: Frame) -> None:
        """Before and after levelling, on one scale unless that would hide one of them."""
        drawn, height = self._drawn(24), frame.pick(frame.height - 66, 165)
        peaks = [self._peak(step, drawn) for step in ("before_norm", self._last)]
        titles = {
            "before_norm": "As they arrive",
            self._last: "Levelled" if "normalised" in self.steps else "Unchanged",
        }
        for at, (step, title) in enumerate(titles.items()):
            area = frame.pick(
                Area(54 + 590 * at, 34, 510, height), Area(50, 28 + 206 * at, 308, height)
            )
            limit = min(max(peaks), 2 * MOST_SHRINKING * peaks[at])
            self._bars(frame, "levelled" if at else "number", area, step, drawn, limit)
            words = f"{title}: {self.size_name} {number(self.size(step))}"
            frame.text(
                f"title {at}", area.middle[0], area.y - 18, words, size=frame.large, bold=True
            )
        self._legend(frame, drawn)

    def step(self, step: str, frame: Frame) -> Words:
        drawn = self._drawn(24)
        area = frame.pick(Area(54, 34, 1100, frame.height - 66), Area(50, 34, 308, 360))
        highest = max(self._peak(each, drawn) for each in self.steps)
        alike = (each for each in self.steps if (each in UNLEVELLED) == (step in UNLEVELLED))
        own = max(self._peak(each, drawn) for each in alike)
        self._bars(
            frame,
            "number",
            area,
            step,
            drawn,
            min(highest, MOST_SHRINKING * own),
        )
        frame.text("sizes", area.middle[0], 15, self._sizes(step), size=frame.large, bold=True)
        self._legend(frame, drawn)
        frame.cue_the_rest(0.1, 0.9)
        return Words(*self._said(step), moves=1.5)

    def _said(self, step: str) -> tuple[Markup, Markup]:
        arriving, mean = figure(self.size("before_norm")), figure(self.mean("before_norm"))
        if step == "before_norm":
            return say("These are the numbers as they arrive."), say(
                "Their meaning lies in their pattern. Their size depends on the steps before."
            )
        if step == "centred":
            return say("Take their average, {}, off each one.", mean), say(
                "All the bars move by the same amount, so that their average becomes 0."
            )
        if step == "normalised":
            what = (
                "Divide each by their [[spread]], {}."
                if self.centres
                else "Divide each by their typical size, {}."
            )
            return say(what, arriving), say(
                "The pattern stays, and the size becomes {}, however large or small it was.",
                number(self.size(step)),
            )
        if "normalised" not in self.steps:
            return say("This norm is switched off."), say("The numbers leave as they came.")
        if step == "stretched" or not self.centres:
            return say("Multiply each by an amount that the model has learned."), say(
                "Some places in the list deserve to be louder. It is the same for every token."
            )
        return say("Add a learned amount to each."), say(
            "These are the numbers that the next step receives."
        )
