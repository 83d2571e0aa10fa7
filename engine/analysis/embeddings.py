"""Words as points: their vectors, neighbours, analogies and flat maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from cachetools import cached
from torch import Tensor

from ..kernels import linear
from ..model import Transformer
from ..run import Runnable, Trace
from .arithmetic import cosine, length


@dataclass(frozen=True)
class Word:
    text: str
    ids: tuple[int, ...]  # with several, its vector is their average
    known: bool


def word(model: Runnable, text: str) -> Word:
    """As it would appear inside a sentence, which for BPE is after a space."""
    tokenizer = model.tokenizer
    ids = tokenizer.encode(f" {text}" if tokenizer.kind == "BPE" else text)
    if len(ids) > 1 and tokenizer.token(ids[0]) == " ":  # a space on its own is no part of it
        ids = ids[1:]
    return Word(text, tuple(ids), bool(ids) and tokenizer.roles.get("unk") not in ids)


def vectors(model: Runnable, words: Sequence[Word]) -> Tensor:
    table = model.network.embedding.table
    return torch.stack([table[list(each.ids)].mean(dim=0) for each in words])


class _WholeTable(NamedTuple):
    lengths: Tensor
    sum_of_units: Tensor


@cached(
    WeakKeyDictionary(), key=lambda network: network
)  # each takes two readings of the whole table
def _whole(network: Transformer) -> _WholeTable:
    lengths = network.embedding.table.norm(dim=1).clamp(min=1e-12)
    return _WholeTable(lengths, (1 / lengths) @ network.embedding.table)


def nearest(
    model: Runnable, vector: Tensor, count: int, leave_out: Sequence[int]
) -> list[tuple[int, float]]:
    """Ids and cosines, over the whole vocabulary."""
    table = model.network.embedding.table
    cosines = linear(F.normalize(vector, dim=0)[None], table)[0] / _whole(model.network).lengths
    cosines = cosines[: model.tokenizer.vocab_size]  # a table can have spare rows
    left_out = {*leave_out}
    best = cosines.topk(min(count + len(left_out), len(cosines)))
    pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
    return [pair for pair in pairs if pair[0] not in left_out][:count]


def neighbours(model: Runnable, of: Word, count: int) -> list[tuple[int, float]]:
    return nearest(model, vectors(model, [of])[0], count, of.ids)


def cosine_matrix(model: Runnable, words: Sequence[Word]) -> Tensor:
    unit = F.normalize(vectors(model, words), dim=1)
    return unit @ unit.T


def mean_cosine(model: Runnable) -> float:
    """Over all pairs of different tokens: the yardstick for "similar"."""
    whole = _whole(model.network)
    total, count = whole.sum_of_units, len(whole.lengths)
    return float((total @ total - count) / (count * (count - 1)))


@dataclass(frozen=True)
class Projection:
    points: Tensor  # (words, dimensions)
    explained: list[float] | None = None  # each axis's share of the variance; PCA only
    centre: Tensor | None = None
    axes: Tensor | None = None  # (dimensions, d_model)


def pca(points: Tensor, dimensions: int) -> Projection:
    centre = points.mean(dim=0)
    _, sizes, axes = torch.linalg.svd(points - centre, full_matrices=False)
    missing = max(0, dimensions - len(axes))  # too few points to have that many directions
    axes, sizes = F.pad(axes, (0, 0, 0, missing))[:dimensions], F.pad(sizes, (0, missing))
    # An axis's sign is arbitrary. Fixing it stops the map from flipping as words are added.
    axes = axes * torch.where((points[0] - centre) @ axes.T > 0, -1.0, 1.0)[:, None]
    shares = sizes.square() / sizes.square().sum().clamp(min=1e-12)
    return Projection((points - centre) @ axes.T, shares[:dimensions].tolist(), centre, axes)


def from_centre(model: Runnable, of: Word, centre: Tensor) -> Tensor:
    return vectors(model, [of])[0] - centre


def project(model: Runnable, words: Sequence[Word], dimensions: int, method: str) -> Projection:
    """t-SNE needs four points; with fewer, PCA is exact anyway."""
    points = vectors(model, words)
    if method == "pca" or len(points) < 4:
        return pca(points, dimensions)
    from sklearn.manifold import TSNE  # a second to import

    tsne = TSNE(
        dimensions,
        perplexity=min(12.0, (len(points) - 1) / 3),
        metric="cosine",
        method="exact" if len(points) < 150 else "barnes_hut",
        max_iter=750,
        learning_rate=len(points) / 48,  # the library's floor of 50 flings a few points apart
        random_state=0,
    )
    return Projection(torch.from_numpy(tsne.fit_transform(points.numpy())))


def nearest_of(model: Runnable, words: Sequence[Word], at: int) -> int:
    """Which other word is nearest to this one, by the cosine."""
    return int(cosine_matrix(model, words)[at].index_fill(0, torch.tensor(at), -2).argmax())


@dataclass(frozen=True)
class Analogy:
    answers: list[tuple[int, float]]
    points: Tensor  # a, b, c, the sum and the best answer, flattened to (5, 2)
    explained: float


def analogy(model: Runnable, a: Word, b: Word, c: Word, count: int) -> Analogy:
    """a - b + c on unit vectors, with the three words themselves left out of the answers."""
    unit = F.normalize(vectors(model, [a, b, c]), dim=1)
    total = unit[0] - unit[1] + unit[2]
    answers = nearest(model, total, count, [*a.ids, *b.ids, *c.ids])
    best = F.normalize(model.network.embedding.table[answers[0][0]], dim=0)
    flat = pca(torch.cat([unit, total[None], best[None]]), 2)
    return Analogy(answers, flat.points, sum(flat.explained or []))


def respells(model: Runnable, id_: int, words: Sequence[Word]) -> bool:
    """Is this token one of the words, but for case, a space or a plural?"""
    spelling = model.tokenizer.token(id_).strip().casefold()
    return any(spelling in (each.text.casefold(), f"{each.text.casefold()}s") for each in words)


def rows_around(model: Runnable, id_: int, count: int) -> tuple[range, Tensor]:
    table = model.network.embedding.table
    first = max(0, min(id_ - count // 2, len(table) - count))
    return range(first, min(first + count, len(table))), table[first : first + count]


def input_sizes(trace: Trace) -> dict[str, Tensor]:
    """Each token's row, that turned up, and its position vector, as lengths."""
    rows, config = length(trace["embedding.rows"]), trace.model.config
    sizes = {"row": rows, "scaled": rows * config.embedding_scale}
    if config.positions in ("sinusoidal", "learned"):
        places = torch.arange(len(trace))
        sizes["position"] = length(trace.model.network.embedding.position_vectors(places))
    return sizes


def find(trace: Trace, text: str) -> int | None:
    """The place of the last token of this word's last appearance."""
    wanted = text.strip().casefold()
    tokens = [token.removeprefix("##").strip().casefold() for token in trace.tokens]
    for end in range(len(tokens), 0, -1):
        spans = ("".join(tokens[start:end]) for start in range(max(0, end - len(wanted)), end))
        if tokens[end - 1] and wanted in spans:
            return end - 1
    return None


def journeys(places: Sequence[tuple[Trace, int]]) -> tuple[list[Tensor], Tensor]:
    """One word in several texts, layer by layer: its cosine to the first, and its flat paths."""
    paths = torch.stack(
        [torch.stack([t.hidden(depth)[at] for depth in range(t.n_layers + 1)]) for t, at in places]
    )
    unit = F.normalize(paths, dim=-1)
    apart = unit - unit.mean(dim=0)  # their shared drift would hide the gaps
    flat = pca(apart.flatten(0, 1), 2).points
    return [cosine(paths[0], other) for other in paths[1:]], flat.view(len(paths), -1, 2)
