"""What a page script is given: the model, the prompt's trace, and what the visitor has chosen."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import streamlit as st
from markupsafe import Markup

from engine import Config, Edit, Model, Trace
from engine.analysis.prediction import Guess, top_guesses
from engine.tokenizers import display

from . import passes, state, url
from .markup import placed_chip
from .settings import limits


@dataclass
class Page:
    model: Model
    text: str
    ids: list[int]
    edits: frozenset[Edit]
    written: list[int] | None = None  # a translator's output so far, if it goes step by step
    about_words: bool = False  # it starts on a word, not on [MASK] or a full stop

    @property
    def config(self) -> Config:
        return self.model.config

    @property
    def translates(self) -> bool:
        return self.model.objective == "translate"

    @cached_property
    def whole(self) -> Trace:
        """The pass that makes the prediction."""
        if self.written is not None:
            return passes.compute(_translating, self.model, self.ids, self.edits, self.written)
        last = st.session_state.get("last_trace", lambda: None)()
        trace = passes.compute(Model.trace, self.model, self.ids, self.edits, reuse=last)
        st.session_state["last_trace"] = weakref.ref(trace)
        return trace

    def let_go(self) -> None:
        """Widgets' callbacks keep a page alive, and must not keep its trace outside the budget."""
        vars(self).pop("whole", None)

    @cached_property
    def in_encoder(self) -> bool:
        if not self.translates or self.written is not None:
            return False
        return state.choice("stack", ("decoder", "encoder")) == "encoder"

    @property
    def trace(self) -> Trace:
        """The stack being looked at. Only a translator has two."""
        return self.in_stack(self.whole)

    def in_stack(self, trace: Trace) -> Trace:
        return trace.encoder if trace.encoder and self.in_encoder else trace

    def trace_of(self, text: str) -> Trace:
        """Another prompt through the same model, with the same parts off."""
        ids = self.model.encode(text, limits().prompt_tokens)
        return passes.compute(Model.trace, self.model, ids, self.edits)

    @cached_property
    def shown_ids(self) -> list[int]:
        return self.trace.ids if self.translates else self.ids

    @cached_property
    def labels(self) -> list[str]:
        return display.labels(self.model.tokenizer, self.shown_ids)

    def label(self, id_: int) -> str:
        return display.label(self.model.tokenizer, id_)

    @cached_property
    def token(self) -> int:
        usual, tokenizer = self.usual_token(self.shown_ids), self.model.tokenizer
        if self.about_words:
            is_word = (tokenizer.token(id_).strip().isalpha() for id_ in self.shown_ids)
            usual = max((at for at, yes in enumerate(is_word) if yes), default=usual)
        return state.integer("token", 0, len(self.shown_ids) - 1, usual)

    def usual_token(self, ids: Sequence[int]) -> int:
        """The first mask, or the last token after which there is more than the end to predict."""
        tokenizer = self.model.tokenizer
        if (mask := tokenizer.roles.get("mask")) in ids:
            return ids.index(mask)
        added_last = self.model.objective == "masked" and ids[-1] in tokenizer.special_ids
        translated = self.translates and self.written is None
        return max(0, len(ids) - 1 - (added_last or translated))

    @property
    def chip(self) -> Markup:
        return placed_chip(self.labels, self.token)

    @cached_property
    def layer(self) -> int:
        n_layers = self.config.n_encoder_layers if self.in_encoder else self.config.n_layers
        return state.integer("layer", 0, n_layers - 1, 0)

    @cached_property
    def head(self) -> int:
        return state.integer("head", 0, self.config.n_heads - 1, 0)

    @cached_property
    def position(self) -> int:
        """Where in `whole` the prediction on screen is made."""
        if self.in_encoder:
            return 0
        follows_choice = self.model.objective == "masked" or (
            self.translates and self.written is None
        )
        if not follows_choice:
            return len(self.whole) - 1
        return self.usual_token(self.shown_ids) if state.get("token") is None else self.token

    def guesses(self, count: int = 5) -> list[Guess]:
        return passes.compute(top_guesses, self.whole, self.position, count)

    def guesses_of(self, other: Trace, count: int = 5) -> list[Guess]:
        position = (
            min(self.position, len(other) - 1) if self.translates else self.usual_token(other.ids)
        )
        return passes.compute(top_guesses, other, position, count)

    @property
    def has_ended(self) -> bool:
        """Has a translation that goes step by step written its end token?"""
        return bool(self.written) and self.whole.ids[-1] in self.model.tokenizer.end_ids

    def edit(self, part: str, head: int | None = None) -> Edit:
        """`part` in the chosen layer."""
        return Edit(part, self.layer, head, encoder=self.in_encoder)

    def appending(self, added: Sequence[int]) -> dict[str, object]:
        """The changes to the view that accept these predicted tokens."""
        if self.translates:
            return {"written": url.write_ids([*(self.written or []), *added]), "token": None}
        if self.model.objective == "masked":
            ids = [*self.ids[: self.position], *added, *self.ids[self.position + 1 :]]
            own = [ids[at] for at in self.model.tokenizer.own_places(len(ids))]
            return {"text": self.model.tokenizer.decode(own), "token": None}
        return showing(self.model, [*self.ids, *added], self.text, self.ids)


def showing(
    model: Model, ids: Sequence[int], text: str = "", text_ids: Sequence[int] = ()
) -> dict[str, object]:
    """A view of exactly these ids. Where `text` spells their beginning, it is kept as typed."""
    tokenizer = model.tokenizer
    whole = tokenizer.decode(ids)
    typed = text.rstrip(" ") if tokenizer.kind == "word" else text
    kept = typed + whole[len(tokenizer.decode(text_ids)) :]
    if tokenizer.framed(tokenizer.encode(kept)) == list(ids):
        return {"text": kept, "token": None}
    # Typed afresh, this text would be cut into other tokens.
    return {"text": whole, "ids": url.write_ids(ids), "token": None}


def _translating(model: Model, ids: list[int], edits: frozenset[Edit], output: list[int]) -> Trace:
    return model.trace(ids, edits, output=output)
