"""Why a model predicted one token: `words`, `direct` and `patch`.

`target` and `versus` are each one token, as a word or an id. A result holds the numbers, shows by
itself in a notebook, and has `save(path)` and `to_pandas()`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import torch.nn.functional as F
from torch import Tensor

from .analysis.flow import lane_ids
from .analysis.why import parts, patching
from .analysis.why import words as tests
from .analysis.why.question import Question, one_token
from .errors import InputError
from .figures.saved import TabledPicture
from .figures.why import stills
from .figures.why.subject import Subject
from .gpu_lock import turn_on
from .language_model import Model, Prompt
from .lazy import cached_property
from .run import Trace
from .run.edits import Edits, parsed
from .show import position_in
from .tokenizers.base import MASK

if TYPE_CHECKING:
    import pandas

MOST_STEPS = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class Explanation:
    target: str  # as the model's own token, such as " Mary"
    versus: str | None
    position: int
    tokens: list[str]  # a translator's source, and then what it wrote
    draw: Callable[[], TabledPicture] = field(repr=False)

    @cached_property
    def picture(self) -> TabledPicture:
        return self.draw()

    def _repr_html_(self) -> str:
        return self.picture._repr_html_()

    def save(self, path: str | PathLike[str]) -> None:
        """One HTML file, which works offline."""
        self.picture.save(path)

    def to_pandas(self) -> "pandas.DataFrame":
        return self.picture.to_pandas()


@dataclass(frozen=True, eq=False, kw_only=True)
class Words(Explanation):
    lead: float
    replaced: Tensor  # (tokens,): how far the lead falls with that token erased
    gradients: Tensor  # (tokens,): integrated, from every token erased
    kept: list[int]  # the tokens that `gradients` left as they are, and gives 0
    change: float  # what `gradients` should add up to


@dataclass(frozen=True, eq=False, kw_only=True)
class Direct(Explanation, parts.Shares):
    """`heads`, `feed_forward`, `embedding` and `biases` add up to `lead`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Patched(Explanation, patching.Restored):
    """In `values`, 0 is the corrupted prompt's lead and 1 is the clean one's."""


def _asked(
    trace: Trace, target: str | int, versus: str | int | None, position: int | None
) -> Subject:
    at, tokenizer = position_in(trace, position), trace.model.answers
    logits = trace.logits_at(at)
    wanted = one_token(tokenizer, target, logits)
    rival = None if versus is None else one_token(tokenizer, versus, logits)
    if rival == wanted:
        raise InputError(f"The target and its rival are both {tokenizer.token(wanted)!r}.")
    mask = tokenizer.roles.get("mask")
    if position is None and trace.model.objective == "masked" and mask not in trace.ids:
        blank = tokenizer.named_tokens.get("mask_token", MASK)
        raise InputError(
            f"This model fills in blanks. Put {blank} in the text, or give a position."
        )
    # A finished translation only has its end left to predict, so a word of it means that word.
    is_finished = trace.encoder and int(logits.argmax()) in tokenizer.end_ids
    if position is None and is_finished and wanted in trace.ids[1:]:
        at = trace.ids.index(wanted, 1) - 1
    return Subject(trace, Question(at, wanted, rival))


def _about(subject: Subject) -> dict[str, Any]:
    model, question = subject.trace.model, subject.question
    token = model.answers.token
    return {
        "target": token(question.target),
        "versus": None if question.rival is None else token(question.rival),
        "position": question.position,
        "tokens": [*map(model.tokenizer.token, lane_ids(subject.trace))],
    }


def words(
    trace: Trace,
    target: str | int,
    versus: str | int | None = None,
    *,
    position: int | None = None,
    steps: int = tests.STEPS,
) -> Words:
    """What each token does for the target: by integrated gradients, and by erasing it."""
    subject = _asked(trace, target, versus, position)
    if not isinstance(steps, int) or not 1 <= steps <= MOST_STEPS:
        raise InputError(f"steps must be a whole number from 1 to {MOST_STEPS}.")
    question = subject.question
    with turn_on(trace.device):
        one = tests.erasing(trace, question).whole()
        other = tests.fading(trace, question, steps).whole()

    def filled(effects: Tensor) -> Tensor:
        return F.pad(effects.nan_to_num(0), (0, len(lane_ids(trace)) - len(effects)))

    return Words(
        lead=one.lead,
        replaced=filled(one.effects),
        gradients=filled(other.effects),
        change=other.change,
        kept=other.effects.isnan().nonzero().flatten().tolist(),
        draw=partial(stills.words, subject, one, other, steps),
        **_about(subject),
    )


def direct(
    trace: Trace, target: str | int, versus: str | int | None = None, *, position: int | None = None
) -> Direct:
    """The target's logit, less the rival's or else the average, as a sum over the model's parts."""
    subject = _asked(trace, target, versus, position)
    with turn_on(trace.device):
        found = parts.shares(trace, subject.question)
    return Direct(**vars(found), draw=partial(stills.parts, subject, found), **_about(subject))


def patch(
    model: Model,
    clean: Prompt,
    corrupted: Prompt,
    target: str | int,
    versus: str | int | None = None,
    site: str = "stream",
    *,
    position: int | None = None,
    edits: Edits = (),
    output: Prompt | None = None,
) -> Patched:
    """How much of the target's lead comes back as each piece of the clean pass is copied in.

    A translator reads the same `output` in both passes: by default, its translation of `clean`.
    """
    if not isinstance(model, Model) or any(isinstance(it, Trace) for it in (clean, corrupted)):
        raise InputError("This takes a model and two prompts, and traces them itself.")
    if site not in [*patching.SITES]:
        raise InputError(f"There is no site {site!r}. They are: {', '.join(patching.SITES)}.")
    patching.require_lined_up(model.tokenizer, model.encode(clean), model.encode(corrupted))
    off, changes = parsed(edits, model.config)
    edits = [*off, *changes]  # an iterator couldn't be used twice
    first = model.trace(clean, edits, output=output)
    subject = _asked(first, target, versus, position)
    second = model.trace(corrupted, edits, output=first.ids[1:], reuse=first)
    with turn_on(model.device):
        found = patching.sweep(first, second, subject.question, site).whole()
    draw = partial(stills.patches, subject, Subject(second, subject.question), found)
    return Patched(**vars(found), draw=draw, **_about(subject))
