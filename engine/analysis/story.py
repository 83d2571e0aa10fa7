"""The numbers of the story: which head, token and neuron mattered, and what each of them did."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .. import abilities
from ..errors import NumbersOverflowedError
from ..language_model import Model, model_of
from ..lazy import cached_property
from ..run.sampling import seeded, tempered
from ..run.trace import Trace, attention_name
from . import attention, direct_effect, embeddings, residual
from .arithmetic import Products, dot
from .flow import is_nearly_empty
from .prediction import Guess, best_of

GUESSES = 5
NEIGHBOURS = 4
MOST_READ = 5
# A reading stands out if it adds this much to the answer's score, from this share or more.
LEAST_EFFECT, LEAST_SHARE = 0.2, 0.05
PARKED_SHARE = 0.15  # less than this isn't worth a mention


@dataclass(frozen=True)
class Draw:
    spot: float  # from 0 to 1, along the chances laid end to end with the largest first
    rank: int
    guess: Guess


@dataclass(frozen=True)
class Facts:
    """`position` predicts. With an encoder, the heads in question are those that read it."""

    trace: Trace
    position: int
    asked_head: tuple[int, int] | None = None  # a layer and a head, in place of the strongest
    seed: int = 0

    @property
    def cross(self) -> bool:
        return self.trace.encoder is not None

    @property
    def sublayer(self) -> str:
        return attention_name(self.cross)

    @property
    def text(self) -> Trace:
        """The stack that holds the prompt."""
        return self.trace.encoder or self.trace

    @cached_property
    def logits(self) -> Tensor:
        return self.trace.logits_at(self.position)

    @cached_property
    def guesses(self) -> list[Guess]:
        return best_of(self.logits, GUESSES)

    @property
    def answer(self) -> Guess:
        return self.guesses[0]

    @cached_property
    def _toward(self) -> dict[tuple[int, str], Tensor]:
        return direct_effect.directions(self.trace, self.position, self.answer.id)

    @cached_property
    def _readings(self) -> Tensor:
        return direct_effect.of_readings(self.trace, self.position, self._toward, self.cross)

    @cached_property
    def _clues(self) -> list[int]:
        """The tokens that could be a clue: not marks, itself, or the first, where heads idle."""
        special = self.trace.model.tokenizer.special_ids
        left_out = () if self.cross else (0, self.position)
        seen = self.trace.visible(self.cross)[self.position].tolist()
        return [
            at
            for at, id_ in enumerate(self.text.ids)
            if seen[at] and at not in left_out and id_ not in special
        ]

    @cached_property
    def head_effects(self) -> Tensor:
        """(layers, heads): what each one's most helpful reading adds to the answer's score."""
        return (self._readings[..., self._clues] if self._clues else self._readings).amax(dim=-1)

    @cached_property
    def strongest_head(self) -> tuple[int, int]:
        return divmod(int(self.head_effects.argmax()), self.head_effects.size(1))

    @property
    def layer(self) -> int:
        return (self.asked_head or self.strongest_head)[0]

    @property
    def head(self) -> int:
        return (self.asked_head or self.strongest_head)[1]

    @property
    def effect(self) -> float:
        return float(self.head_effects[self.layer, self.head])

    @cached_property
    def steps(self) -> attention.Head:
        return attention.head_steps(self.trace, self.layer, self.head, self.cross)

    @property
    def shares(self) -> Tensor:
        return self.steps.weights[self.position]

    @property
    def favourite(self) -> int:
        return int(self.shares.argmax())

    @property
    def most_read(self) -> list[int]:
        """The few tokens with a share worth seeing, the largest first."""
        shares, tokens = self.shares.topk(min(MOST_READ, len(self.shares)))
        return tokens[shares >= LEAST_SHARE].tolist()

    @cached_property
    def clue(self) -> int | None:
        """The token whose value, through this head, helps the answer most. None if none does."""
        # Among a few labels, the answer's own gain lifts the average that it is measured from.
        if not self._clues or self.effect < LEAST_EFFECT * (1 - 1 / len(self.logits)):
            return None
        at = self._clues[int(self._readings[self.layer, self.head, self._clues].argmax())]
        return at if self.shares[at] >= LEAST_SHARE else None

    @cached_property
    def parked_on(self) -> int | None:
        is_parked = (self.shares >= PARKED_SHARE) & is_nearly_empty(self.steps.values)
        at = int((self.shares * is_parked).argmax())
        return at if is_parked[at] and at != self.clue else None

    @property
    def head_is_on(self) -> bool:
        return bool(direct_effect.heads_on(self.trace, self.layer, self.cross)[self.head])

    @cached_property
    def example(self) -> int:
        """The prompt's token whose vector is shown: the clue, or else its last word."""
        if self.clue is not None:
            return self.clue
        special = self.trace.model.tokenizer.special_ids
        ordinary = [at for at, id_ in enumerate(self.text.ids) if id_ not in special]
        words = [at for at in ordinary if any(map(str.isalnum, self.text.tokens[at]))]
        return max(words or ordinary, default=0)

    @property
    def distance_bonuses(self) -> Tensor:
        """What the first head adds to its score for each token, when `example` reads them."""
        bias = self.text.context().distance_bias
        assert bias is not None
        return bias[0, 0, self.example]

    @cached_property
    def neighbours(self) -> list[tuple[int, float]]:
        """Ids and cosines, leaving out what differs only by a space or a capital."""
        model, own = self.trace.model, self.text.ids[self.example]
        row = model.network.embedding.table[own]
        found: dict[str, tuple[int, float]] = {}
        for id_, cosine in [(own, 1.0), *embeddings.nearest(model, row, 6 * NEIGHBOURS, [own])]:
            found.setdefault(model.tokenizer.token(id_).strip().casefold(), (id_, cosine))
        return [*found.values()][1 : 1 + NEIGHBOURS]

    @cached_property
    def usual_cosine(self) -> float:
        return embeddings.mean_cosine(self.trace.model)

    @cached_property
    def by_depth(self) -> tuple[list[int], list[float]]:
        """At each depth from 0: the best guess had it stopped there, and the answer's chance."""
        chances = residual.chances_by_depth(self.trace, self.position)
        return chances.argmax(dim=-1).tolist(), chances[:, self.answer.id].tolist()

    def own(self, sublayer: str, name: str) -> Tensor:
        """One of the predicting token's vectors, in the chosen layer."""
        return self.trace[f"{self.layer}.{sublayer}.{name}"][self.position]

    @cached_property
    def neuron_effects(self) -> Tensor:
        return direct_effect.of_neurons(self.trace, self.position, self._toward, self.layer)

    @cached_property
    def neuron(self) -> int:
        """Of those that fire, the one that helps the answer most."""
        is_quiet = self.own("feed_forward", "expanded") <= 0
        return int(self.neuron_effects.masked_fill(is_quiet, -torch.inf).argmax())

    @cached_property
    def scored_vector(self) -> Tensor:
        """The one that meets each answer's row."""
        network, final = self.trace.model.network, self.trace["final"][self.position]
        if network.config.output_transform:
            return network.last_layer(final)
        return final * network.config.logit_factor

    def score_of(self, id_: int) -> Products:
        network = self.trace.model.network
        bias = float(network.output_bias[id_]) if network.config.output_transform else 0.0
        return dot(self.scored_vector, network.output_rows[id_], bias)

    def chances_at(self, temperature: float) -> list[float]:
        """Of each of the guesses, and then of all the other tokens together."""
        ids = [guess.id for guess in self.guesses]
        chances = tempered(self.logits, temperature)
        others = [float(chances.index_fill(0, chances.new_tensor(ids).long(), 0).sum())]
        return chances[ids].tolist() + (others if len(chances) > len(ids) else [])

    @cached_property
    def draw(self) -> Draw:
        if abilities.of(model_of(self.trace)).classify:  # it always gives its best label
            return Draw(0, 0, self.answer)
        spot = float(torch.rand((), generator=seeded(self.seed)))
        for rank, guess in enumerate(self.guesses):
            if spot < sum(each.probability for each in self.guesses[: rank + 1]):
                return Draw(spot, rank, guess)
        ranked = self.logits.softmax(dim=-1).sort(descending=True)
        rank = int((ranked.values.cumsum(dim=0) <= spot).sum().clamp(max=len(self.logits) - 1))
        return Draw(spot, rank, Guess(int(ranked.indices[rank]), float(ranked.values[rank])))

    @cached_property
    def next_pass(self) -> Trace | None:
        """With the drawn token added. None if the model stops here, is full, or overflows.

        A `Replace` or an `Add` was made for this text, so with one there is no next pass either.
        """
        trace, model, drawn = self.trace, model_of(self.trace), self.draw.guess.id
        ids = [*trace.ids[: self.position + 1], drawn]
        goes_on = abilities.of(model).write and drawn not in model.tokenizer.end_ids
        if not goes_on or trace.patches or len(ids) > model.config.context:
            return None
        try:
            if trace.encoder:
                return model.trace(trace.encoder.ids, trace.edits, output=ids[1:])
            return model.trace(ids, trace.edits, reuse=trace)
        except NumbersOverflowedError:
            return None


def strongest_head(trace: Trace, position: int) -> tuple[int, int]:
    return Facts(trace, position).strongest_head


def telling_head(model: Model, example: str) -> tuple[int, int]:
    """The one that helps most on an example. For a translator, with its first word."""
    trace = model.trace(example, output=[])
    return strongest_head(trace, trace.predicts_at)
