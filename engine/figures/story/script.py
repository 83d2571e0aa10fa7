"""What every beat is given."""

from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

from ... import abilities
from ...analysis import flow
from ...analysis.norms import reads_through_a_norm
from ...analysis.story import Facts
from ...language_model import Model, model_of
from ...lazy import cached_property
from ...model import Config
from ...run.trace import Trace
from ..film.frame import Frame
from ..film.reel import Words
from ..film.words import quoted
from ..markup import Event, event
from .cast import Cast, names_of, output_name


@dataclass(frozen=True)
class Script:
    facts: Facts
    is_live: bool = False  # in the app, where a click can ask for more
    is_opening: bool = False  # only the first beat is wanted, so nothing need be picked yet

    @property
    def trace(self) -> Trace:
        return self.facts.trace

    @property
    def model(self) -> Model:
        return model_of(self.trace)

    @property
    def config(self) -> Config:
        return self.model.config

    @property
    def can(self) -> abilities.Abilities:
        return abilities.of(self.model)

    @cached_property
    def cast(self) -> Cast:
        facts = self.facts
        if self.is_opening:
            return Cast(self.trace, facts.position)
        wanted = [facts.example, facts.favourite, facts.parked_on, *facts.most_read]
        return Cast(self.trace, facts.position, [lane for lane in wanted if lane is not None])

    @cached_property
    def flow(self) -> flow.Flow:
        return flow.flow(self.trace, self.cast.lanes)

    @cached_property
    def guess_names(self) -> list[str]:
        return names_of(self.model, [guess.id for guess in self.facts.guesses])

    @property
    def answer(self) -> Markup:
        return quoted(self.guess_names[0])

    @property
    def output(self) -> str:
        return output_name(self.model)

    @property
    def reader(self) -> Markup:
        return self.cast.name(self.cast.reader)

    @property
    def plain_reader(self) -> str:
        return self.cast.plain_name(self.cast.reader)

    @property
    def copy(self) -> str:
        """What to add to a vector's name, where a part reads it through a norm."""
        return ", rescaled" if reads_through_a_norm(self.trace, self.facts.layer) else ""

    def is_off(self, part: str) -> bool:
        return self.trace.is_off(part, self.facts.layer)

    def link(self, label: str, page: str, **view: object) -> tuple[str, Event] | None:
        """To a stage page, on the same layer, head and token unless told otherwise."""
        facts = self.facts
        same = {"layer": facts.layer, "head": facts.head, "token": facts.position, "tab": None}
        stack = {"stack": None} if facts.cross else {}
        return (f"{label} →", event(same | stack | view, page=page)) if self.is_live else None

    def prompt_link(self, label: str, page: str, **view: object) -> tuple[str, Event] | None:
        stack = {"stack": "encoder"} if self.facts.cross else {}
        # For a model that fills blanks, choosing a token would change what it is asked.
        token = self.facts.position if self.can.fill_blanks else self.facts.example
        return self.link(label, page, token=token, **stack, **view)


StoryBeat = Callable[[Script, Frame], Words]
