"""The tokens of a story: what they are called, and which of them there is room to show."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ... import abilities
from ...analysis import flow
from ...language_model import Model, model_of
from ...lazy import cached_property
from ...run.trace import Trace
from ...tokenizers import display
from ...training import translation
from ..base import shortened
from ..film.frame import TALL, WIDE, Frame
from ..film.words import quoted
from ..glosses import answer, glossed
from ..markup import fill

MOST_SLOTS = {WIDE: 12, TALL: 10}
MARKS = {
    "bos": "start mark",
    "eos": "end mark",
    "separator": "end mark",
    "mask": "blank",
    "unk": "unknown word",
    "pad": "filler",
}


def _bare(label: str) -> str:
    """Without the space that comes before a word."""
    return label[1:] if label[0] == "·" and label[1:2] not in ("", "·") else label


def mark_of(model: Model, id_: int) -> str:
    """What a special token stands for. Empty for any other."""
    roles = {each: role for role, each in model.tokenizer.roles.items()}
    if id_ == model.tokenizer.framed([-1])[0]:
        return MARKS["bos"]
    if id_ in roles:
        return MARKS.get(roles[id_], "mark")
    return "mark" if id_ in model.tokenizer.special_ids else ""


def _bracketed(mark: str) -> str:
    return mark and f"[{mark.split()[0]}]"


def _with_its_name(label: str) -> str:
    """A lone dot is easy to miss."""
    if label == "·":
        return "· (space)"
    is_speck = len(label) == 1 and label in ".,:;'\"-"
    return f"{label} ({unicodedata.name(label).lower()})" if is_speck else label


def token_names(model: Model, ids: Sequence[int]) -> list[str]:
    """For tokens in a list. Those that differ only by a space keep it."""
    labels = [display.label(model.tokenizer, id_) for id_ in ids]
    bare = [*map(_bare, labels)]
    return [
        _bracketed(mark_of(model, id_))
        or glossed(model, id_, label if bare.count(short) > 1 else _with_its_name(short))
        for id_, label, short in zip(ids, labels, bare, strict=True)
    ]


def names_of(model: Model, ids: Sequence[int]) -> list[str]:
    """For what a model predicts: tokens, or a classifier's labels."""
    if abilities.of(model).classify:
        return [answer(model, id_) for id_ in ids]
    return token_names(model, ids)


def output_name(model: Model) -> str:
    """What a model writes, once it has read a source. Most are trained on more than one task."""
    return "translation" if model.about == translation.ABOUT else "answer"


@dataclass(frozen=True)
class Cast:
    trace: Trace
    position: int  # of the token that predicts, in its own stack
    wanted: Sequence[int] = ()  # lanes that must be shown

    @property
    def model(self) -> Model:
        return model_of(self.trace)

    @cached_property
    def ids(self) -> list[int]:
        return flow.lane_ids(self.trace)

    @property
    def written_from(self) -> int:
        """The first lane that isn't a source text's."""
        return len(self.ids) - len(self.trace)

    @property
    def prompt(self) -> range:
        return range(self.written_from or len(self.ids))

    @property
    def reader(self) -> int:
        return self.written_from + self.position

    @cached_property
    def spelt(self) -> list[display.Shown]:
        return display.show(self.model.tokenizer, self.ids)

    @property
    def has_bos(self) -> bool:
        return self.ids[0] == self.model.bos_id

    def mark(self, lane: int) -> str:
        """GPT-2 has one token for both ends of a text, so its place says which it is."""
        return MARKS["bos"] if lane == 0 and self.has_bos else mark_of(self.model, self.ids[lane])

    def label(self, lane: int) -> str:
        if mark := self.mark(lane):
            return _bracketed(mark)
        return glossed(self.model, self.ids[lane], _bare(self.spelt[lane].label))

    def plain_name(self, lane: int) -> str:
        mark = self.mark(lane)
        return f"the {mark}" if mark else f"“{shortened(self.label(lane), 24)}”"

    def name(self, lane: int, opens: bool = False) -> Markup:
        """For a caption, whose sentence it `opens` or not."""
        if mark := self.mark(lane):
            return fill("The {}" if opens else "the {}", mark)
        return quoted(self.label(lane))

    def slot_label(self, slot: range) -> str:
        return self.label(slot.start) if len(slot) == 1 else f"{len(slot)} more"

    def slot_tip(self, slot: range) -> str:
        written = " ".join(self.spelt[lane].label for lane in slot)
        if len(slot) > 1:
            return f"{len(slot)} tokens that there is no room for: {shortened(written, 160)}"
        spaces = "\nThe dot stands for a space." if "·" in written else ""
        role = f"\nHere it is the {mark}." if (mark := self.mark(slot.start)) else ""
        number = self.ids[slot.start]
        return f"{written} is token number {number} of the model's list.{spaces}{role}"

    @cached_property
    def _slots(self) -> dict[int, list[range]]:
        count, reader = len(self.ids), self.reader
        nearest = sorted(range(count), key=lambda lane: abs(lane - reader))
        source = range(self.written_from)[:16]  # of more interest than what has been written
        wanted = [reader, *self.wanted, self.written_from, 0, *source, *nearest[:16]]
        return {most: flow.slots(count, wanted, most) for most in MOST_SLOTS.values()}

    def slots(self, frame: Frame) -> list[range]:
        return self._slots[MOST_SLOTS[frame.screen]]

    def prompt_slots(self, frame: Frame) -> list[range]:
        return [slot for slot in self.slots(frame) if slot.start in self.prompt]

    @cached_property
    def lanes(self) -> list[int]:
        """Those that either screen shows."""
        every = (slot for slots in self._slots.values() for slot in slots)
        return sorted({slot.start for slot in every if len(slot) == 1})
