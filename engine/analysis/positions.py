"""How order gets into the model, and what is left without it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import run
from ..model.positions import angles, rotate, rotation, sinusoids
from ..run import Edit, Runnable, Trace
from ..tokenizers import Tokenizer
from .places import turning


def table(length: int, d_model: int, base: float) -> Tensor:
    """(dimension, position)."""
    return sinusoids(torch.arange(length), d_model, base).T


def waves(length: int, d_model: int, base: float, dimensions: list[int]) -> tuple[Tensor, Tensor]:
    """A few rows of the table, also between whole positions so that they draw as curves."""
    places = torch.linspace(0, length - 1, max(200, 2 * length))
    return places, sinusoids(places, d_model, base).T[dimensions]


def wavelength(dimension: int, d_model: int, base: float) -> float:
    return 2 * math.pi * base ** (dimension // 2 * 2 / d_model)


def one_value(
    position: int, dimension: int, d_model: int, base: float
) -> tuple[float, float, float]:
    """The divisor, the angle, and the table's entry."""
    place = torch.tensor([position])
    divisor = wavelength(dimension, d_model, base) / (2 * math.pi)
    angle = float(angles(place, d_model, base)[0, dimension // 2])
    return divisor, angle, float(sinusoids(place, d_model, base)[0, dimension])


def learned_table(model: Runnable, length: int) -> Tensor:
    return model.network.embedding.position_table[:length].T


def similarity(vectors: Tensor) -> Tensor:
    """Cosines between the columns of a (dimension, position) table."""
    unit = F.normalize(vectors, dim=0)
    return unit.T @ unit


def likeliest_neighbour(cosines: Tensor, position: int) -> int:
    return int(cosines[position].index_fill(0, torch.tensor(position), -2).argmax())


@dataclass(frozen=True)
class Formulas:
    direct: Tensor  # 1 / base^(2i/d)
    log_space: Tensor  # exp(-2i/d * ln base)
    largest_divisor: float
    largest_gap: float  # relative
    overflows_at: int | None  # the first 2i at which base^2i / d, without parentheses, is infinite


def formulas(d_model: int, base: float) -> Formulas:
    two_i = torch.arange(0, d_model, 2)
    direct = angles(torch.ones(1), d_model, base)[0]
    log_space = torch.exp(-two_i / d_model * math.log(base))
    infinite = two_i[(base ** two_i.float() / d_model).isinf()].tolist()
    gap = float(((direct - log_space) / direct).abs().max())
    return Formulas(
        direct, log_space, float(1 / direct.min()), gap, infinite[0] if infinite else None
    )


@dataclass(frozen=True)
class Reordering:
    positions: bool
    masked: bool
    change: Tensor  # for each token: how far its final vector moved, as a share of its length


def with_same_tokens(tokenizer: Tokenizer, texts: tuple[str, str]) -> tuple[str, str]:
    """The least change that gives two texts of the same words the same tokens, if there is one.

    To BPE, "dog", " dog" and "Dog" are three tokens, so moving a word to the front changes it.
    """
    spaced = f" {texts[0].strip()}", f" {texts[1].strip()}"
    plain = spaced[0][:2].lower() + spaced[0][2:], spaced[1][:2].lower() + spaced[1][2:]
    for first, second in (texts, spaced, plain, (spaced[0].lower(), spaced[1].lower())):
        if sorted(tokenizer.encode(first)) == sorted(tokenizer.encode(second)):
            return first, second
    return texts


def matching(first: Trace, second: Trace) -> list[int] | None:
    """Where each token of `first` is in `second`, if they hold the same tokens."""
    if sorted(first.ids) != sorted(second.ids):
        return None
    free = {id_: [at for at, other in enumerate(second.ids) if other == id_] for id_ in first.ids}
    return [free[id_].pop(0) for id_ in first.ids]


def reorderings(first: Trace, second: Trace, order: list[int]) -> list[Reordering]:
    """Each token's final vector in both orders, with positions and the mask on and off."""
    config, found = first.model.config, []
    has_positions = config.positions != "none" and Edit("positions") not in first.model.without
    has_mask = first.stack.causal and Edit("mask") not in first.model.without
    for positions in (True, False) if has_positions else (False,):
        for masked in (True, False) if has_mask else (False,):
            edits = first.edits - {Edit("positions"), Edit("mask")}
            edits |= {Edit(p) for p, on in (("positions", positions), ("mask", masked)) if not on}
            a, b = (run.rerun(trace, off=edits)["final"][0] for trace in (first, second))
            change = (a - b[order]).norm(dim=-1) / a.norm(dim=-1).clamp(min=1e-12)
            found.append(Reordering(positions, masked, change))
    return found


@dataclass(frozen=True)
class Turning:
    before: Tensor  # (2, 2): the query's and the key's pair of numbers
    after: Tensor
    angles: list[float]  # in radians
    product: float  # of the whole query and key, once turned


def turned(
    trace: Trace, layer: int, head: int, query: int, key: int, pair: int, shift: int
) -> Turning:
    """A query and a key as rotary positions turn them, had both stood `shift` places later."""
    config = trace.model.config
    plain = torch.stack(
        [
            trace.per_head(layer, "unrotated_queries")[head, query],
            trace.per_head(layer, "unrotated_keys")[head, key],
        ]
    )
    places = torch.tensor([query, key]) + shift
    after = rotate(
        plain, *rotation(places, config.turned_width, config.position_base, config.rotary_slowing)
    )
    both = [pair, pair + config.turned_width // 2]
    angle = turning(config, places)[:, pair]
    return Turning(plain[:, both], after[:, both], angle.tolist(), float(after[0] @ after[1]))
