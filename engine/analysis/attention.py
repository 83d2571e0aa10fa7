"""Attention opened up: its steps, its masks, and what each head is measured to do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import run
from ..model import Context
from ..model.attention import Attention, attention_weights
from ..model.context import visibility
from ..model.names import ATTENTION_STEPS
from ..model.variants.head_norms import NormedHeads
from ..run import Edit, Replace, Runnable, Trace
from ..run.sampling import seeded
from ..run.trace import attention_name
from .arithmetic import Products, dot, largest_difference, largest_terms, median, one_output
from .prediction import entropy_bits

REPEATED = 25  # tokens in the sequence that is read twice to find induction heads


@dataclass(frozen=True)
class Head:
    """One head's steps. Grids are (queries, keys) and the rest (tokens, d_k)."""

    queries: Tensor
    keys: Tensor
    values: Tensor
    dot_products: Tensor
    scores: Tensor
    masked: Tensor
    weights: Tensor
    output: Tensor
    scaled: bool
    distance_bias: Tensor | None  # added to the scores, with the mask


def head_steps(trace: Trace, layer: int, head: int, cross: bool = False) -> Head:
    q, k, v, output = (
        trace.per_head(layer, name, cross)[head].clone()
        for name in ("queries", "keys", "values", "heads")
    )
    sublayer, context = attention_name(cross), trace.context(cross)
    bias = None if context.distance_bias is None else context.distance_bias[0, head].clone()
    if f"{layer}.{sublayer}.weights" in trace:  # an edit made it run step by step
        grids = {name: trace.per_head(layer, name, cross)[head] for name in ATTENTION_STEPS}
    else:
        own = Context(context.visible[0, 0], divisor=context.divisor, distance_bias=bias)
        grids = trace.steps(layer, sublayer, partial(attention_weights, q, k, own))
    scaled = not trace.is_off("score_scale", layer) and Edit("score_scale").fits(trace.model.config)
    return Head(q, k, v, output=output, scaled=scaled, distance_bias=bias, **grids)


@dataclass(frozen=True)
class Cell:
    product: Products
    score: float
    visible: bool
    below_top: float  # the score less the highest in its row
    total: float  # of e to the power of each of those
    weight: float
    distance_bias: float | None
    masked: float  # the score with that added, or -∞ if it is hidden


def cell(head: Head, query: int, key: int, dimension: int = 0) -> Cell:
    row = head.masked[query]
    return Cell(
        dot(head.queries[query], head.keys[key], places=(dimension, dimension + 1)),
        float(head.scores[query, key]),
        bool(row[key].isfinite()),
        float(row[key] - row.max()),
        float((row - row.max()).exp().sum()),
        float(head.weights[query, key]),
        None if head.distance_bias is None else float(head.distance_bias[query, key]),
        float(row[key]),
    )


def row_and_column_totals(head: Head, query: int, key: int) -> tuple[float, float]:
    return float(head.weights[query].sum()), float(head.weights[:, key].sum())


def favourite_key(weights: Tensor, query: int) -> int:
    return int(weights[query].argmax())


def busiest_keys(weights: Tensor, queries: range, count: int, always: int) -> list[int]:
    """The keys that these queries weigh most, in their own order."""
    peaks = weights[queries.start : queries.stop].amax(dim=0).index_fill(0, torch.tensor(always), 2)
    return sorted(peaks.topk(min(count, int(peaks.count_nonzero()))).indices.tolist())


def attention_part(trace: Trace, layer: int, cross: bool) -> Attention:
    return trace.block(layer).cross_attention if cross else trace.block(layer).attention


def _projecting(
    trace: Trace, layer: int, head: int, cross: bool, name: str, token: int
) -> tuple[nn.Linear, Tensor, int]:
    """The layer that makes a query, key or value, what it reads, and this head's first row."""
    config, x = trace.model.config, trace[f"{layer}.{attention_name(cross)}.input"]
    if name != "query":
        head //= config.n_heads // config.kv_heads
        x = trace.encoder["final"] if cross and trace.encoder else x
    return getattr(attention_part(trace, layer, cross), name), x[token], head * config.d_k


def projection(
    trace: Trace, layer: int, head: int, cross: bool, name: str, token: int, dimension: int
) -> Products:
    """One number of a token's query, key or value, before any norm or rotation."""
    part, x, first = _projecting(trace, layer, head, cross, name, token)
    return one_output(part, x, first + dimension)


class HeadNorm(NamedTuple):
    size: float  # the root mean square of the head's numbers, by which each is divided
    stretch: float
    result: float


def head_norm(
    trace: Trace, layer: int, head: int, cross: bool, name: str, token: int, dimension: int
) -> HeadNorm | None:
    """What becomes of that number in a model with norms on its queries and keys."""
    part, x, first = _projecting(trace, layer, head, cross, name, token)
    if not isinstance(part, NormedHeads):
        return None
    own = F.linear(x, part.weight, part.bias)[first : first + len(part.gamma)]
    size = float((own.square().mean() + part.eps).sqrt())
    return HeadNorm(size, float(part.gamma[dimension]), float(part(x[None])[0, first + dimension]))


def weighted_sum(head: Head, query: int, key: int, dimension: int) -> Products:
    """The chosen key's term, the heaviest key's, and then the largest of the others."""
    weights, values = head.weights[query], head.values[:, dimension]
    largest = largest_terms(weights, values, 4, favourite_key(head.weights, query))
    return dot(weights, values, places=[key, *largest])


def blended(
    trace: Trace, layer: int, cross: bool, token: int, column: int, output: int
) -> Products:
    """One number of the output projection: the term of `column` first, then the largest."""
    part, joined = attention_part(trace, layer, cross).output, merged_heads(trace, layer, cross)[0]
    places = largest_terms(joined[token], part.weight[output], 4, column)
    return one_output(part, joined[token], output, places)


def merged_heads(trace: Trace, layer: int, cross: bool = False) -> tuple[Tensor, Tensor]:
    """All heads side by side, and that after the output projection."""
    side_by_side = trace.per_head(layer, "heads", cross).transpose(0, 1).flatten(1)
    return side_by_side, attention_part(trace, layer, cross).output(side_by_side)


def thumbnails(trace: Trace, cross: bool, most: int) -> Tensor:
    """(layers, heads, ≤ most, ≤ most). Shrinking keeps each patch's largest weight."""
    small = []
    for layer in range(trace.n_layers):
        weights = trace.attention(layer, cross)
        patch = [math.ceil(size / most) for size in weights.shape[1:]]
        small.append(F.max_pool2d(weights, patch, ceil_mode=True) if max(patch) > 1 else weights)
    return torch.stack(small)


def many_park_on_first(trace: Trace) -> bool:
    """Do half of the heads give the first token a third of the last one's attention, or more?"""
    shares = [trace.attention(layer, last=1)[:, 0, 0] for layer in range(trace.n_layers)]
    return len(trace) > 5 and float((torch.cat(shares) >= 1 / 3).float().mean()) >= 0.5


def repeated_tokens(model: Runnable) -> list[int]:
    """Seeded random tokens, twice over: the second half can be predicted only by looking back."""
    tokenizer, count = model.tokenizer, min(REPEATED, (model.config.context - 3) // 2)
    order = torch.randperm(tokenizer.vocab_size, generator=seeded(0))[: count + 50].tolist()
    once = [id_ for id_ in order if id_ not in tokenizer.special_ids][: max(count, 1)]
    return tokenizer.framed(once * 2)


def behaviours(trace: Trace) -> dict[str, Tensor]:
    """Each is (layers, heads). A pattern that this text can't show is left out."""
    ids, place = torch.tensor(trace.ids), torch.arange(len(trace))
    duplicate = (ids[:, None] == ids) & (place[:, None] > place)
    patterns = {
        "previous": place[:, None] - 1 == place,
        "induction": F.pad(duplicate, (1, -1)),  # the token after an earlier copy of this one
        "duplicate": duplicate,
        "first": (place == 0) & (place[:, None] > 0),
    }
    found: dict[str, list[Tensor]] = {name: [] for name, cells in patterns.items() if cells.any()}
    spread = []
    for layer in range(trace.n_layers):
        weights = trace.attention(layer)
        spread.append(entropy_bits(weights).mean(dim=-1))
        for name, rows in found.items():
            rows.append(weights[:, patterns[name]].sum(dim=-1) / patterns[name].any(dim=1).sum())
    return {name: torch.stack(rows) for name, rows in (found | {"entropy": spread}).items()}


@dataclass(frozen=True)
class Masks:
    causal: Tensor
    padding: Tensor
    used: Tensor
    change_with_mask: float  # in the real tokens' final vectors, once filler is added
    change_without: float


def masks(trace: Trace, filler: int) -> Masks:
    """Pad the prompt as a batch would, and measure whether the filler leaks into it."""
    roles, length = trace.model.tokenizer.roles, len(trace) + filler
    padding, places = [roles.get("pad", roles.get("eos", 0))] * filler, torch.arange(length)
    real = (places < len(trace))[None]
    return Masks(
        visibility(places, length, causal=True)[0, 0],
        visibility(places, length, causal=False, real=real)[0, 0],
        visibility(places, length, trace.causal, real)[0, 0],
        largest_difference(run.padded(trace, padding, hidden=True), trace["final"]),
        largest_difference(run.padded(trace, padding, hidden=False), trace["final"]),
    )


@dataclass(frozen=True)
class Saturation:
    """Each pair is with √d_k, then without."""

    weights: Tensor  # (2, keys), from one typical query
    gradients: list[float]  # the size of the softmax's Jacobian: its median over many queries


def saturation(widths: Sequence[int], keys: int = 10, trials: int = 100) -> list[Saturation]:
    """For each d_k, on seeded vectors like an untrained model's."""
    generator = seeded(0)
    q = torch.randn(trials, 1, max(widths), generator=generator)
    k = torch.randn(trials, keys, max(widths), generator=generator)

    def measure(d_k: int) -> Saturation:
        products = q[..., :d_k] @ k[..., :d_k].mT
        p = torch.cat([products / math.sqrt(d_k), products], dim=1).softmax(dim=-1)
        jacobian = torch.diag_embed(p) - p[..., :, None] * p[..., None, :]
        typical = p[:, 1].amax(dim=1).median(dim=0).indices
        return Saturation(p[typical], median(jacobian.norm(dim=(2, 3)), dim=0).tolist())

    return [measure(d_k) for d_k in widths]


def departure_from_linear(trace: Trace, layer: int) -> float:
    """An affine f has f(2x) - f(x) = f(x) - f(0). How far off is attention, as a share?"""
    read, written = f"{layer}.attention.input", f"{layer}.attention.output"
    multiples = [Replace(trace.prefix + read, n * trace[read]) for n in range(3)]
    at_0, at_1, at_2 = run.rerun(trace, multiples, keep=[written])[written]
    return float((at_2 - 2 * at_1 + at_0).norm() / (at_1 - at_0).norm().clamp(min=1e-12))
