"""Declared settings. Controls, links, talks and the manual all read these declarations.

NEURON = Whole("neuron", "Neuron", below=lambda page: page.config.d_ff, reset_by=[MODEL])
NEURON(page)  # its value, always within range
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from engine import InputError

from . import state, url

if TYPE_CHECKING:
    from .page import Page

T = TypeVar("T")
Given: TypeAlias = "T | Callable[[Page], T]"  # fixed, or worked out from the page


class Scope(Enum):
    EVERYWHERE = "In every link. It follows the visitor from page to page"
    PAGE = "In its own page's link. It is kept for the visitor's return"
    PRIVATE = "In no link, unless its owner says so. It is kept for their return"


EVERYWHERE, PAGE, PRIVATE = Scope


def _given(value: "Given[T]", page: "Page") -> T:
    return value(page) if callable(value) else value


def written(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    name: str  # in links and talk files
    label: str
    _: KW_ONLY
    scope: Scope = PAGE
    reset_by: Sequence["Setting[Any]"] = ()  # it means nothing once one of these has changed
    sticks: bool = False  # the default that was on screen stays, whatever the visitor does next
    is_passing: bool = False  # private, and of no use in a link even to its owner
    waits_out_talks: bool = False  # private, and put aside so that no audience sees it
    tells_prompt: bool = False  # so it is private whenever the prompt is

    def __str__(self) -> str:
        return self.name

    def store(self, page_name: str) -> dict[str, str]:
        return state.view().of(state.EVERY_PAGE if self.scope is EVERYWHERE else page_name)

    def raw(self, page: "Page") -> str | None:
        """What the visitor chose, unchecked. None if they haven't."""
        assert self.name in page.lesson.declared, f"{page.lesson.name} doesn't declare {self}"
        return self.store(page.lesson.name).get(self.name)

    def __call__(self, page: "Page") -> T:
        raw = self.raw(page)
        value, complaint = self.read(raw, page)
        # What doesn't fit a stand-in may well fit the model that is on its way.
        if complaint and not page.missing:
            self.store(page.lesson.name)[self.name] = written(value)
            if state.view().from_link:
                state.notify(complaint)
        if raw is None and self.sticks and not page.missing:
            state.view().sticking[self.name] = written(value)
        return value

    def read(self, raw: str | None, page: "Page") -> tuple[T, str | None]:
        """The nearest allowed value, and why that isn't `raw` if it isn't."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class Number(Setting[float]):
    low: float = 0
    high: float
    default: "Given[float]"
    step: float

    def ends(self, page: "Page") -> tuple[float, float]:
        return self.low, self.high

    def read(self, raw: str | None, page: "Page") -> tuple[float, str | None]:
        return _in_range(self, raw, page, whole=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Whole(Setting[int]):
    low: int = 0
    below: "Given[int]"
    default: "Given[float]" = 0
    step: int = 1

    def ends(self, page: "Page") -> tuple[int, int]:
        return self.low, max(self.low, _given(self.below, page) - 1)

    def read(self, raw: str | None, page: "Page") -> tuple[int, str | None]:
        value, complaint = _in_range(self, raw, page, whole=True)
        return int(value), complaint


def _in_range(
    setting: Number | Whole, raw: str | None, page: "Page", whole: bool
) -> tuple[float, str | None]:
    low, high = setting.ends(page)
    asked = url.number_in(raw)
    value = min(max(_given(setting.default, page) if asked is None else asked, low), high)
    value = round(value) if whole else value
    if raw is None or value == asked:
        return value, None
    name = setting.name.replace("_", " ").capitalize()
    return (
        value,
        f"{name} runs from {low:g} to {high:g} here, so {url.quoted(raw)} became {value:g}.",
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Setting[str]):
    options: "Given[Mapping[str, str]]"  # each value, and its label
    default: "Given[str | None]" = None  # the first, unless given

    def offered(self, page: "Page") -> Mapping[str, str]:
        return _given(self.options, page)

    def read(self, raw: str | None, page: "Page") -> tuple[str, str | None]:
        options = self.offered(page)
        if raw is not None and raw in options:
            return raw, None
        default = _given(self.default, page)
        value = default if default is not None and default in options else next(iter(options))
        if raw is None:
            return value, None
        name = self.name.replace("_", " ")
        return value, f"There is no {name} {url.quoted(raw)} here, so “{value}” is shown."


@dataclass(frozen=True, eq=False)
class Flag(Setting[bool]):
    def read(self, raw: str | None, page: "Page") -> tuple[bool, str | None]:
        return raw == "1", None


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Setting[str]):
    default: "Given[str]" = ""
    most: "Given[int | None]" = 2000  # characters. A longer text is refused, and stays in its box

    def typed(self, page: "Page") -> str:
        raw = self.raw(page)
        return _given(self.default, page) if raw is None else raw

    def read(self, raw: str | None, page: "Page") -> tuple[str, str | None]:
        value, most = self.typed(page), _given(self.most, page)
        if most is not None and len(value) > most:
            raise InputError(
                f"“{self.label}” takes {most:,} characters, and this is {len(value):,}."
            )
        return value, None
