"""Quantization: the blocks' matrices in fewer bits. It is simulated, so the sums stay in 32."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...kernels import Linear
from ...language_model import Model
from ...run.reading import Start
from ...run.runnable import Runnable
from ...run.sharing import with_layers, with_weight
from ...run.versions import Versions
from ..prediction import Guess, best_of

FULL = 32
WIDTHS = (FULL, 8, 4, 3, 2)  # bits for each weight
GROUP = 32  # neighbours in a row, which share one scale
SCALE_BITS = 2 * 16  # a group's lowest weight and its step
SHOWN_ROWS = 8


class Groups:
    """A matrix in groups, each with a scale from its own lowest weight to its highest."""

    def __init__(self, weight: Tensor) -> None:
        columns, self.n_columns = weight.T, weight.size(1)
        if spare := -len(columns) % GROUP:  # repeating a weight changes no group's ends
            columns = torch.cat([columns, columns[-1:].expand(spare, -1)])
        weights = columns.unflatten(0, (-1, GROUP))  # (group, place in it, row)
        self.low = weights.amin(dim=1, keepdim=True)
        self.span = weights.amax(dim=1, keepdim=True) - self.low
        self.places = (weights - self.low).div_(self.span.clamp(min=1e-30))  # from 0 to 1

    def scale(self, bits: int) -> tuple[Tensor, Tensor]:
        """The lowest level, and the step from each to the next. Both are stored in 16 bits."""
        return self.low.half().float(), (self.span / (2**bits - 1)).half().float()

    def rounded(self, bits: int) -> Tensor:
        """Each weight moves to the nearest of 2^bits evenly spaced levels."""
        low, step = self.scale(bits)
        levels = (self.places * (2**bits - 1)).round_()  # these whole numbers are what is stored
        return torch.addcmul(low, levels, step, out=levels).flatten(0, 1)[: self.n_columns].T


def matrices(part: nn.Module) -> dict[str, Linear]:
    """Those that are rounded. A router is small, and a slip there would pick other experts."""
    return {
        name: layer
        for name, layer in part.named_modules()
        if isinstance(layer, Linear) and not name.endswith(("router", "transform"))
    }


def at_each_width(block: nn.Module) -> Iterator[nn.Module]:
    layers = matrices(block)
    groups = {name: Groups(layer.weight) for name, layer in layers.items()}
    yield block
    for bits in WIDTHS[1:]:
        new = {name: with_weight(it, groups[name].rounded(bits)) for name, it in layers.items()}
        yield with_layers(block, new)


def copy_of(model: Runnable, bits: int) -> Runnable:
    """Rounded once and for all, which is only for a model so small that a copy costs nothing."""
    layers = matrices(model.network).items()
    new = {name: with_weight(it, Groups(it.weight).rounded(bits)) for name, it in layers}
    return replace(model, network=with_layers(model.network, new))


class Sizes(NamedTuple):
    n_rounded: int  # weights
    in_bytes: dict[int, int]  # the whole model, by width


def sizes(model: Model) -> Sizes:
    shapes = [(it.out_features, it.in_features) for it in matrices(model.network).values()]
    count = sum(rows * columns for rows, columns in shapes)
    scales = SCALE_BITS * sum(rows * -(-columns // GROUP) for rows, columns in shapes)
    rest = FULL * (model.n_parameters - count)
    in_bits = {bits: rest + bits * count + (0 if bits == FULL else scales) for bits in WIDTHS}
    return Sizes(count, {bits: total // 8 for bits, total in in_bits.items()})


class Corner(NamedTuple):
    """The first group of each of a matrix's first rows."""

    shape: tuple[int, int]  # of the whole matrix
    weights: dict[int, Tensor]  # by width
    levels: dict[int, list[float]]  # of the first row's group


def corner(model: Model) -> Corner:
    """Of the matrix that widens a token in the first block's feed-forward network."""
    layers = matrices(model.network.stack.blocks[0]).items()
    whole = next(layer.weight for name, layer in layers if "expand" in name)
    part = whole[:SHOWN_ROWS, :GROUP].cpu().clone()
    groups, found = Groups(part), Corner((len(whole), whole.size(1)), {FULL: part}, {FULL: []})
    for bits in WIDTHS[1:]:
        low, step = (float(each[0, 0, 0]) for each in groups.scale(bits))
        found.weights[bits] = groups.rounded(bits)
        found.levels[bits] = [low + level * step for level in range(2**bits)]
    return found


class Prediction(NamedTuple):
    best: Guess
    favourite: float  # the chance that it gives the unrounded model's best guess
    moved: float  # the share of all the chance that went to other tokens than before


class Outcome(NamedTuple):
    done: float  # the share of the work
    predictions: dict[int, Prediction]  # by width
    texts: dict[int, list[int]]


def _predictions(logits: Tensor) -> dict[int, Prediction]:
    chances, favourite = logits.softmax(dim=-1), int(logits[0].argmax())
    moved = (chances - chances[0]).abs().sum(dim=-1) / 2
    return {
        bits: Prediction(best_of(logits[at], 1)[0], float(chances[at, favourite]), float(moved[at]))
        for at, bits in enumerate(WIDTHS)
    }


def written(start: Start, count: int) -> Iterator[Outcome]:
    """Each width takes its own top guess `count` times. A matrix is read once for all of them."""
    versions, ends = Versions(start, len(WIDTHS), at_each_width), start.model.tokenizer.end_ids
    now, rows = Outcome(0, {}, {bits: [] for bits in WIDTHS}), [[*start.ids] for _ in WIDTHS]
    for number in range(count):
        for share, logits in versions.logits(rows):
            if logits is None:
                yield now._replace(done=(number + share) / count)
        assert logits is not None
        texts = {}
        for bits, row, id_ in zip(WIDTHS, rows, logits.argmax(dim=-1).tolist(), strict=True):
            row.append(id_)
            has_ended = any(earlier in ends for earlier in now.texts[bits])
            texts[bits] = now.texts[bits] if has_ended else [*now.texts[bits], id_]
        now = Outcome((number + 1) / count, now.predictions or _predictions(logits), texts)
        yield now
        if all(text[-1] in ends for text in texts.values()):
            return
