"""What to call the tokens, blocks and parts in an explanation."""

from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup
from torch import Tensor

from ...analysis import flow
from ...analysis.why import sweeps
from ...analysis.why.question import Question
from ...language_model import model_of
from ...lazy import cached_property
from ...run import Trace
from .. import glosses
from ..film.words import number, quoted
from ..markup import fill
from ..story.cast import names_of

ORDINALS = ("first", "second", "third", "fourth", "fifth")
STANDS_OUT = 0.1  # of the largest effect
GROUPS = "A group of tokens shows the largest effect of any one of them."


def signed(value: float) -> str:
    """Always to two decimals, so that a column of them can be added up by hand."""
    if abs(value) >= 1000:
        return number(value)
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def share(value: float) -> str:
    return f"{value:z.0%}".replace("-", "−")


@dataclass(frozen=True)
class Subject:
    trace: Trace
    question: Question

    @cached_property
    def labels(self) -> list[str]:
        """For each lane that can affect the prediction."""
        count = sweeps.lane_count(self.trace, self.question.position)
        return glosses.labels(model_of(self.trace), flow.lane_ids(self.trace))[:count]

    @property
    def n_source(self) -> int:
        return len(self.trace.encoder or ())

    @property
    def end(self) -> int:
        """The lane that makes the prediction."""
        return self.n_source + self.question.position

    @cached_property
    def names(self) -> list[str]:
        """The answer's, and then any rival's."""
        return names_of(model_of(self.trace), self.question.scored or [self.question.target])

    @property
    def answer(self) -> Markup:
        return quoted(self.names[0])

    @property
    def rival(self) -> Markup | None:
        return quoted(self.names[1]) if self.question.scored else None

    @property
    def contest(self) -> Markup:
        return fill("{} rather than {}", self.answer, self.rival) if self.rival else self.answer

    def lead(self, otherwise: str) -> Markup:
        return fill("the lead of {} over {}", self.answer, self.rival or otherwise)

    def token(self, lane: int) -> Markup:
        """As in: the second “John”."""
        bare = [label.removeprefix("·") or label for label in self.labels]
        name, before = quoted(bare[lane]), bare[:lane].count(bare[lane])
        if bare.count(bare[lane]) == 1:
            return name
        if before < len(ORDINALS):
            return fill("the {} {}", ORDINALS[before], name)
        return fill("{} (place {})", name, sweeps.located(self.trace, lane)[1])

    def slots(self, sizes: Tensor, most: int, kept: Iterable[int] = ()) -> list[range]:
        """The lanes whose `sizes` stand out, those nearest the guess, and the stretches between."""
        known = sizes.nan_to_num(0).abs().tolist()
        least = STANDS_OUT * max(known)
        ranked = sorted(range(len(known)), key=lambda n: (-max(known[n], least), abs(n - self.end)))
        wanted = [self.end, *kept, *ranked]
        return flow.slots(len(self.labels), wanted, most)

    def slot_label(self, slot: range) -> str:
        return self.labels[slot.start] if len(slot) == 1 else f"({len(slot)} tokens)"

    def block(self, row: int) -> str:
        """In a table that has an encoder's blocks before its decoder's."""
        first = self.trace.model.config.n_encoder_layers
        if not first:
            return f"block {row}"
        return f"encoder block {row}" if row < first else f"decoder block {row - first}"

    @cached_property
    def columns(self) -> list[str]:
        """The parts of a block, in the order of `Shares.table`."""
        kinds = ["head", "cross-attention head"] if self.trace.encoder else ["head"]
        heads = range(self.trace.model.config.n_heads)
        return [*(f"{kind} {head}" for kind in kinds for head in heads), "feed-forward network"]

    @property
    def short_columns(self) -> list[str]:
        heads = [*map(str, range(self.trace.model.config.n_heads))]
        return [*heads, *(f"c{head}" for head in heads if self.trace.encoder), "FF"]

    @property
    def short_blocks(self) -> list[str]:
        first, own = self.trace.model.config.n_encoder_layers, range(self.trace.n_layers)
        return [*(f"e{n}" for n in range(first)), *(f"d{n}" if first else str(n) for n in own)]

    def part(self, layer: int, column: int) -> str:
        return f"block {layer}, {self.columns[column]}"
