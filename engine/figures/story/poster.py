"""Before the story starts: the whole model at a glance, with its prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ... import abilities
from ...analysis.flow import Flow
from ...analysis.prediction import Guess
from ...checkpoints import catalogue
from ...checkpoints.catalogue import BUNDLED
from ...language_model import Model
from ..base import Table
from ..film.frame import Frame
from ..film.reel import Words
from ..film.words import quoted, sentences
from ..glossary import explained as say
from ..markup import Event, event, percent
from .cast import Cast, names_of, output_name
from .lanes import Lanes

ENDS = (885, 455), (322, 360)  # of the lanes, along and across: on a wide screen, and a tall one


def odds_title(model: Model) -> str:
    can = abilities.of(model)
    return "Label" if can.classify else "Best fit" if can.fill_blanks else "Next token"


@dataclass(frozen=True)
class Poster:
    cast: Cast
    flow: Flow
    guesses: Sequence[Guess]
    lit: int  # the lane whose reading is picked out
    marked: int | None = None  # a block
    choices: Sequence[Event] = ()  # what a click on each guess sends
    link: tuple[str, Event] | None = None
    is_live: bool = False  # a click picks a token out, or opens a block

    @property
    def _has_ended(self) -> bool:
        cast = self.cast
        return bool(cast.written_from) and cast.ids[cast.reader] in cast.model.tokenizer.end_ids

    def _choosing(self, lane: int) -> dict[str, Any]:
        place = lane - self.cast.written_from
        if place < 0:
            return {}
        return {"event": event({"token": place}), "tip": f"Follow {self.cast.plain_name(lane)}"}

    def _opening(self, block: int) -> Event:
        reading = len(self.flow.takes) - self.cast.trace.n_layers
        stack = {"stack": "encoder" if block < reading else None} if reading else {}
        return event(
            {"layer": block if block < reading else block - reading, "tab": None, **stack},
            page="attention",
        )

    def _caption(self, name: str) -> Markup:
        cast, can = self.cast, abilities.of(self.cast.model)
        values = (
            catalogue.title(cast.model.name),
            quoted(name),
            percent(self.guesses[0].probability),
        )
        if can.fill_blanks:
            return say(
                "For {}, {} guesses {}, with a chance of {}.", cast.name(cast.reader), *values
            )
        if can.classify:
            return say("{} labels your text {}, with a chance of {}.", *values)
        if self._has_ended:
            return say("It has written the end mark, so the {} is done.", output_name(cast.model))
        if can.read_source:
            return say("{} would write {} next, with a chance of {}.", *values)
        return say("After {}, {} expects {}, with a chance of {}.", cast.name(cast.reader), *values)

    def __call__(self, frame: Frame) -> Words:
        cast, is_live = self.cast, self.is_live
        lanes = Lanes(frame, cast, self.flow, *frame.pick(*ENDS))
        lanes.blocks(
            None if self.marked is None else lanes.n_reading + self.marked,
            self._opening if is_live else None,
        )
        lanes.all_curves(self.lit)
        lanes.tokens(self.lit, events=self._choosing if is_live else None)
        lanes.headings(self.lit)
        names = names_of(cast.model, [guess.id for guess in self.guesses])
        rows = [(name, guess.probability) for name, guess in zip(names, self.guesses, strict=True)]
        if not self._has_ended:
            lanes.odds(odds_title(cast.model), rows, self.choices)
        how = say(
            "This [[model]] cuts your text into [[tokens]], and makes each a [[vector]]. Each "
            "runs along its own line through the [[blocks]], and {}. Press Play to watch how.",
            "the label comes out of the first"
            if abilities.of(cast.model).classify
            else "the guess comes out at the end",
        )
        is_small = cast.model.name in BUNDLED
        line = sentences(how, "It knows only a small made-up world." if is_small else "")
        if self.marked is not None:
            line = sentences(line, f"Block {self.marked} is outlined because you chose it.")
        return Words(self._caption(names[0]), line, self.link)

    def table(self) -> Table:
        """Every drawn number."""
        cast, model = self.cast, self.cast.model
        labels = [shown.label for shown in cast.spelt]
        rows: Table = [("what", "block", "token", "label", "of", "value")]
        for lane, vector in zip(self.flow.lanes, self.flow.vectors.tolist(), strict=True):
            rows += [
                ("vector", "", lane, labels[lane], at, value) for at, value in enumerate(vector)
            ]
        for block, takes in enumerate(self.flow.takes.tolist()):
            for lane, parts in zip(self.flow.lanes, takes, strict=True):
                rows += [
                    ("takes from", block, lane, labels[lane], at, part)
                    for at, part in enumerate(parts)
                    if part
                ]
        names = (model.answers.token(guess.id) for guess in self.guesses)
        return rows + [
            ("chance", "", guess.id, name, "", guess.probability)
            for guess, name in zip(self.guesses, names, strict=True)
        ]
