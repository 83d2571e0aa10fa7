"""What the model expects next, and how temperature and filters reshape it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import run
from ..run import Edit, Replace, Trace
from ..run.reruns import TOKENS_AT_ONCE
from ..run.sampling import Sampling, distribution, draw, filtered, seeded, tempered
from .arithmetic import Products, dot

HEATS_AT_ONCE = 4  # so that their rows stay in the processor's cache
LEAST_POWER = -80  # of e: smaller ones are nothing in a sum, and slow to work with
ROWS_AT_ONCE = 32  # of logits: all 256 would take 50 MB with GPT-2


class Guess(NamedTuple):
    id: int
    probability: float  # over the whole vocabulary


def best_of(logits: Tensor, count: int) -> list[Guess]:
    ids = logits.topk(min(count, len(logits))).indices  # by score: small chances round to 0 alike
    return [*map(Guess, ids.tolist(), logits.softmax(dim=-1)[ids].tolist())]


def top_guesses(trace: Trace, position: int, count: int) -> list[Guess]:
    return best_of(trace.logits_at(position), count)


def logits_under(trace: Trace, edits: frozenset[Edit], position: int) -> Tensor | None:
    """The scores with other edits, or None if they make the numbers overflow."""
    if edits == trace.edits:
        return trace.logits_at(position)
    final = run.rerun(trace, off=edits)["final"][0]
    return trace.model.logits(final[position, None])[0] if final.square().sum().isfinite() else None


def chance_in(logits: Tensor | None, id_: int) -> float:
    return 0.0 if logits is None else float(logits.softmax(dim=-1)[id_])


def entropy_bits(chances: Tensor) -> Tensor:
    return torch.special.entr(chances).sum(dim=-1) / torch.tensor(2.0).log()


@dataclass(frozen=True)
class Odds:
    """The likeliest tokens at one temperature. Each vector ends with "everything else"."""

    chances: Tensor
    after_filters: Tensor
    entropy: float  # in bits, before the filters
    kept: int  # tokens that can still be drawn


def _with_rest(ranked: Tensor, count: int) -> Tensor:
    return torch.cat([ranked[:count], ranked[count:].sum(dim=0, keepdim=True)])


def _below_top(logits: Tensor) -> Tensor:
    return (logits - logits.max()).clamp(min=-1e20)


def _entropy(best: float, mean_below_top: float, temperature: float) -> float:
    """ln p = ln p₀ + (z - z₀) / T, which spares a logarithm for every token."""
    return (-math.log(best) - mean_below_top / temperature) / math.log(2) + 0.0


def _filtered_odds(
    ranked: Tensor, count: int, temperature: float, top_k: int, top_p: float
) -> Odds:
    chances = tempered(ranked, temperature)
    drawable, shown = filtered(chances, top_k, top_p), _with_rest(chances, count)
    entropy = _entropy(float(shown[0]), float(chances @ _below_top(ranked)), temperature or 1)
    return Odds(shown, _with_rest(drawable, count), entropy, int(drawable.count_nonzero()))


def _plain_odds(logits: Tensor, ids: Tensor, temperatures: Sequence[float]) -> list[Odds]:
    """The rest is only ever summed, so it needn't be in order, and one product sums it."""
    below_top, heats = _below_top(logits), logits.new_tensor(temperatures).clamp(1e-30, 1e30)
    summing = torch.stack([torch.ones_like(logits).index_fill(0, ids, 0), below_top])
    sums = torch.cat(
        [
            (below_top / some[:, None]).clamp_(min=LEAST_POWER).exp_() @ summing.T
            for some in heats.split(HEATS_AT_ONCE)
        ]
    )
    shown = torch.cat([(below_top[ids] / heats[:, None]).exp(), sums[:, :1]], dim=1)
    totals = shown.sum(dim=1)
    shown, means = shown / totals[:, None], sums[:, 1] / totals
    each = zip(shown, shown[:, 0].tolist(), means.tolist(), temperatures, strict=True)
    return [Odds(own, own, _entropy(*numbers), len(logits)) for own, *numbers in each]


def odds_by_temperature(
    trace: Trace, position: int, temperatures: Sequence[float], top_k: int, top_p: float, count: int
) -> tuple[list[int], list[Odds]]:
    """Temperature never changes the order, so one ranking serves every frame."""
    logits = trace.logits_at(position)
    best = logits.topk(count := min(count, len(logits)))
    if top_k or top_p < 1:
        ranked, odds = logits.sort(descending=True).values, {}
    else:
        ranked, warm = best.values, [heat for heat in temperatures if heat]
        odds = dict(zip(warm, _plain_odds(logits, best.indices, warm), strict=True))
    frames = [
        odds.get(it) or _filtered_odds(ranked, count, it, top_k, top_p) for it in temperatures
    ]
    return best.indices.tolist(), frames


@dataclass(frozen=True)
class SoftmaxSteps:
    score: Products | None  # None where a further layer comes between
    logit: float
    below_top: float  # the logit less the highest
    total: float  # of e to the power of each of those, over the temperature
    probability: float


def softmax_steps(trace: Trace, position: int, id_: int, temperature: float) -> SoftmaxSteps:
    logits, network = trace.logits_at(position), trace.model.network
    chances = tempered(logits, temperature)
    total = 1 / float(chances.max())  # the top token's exponential is 1
    direct = not network.config.output_transform
    return SoftmaxSteps(
        dot(trace["final"][position], network.output_rows[id_]) if direct else None,
        float(logits[id_]),
        float(logits[id_] - logits.max()),
        total,
        float(chances[id_]),
    )


def logit_columns(
    trace: Trace, position: int, ids: Sequence[int], temperature: float
) -> list[Tensor]:
    """These tokens' logits, and the same over the temperature unless that is zero."""
    logits = trace.logits_at(position)[list(ids)]
    return [logits, logits / temperature] if temperature else [logits]


def tally(
    trace: Trace, position: int, ids: Sequence[int], sampling: Sampling, seed: int, draws: int
) -> tuple[list[int], int]:
    """How often each of `ids`, then anything else, came up; and the first token drawn."""
    drawn = draw(distribution(trace.logits_at(position), sampling), seeded(seed), draws)
    counts = [int((drawn == id_).sum()) for id_ in ids]
    return [*counts, draws - sum(counts)], int(drawn[0])


def surprise_groups(trace: Trace) -> list[range]:
    """The tokens that can be scored, in groups that are quick to compute."""
    places, size = range(1, len(trace)), ROWS_AT_ONCE
    if trace.model.objective == "masked":
        places = trace.model.tokenizer.own_places(len(trace))
        size = max(1, TOKENS_AT_ONCE // len(trace))
    return [places[at : at + size] for at in range(0, len(places), size)]


def surprises(trace: Trace, group: range) -> dict[int, float]:
    """These tokens' cross-entropies, by place. An encoder is asked with that token masked."""
    model, ids = trace.model, torch.tensor(trace.ids)
    places, mask = torch.tensor(group), model.tokenizer.roles.get("mask")
    if model.objective == "masked":
        blank = model.network.embedding.table[mask]
        each = [Replace("embedding.rows", blank, token) for token in group]
        final = run.rerun(trace, each, tokens=group)["final"].diagonal().T
    else:
        final = trace["final"][places - 1]
    losses = F.cross_entropy(model.logits(final), ids[places], reduction="none")
    pairs = zip(group, losses.tolist(), strict=True)
    return {at: loss for at, loss in pairs if trace.ids[at] != mask}


def chance_of(loss: float) -> float:
    return float(torch.tensor(-loss, dtype=torch.float64).exp())


def perplexity(losses: Sequence[float]) -> tuple[float, float]:
    """The mean cross-entropy, and e to that power."""
    mean = torch.tensor(losses, dtype=torch.float64).mean()
    return float(mean), float(mean.exp())
