"""What normalising does, and what happens with other kinds or none."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import run
from ..model.norm import Norm
from ..run import Replace, Trace
from .arithmetic import length, median, widened
from .deep_stack import deep_stack


def norm_part(trace: Trace, layer: int, sublayer: str) -> Norm:
    part: Norm = getattr(trace.block(layer), f"{sublayer}_norm")
    return part


def reads_through_a_norm(trace: Trace, layer: int) -> bool:
    """Do this block's parts get a rescaled copy of the stream?"""
    return trace.block(layer).norm_first and not trace.is_off("norm", layer)


def norm_steps(trace: Trace, layer: int, sublayer: str) -> dict[str, Tensor]:
    """Every step by name, each (tokens, ...). A norm that is off has only before and after."""
    prefix, norm = f"{layer}.{sublayer}.", norm_part(trace, layer, sublayer)
    steps = trace.steps(layer, sublayer, partial(norm, trace[f"{prefix}before_norm"]))
    return steps | {name: trace[prefix + name] for name in steps if prefix + name in trace}


def mean_and_spread(vectors: Tensor) -> tuple[Tensor, Tensor]:
    spread, mean = torch.std_mean(widened(vectors), dim=-1, correction=0)
    return mean.to(vectors.device, torch.float32), spread.to(vectors.device, torch.float32)


def root_mean_square(vectors: Tensor) -> Tensor:
    return length(vectors) / vectors.size(-1) ** 0.5


def spread_by_depth(trace: Trace, sublayer: str) -> Tensor:
    """(layers, tokens): the spread of what reaches this norm in each layer."""
    before = (trace[f"{layer}.{sublayer}.before_norm"] for layer in range(trace.n_layers))
    return torch.stack([mean_and_spread(vectors)[1] for vectors in before])


def first_and_rest(by_depth: Tensor) -> tuple[Tensor, Tensor | None]:
    """The first token's column, and the median of the others'."""
    return by_depth[:, 0], median(by_depth[:, 1:], dim=1) if by_depth.size(1) > 1 else None


def normalised_in_company(
    trace: Trace, other: Trace | None, filler: int, layer: int, sublayer: str
) -> dict[str, Tensor]:
    """How far each token's normalised vector moves when more rows join the batch."""
    name = f"{layer}.{sublayer}.before_norm"
    own = trace[name]
    joined = torch.cat([own, *([other[name]] if other else []), own.new_zeros(filler, own.size(1))])

    def batch_norm(rows: Tensor) -> Tensor:  # each feature, across every row
        variance, mean = torch.var_mean(rows, dim=0, correction=0)
        return (rows - mean) / (variance + 1e-5).sqrt()

    def layer_norm(rows: Tensor) -> Tensor:  # each row, across its features
        return F.layer_norm(rows, rows.shape[-1:])

    kinds = {"layer": layer_norm, "batch": batch_norm}
    return {kind: length(norm(joined)[: len(own)] - norm(own)) for kind, norm in kinds.items()}


def growth(trace: Trace, deep: bool) -> tuple[Tensor, Tensor]:
    """The median vector length after each block, with and without norms."""
    trace = deep_stack(trace) if deep else trace
    names = ["embedding.output", *(f"{n}.feed_forward.stream_out" for n in range(trace.n_layers))]
    others = frozenset(edit for edit in trace.edits if edit.part != "norm")
    streams = run.rerun(trace, [(), "norm"], keep=names, off=others).values()
    with_norms, without = torch.stack([median(length(x), dim=1) for x in streams], dim=1)
    return with_norms, without


def last_finite(sizes: Tensor) -> tuple[int, float]:
    at = int(sizes.isfinite().cumprod(dim=0).sum()) - 1
    return at, float(sizes[at])


def change_when_scaled(trace: Trace, layer: int, sublayer: str, token: int, factor: float) -> float:
    """How far a norm's output moves, relative to its length, when its input is multiplied."""
    before, after = f"{layer}.{sublayer}.before_norm", f"{layer}.{sublayer}.after_norm"
    each = [Replace(trace.prefix + before, trace[before] * times, token) for times in (1, factor)]
    usual, scaled = run.rerun(trace, each, keep=[after], tokens=range(token, token + 1))[after]
    return float(length(scaled - usual) / length(usual).clamp(min=1e-12))
