"""What a lesson is given: the model, the prompt's trace, and what the visitor has chosen."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import streamlit as st
from markupsafe import Markup

from engine import Config, Edit, InputError, Model, Trace, abilities
from engine.analysis import overflow
from engine.analysis.prediction import Guess, top_guesses
from engine.checkpoints import catalogue
from engine.errors import NumbersOverflowedError
from engine.figures import glosses
from engine.figures.markup import placed_chip
from engine.language_model import Prompt
from engine.lazy import cached_property

from ..server import passes, traces
from ..server.adapters import Base
from ..server.limits import prompt_tokens
from ..server.visitors import Visitor
from . import changes, state, url
from .lesson import Lesson
from .shared import BOS, HEAD, IDS, LAYER, OFF, OWN, OWN_MODEL, PRESENT, STACK, TEXT, TOKEN, WRITTEN

GUESSES = 5


@dataclass
class Page:
    lesson: Lesson
    visitor: Visitor
    model: Model
    choice: str  # the name that opens this model
    missing: str | None = None  # a model that isn't on disk yet, for which this one stands in
    under_adapter: tuple[Base, Model] | None = None  # if `model` has one
    ignores_overflow: bool = False  # only a layer before it is looked at
    afterwards: list[Callable[[], None]] = field(default_factory=list)  # once all of it is drawn

    def set(self, wanted: changes.Changes) -> None:
        changes.apply(self.lesson.name, wanted)

    @property
    def base(self) -> Base:
        """What opens `untaught`."""
        own = OWN(self) if self.choice == OWN_MODEL else ""
        return self.under_adapter[0] if self.under_adapter else Base(self.choice, own)

    @property
    def untaught(self) -> Model:
        """The model, without any adapter."""
        return self.under_adapter[1] if self.under_adapter else self.model

    @property
    def config(self) -> Config:
        return self.model.config

    @cached_property
    def can(self) -> abilities.Abilities:
        return abilities.of(self.model)

    @property
    def presenting(self) -> bool:
        return PRESENT(self)

    @cached_property
    def text(self) -> str:
        return TEXT(self)

    @cached_property
    def bos(self) -> bool:
        """Does every text get a start mark? The choice waits while a model has none to add."""
        return BOS(self) and self.model.bos_id is not None

    def encode(self, text: Prompt) -> list[int]:
        """Any text as the model reads it here: with the start mark if chosen, within the limit."""
        return self.model.encode(text, prompt_tokens(self.model), bos=self.bos)

    @cached_property
    def own_ids(self) -> list[int]:
        """The prompt's, before any start mark is added."""
        exact = url.read_ids(IDS(self), self.config.vocab_size)
        spells_text = exact is not None and self.model.tokenizer.decode(exact) == self.text
        prompt = exact if exact and spells_text else self.text
        return self.model.encode(prompt, prompt_tokens(self.model))

    @cached_property
    def ids(self) -> list[int]:
        return self.encode(self.own_ids)

    @property
    def n_added(self) -> int:
        """1 if the start mark has been put before the prompt, and otherwise 0."""
        return len(self.ids) - len(self.own_ids)

    @cached_property
    def edits(self) -> frozenset[Edit]:
        edits, problems = url.read_edits(OFF(self), self.config)
        if problems and not self.missing and self.lesson.needs != "nothing":  # or not their model
            self.set({OFF: url.write_edits(edits)})
            for problem in problems if state.view().from_link else ():
                state.notify(problem)
        return edits

    @cached_property
    def written(self) -> list[int] | None:
        """A translator's output so far, if it goes step by step."""
        if self.can.read_source and self.lesson.needs == "steps":
            return url.read_ids(WRITTEN(self), self.config.vocab_size) or []
        return None

    @cached_property
    def recorded(self) -> Trace:
        """The pass, even if its numbers overflow."""
        last = st.session_state.get("last_trace", lambda: None)()
        trace = traces.trace(self.model, self.ids, self.edits, self.written, reuse=last)
        st.session_state["last_trace"] = weakref.ref(trace)
        return trace

    @cached_property
    def overflow(self) -> overflow.Overflow | None:
        return overflow.find(self.recorded)

    @property
    def whole(self) -> Trace:
        """The pass that makes the prediction."""
        if self.overflow:
            raise NumbersOverflowedError("The numbers overflow, so nothing is predicted.")
        return self.recorded

    @property
    def trace(self) -> Trace:
        """The stack being looked at. Only a translator has two."""
        return self.in_stack(self.recorded if self.ignores_overflow else self.whole)

    @property
    def shows_whole_output(self) -> bool:
        """The model has read a source, and written all that it makes of it."""
        return self.can.read_source and self.written is None

    @cached_property
    def in_encoder(self) -> bool:
        return self.shows_whole_output and STACK(self) == "encoder"

    def in_stack(self, trace: Trace) -> Trace:
        return trace.encoder if trace.encoder and self.in_encoder else trace

    def trace_of(self, text: Prompt) -> Trace:
        """Another prompt through the same model, with the same parts off."""
        trace = traces.trace(self.model, self.encode(text), self.edits, is_second=True)
        if overflow.find(trace):
            raise InputError("With these parts off, its numbers overflow.")
        return trace

    @cached_property
    def shown_ids(self) -> list[int]:
        return self.in_stack(self.recorded).ids if self.can.read_source else self.ids

    @cached_property
    def labels(self) -> list[str]:
        return self.labels_of(self.shown_ids)

    def label(self, id_: int) -> str:
        return self.labels_of([id_])[0]

    def answer(self, id_: int) -> str:
        """For an id that was predicted. A classifier's are its labels, and no tokens."""
        return glosses.answer(self.model, id_)

    def labels_of(self, ids: Sequence[int]) -> list[str]:
        return glosses.labels(self.model, ids)

    @cached_property
    def token(self) -> int:
        return TOKEN(self)

    def first_choice(self) -> int:
        usual = self.usual_token(self.shown_ids)
        if self.lesson.needs != "words":
            return usual
        is_word = (self.model.tokenizer.token(id_).strip().isalpha() for id_ in self.shown_ids)
        return max((at for at, yes in enumerate(is_word) if yes), default=usual)

    def usual_token(self, ids: Sequence[int]) -> int:
        """The first mask, or the last token after which there is more than the end to predict."""
        tokenizer = self.model.tokenizer
        if self.can.classify:  # its label comes from the first
            return 0
        if (mask := tokenizer.roles.get("mask")) in ids:
            return ids.index(mask)
        added_last = self.can.fill_blanks and ids[-1] in tokenizer.special_ids
        return max(0, len(ids) - (2 if added_last or self.shows_whole_output else 1))

    @property
    def chip(self) -> Markup:
        return placed_chip(self.labels, self.token)

    @property
    def quoted_token(self) -> str:
        """For a picture, which can't hold a chip."""
        return f"“{self.labels[self.token].removeprefix('·')}”"

    @property
    def chosen_head(self) -> str:
        return f"block {self.layer}, head {self.head}"

    @property
    def n_layers(self) -> int:
        return self.config.n_encoder_layers if self.in_encoder else self.config.n_layers

    @cached_property
    def first_head(self) -> tuple[int, int]:
        """A link that names only one of the two means 0 for the other."""
        is_chosen = LAYER.raw(self) is not None or HEAD.raw(self) is not None
        return (0, 0) if is_chosen else self.lesson.first_head(self)

    @cached_property
    def layer(self) -> int:
        return LAYER(self)

    @cached_property
    def head(self) -> int:
        return HEAD(self)

    @cached_property
    def position(self) -> int:
        """Where in `whole` the prediction on screen is made."""
        if self.in_encoder or self.can.classify:
            return 0
        follows_choice = (
            self.lesson.predicts_at_choice or self.can.fill_blanks or self.shows_whole_output
        )
        if not follows_choice:
            return len(self.shown_ids) - 1
        return self.usual_token(self.shown_ids) if TOKEN.raw(self) is None else self.token

    @property
    def model_title(self) -> str:
        """For where there is no picker. A path would tell others about this computer."""
        return catalogue.title(self.choice) if self.choice in catalogue.NAMES else self.model.name

    def guesses(self, count: int = GUESSES) -> list[Guess]:
        return passes.compute(top_guesses, self.whole, self.position, count)

    def guesses_of(self, other: Trace, count: int = GUESSES) -> list[Guess]:
        same_place = min(self.position, len(other) - 1)
        position = same_place if other.encoder else self.usual_token(other.ids)
        return passes.compute(top_guesses, other, position, count)

    @property
    def has_ended(self) -> bool:
        """Has a translation that goes step by step written its end token?"""
        return bool(self.written) and self.shown_ids[self.position] in self.model.tokenizer.end_ids

    def edit(self, part: str, head: int | None = None) -> Edit:
        """`part` in the chosen layer."""
        return Edit(part, self.layer, head, encoder=self.in_encoder)

    def is_off(self, part: str) -> bool:
        """In the chosen layer and head, whether by a switch or because it was trained without."""
        edits = self.edits | self.model.without
        return any(
            edit.part == part
            and edit.head in (None, self.head)
            and (edit.layer is None or (edit.layer, edit.encoder) == (self.layer, self.in_encoder))
            for edit in edits
        )
