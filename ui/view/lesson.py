"""A page as a value: its main figure, its experiments, its settings and its actions."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from engine import Edit
from engine.lazy import cached_property

from . import progress, shared
from .settings import Setting

if TYPE_CHECKING:
    from .page import Page

Section = Callable[["Page"], None]
Action = Callable[["Page", str], None]  # it gets the event's argument
Needs = Literal[
    "trace",
    "words",  # a trace, with a word chosen at first
    "steps",  # a trace, with a translator going word by word
    "text",  # the prompt, however long
    "nothing",
]


def declared_in(module: ModuleType) -> dict[str, Setting[Any]]:
    return {each.name: each for each in vars(module).values() if isinstance(each, Setting)}


@dataclass(frozen=True)
class Experiment:
    name: str  # in links and talk files
    label: str
    show: Section
    # They are drawn whatever becomes of `show`, so that what broke it can be switched back.
    switches: Callable[["Page"], Sequence[Edit]] = lambda page: ()
    then: Section | None = None  # under the switches
    # For a tab that several pages share, so that none has to declare these itself.
    settings: Sequence[Setting[Any]] = ()
    actions: Mapping[str, Action] = field(default_factory=dict)


def closing(asks: Section | Experiment, maths: Section) -> list[Experiment]:
    """The two tabs that every page ends with. `asks` is one question, or a stage's exercises."""
    return [
        asks if isinstance(asks, Experiment) else Experiment("predict", "Predict", asks),
        Experiment("maths", "The maths and the code", maths),
    ]


@dataclass(frozen=True, eq=False)
class Lesson:
    name: str
    hero: Section
    experiments: Sequence[Experiment]
    settings: ModuleType | None = None
    needs: Needs = "trace"
    actions: Mapping[str, Action] = field(default_factory=dict)
    # The model that it uses, given the one that is chosen.
    model_for: Callable[[str], str] = lambda chosen: chosen
    # The model that it opens on, if it has a favourite and the visitor has chosen none.
    favourite: Callable[[], str | None] = lambda: None
    # What a clicker's next press should start here, if the page is still empty.
    opening: Callable[["Page"], Callable[[], None] | None] | None = None
    # A clicker's step within a scene, forwards or back. False if the scene has no more that way.
    step_within: Callable[["Page", int], bool] | None = None
    # The block and the head that it shows until the visitor chooses either.
    first_head: Callable[["Page"], tuple[int, int]] = lambda page: (0, 0)
    uses_stand_in: bool = False  # though it needs no prompt, it runs whichever model is there
    predicts_at_choice: bool = False  # not only after the last token
    # How much of the pass must be free of overflow, for the main figure to be shown.
    hero_reads: Literal["every layer", "one layer", "no layer"] = "every layer"

    def __post_init__(self) -> None:
        of_tabs = {name: does for tab in self.experiments for name, does in tab.actions.items()}
        object.__setattr__(self, "actions", {**of_tabs, **self.actions})

    @property
    def has_trace(self) -> bool:
        return self.needs not in ("text", "nothing")

    @cached_property
    def declared(self) -> dict[str, Setting[Any]]:
        of_tabs = {it.name: it for tab in self.experiments for it in tab.settings}
        own = declared_in(self.settings) if self.settings else {}
        return declared_in(shared) | declared_in(progress) | of_tabs | own


def named(name: str) -> Lesson:
    """Imported only when first wanted, so that one page doesn't wait for all of them."""
    lesson: Lesson = importlib.import_module(f"ui.lessons.{name}.lesson").LESSON
    return lesson
