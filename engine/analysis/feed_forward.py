"""The feed-forward network's neurons."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .. import run
from ..errors import InputError
from ..kernels import linear
from ..run import Replace, Trace
from . import experts
from .arithmetic import Products, largest_difference, one_output

ROUNDING = 1e-5  # of a vector's length


def stage(trace: Trace, layer: int, name: str) -> Tensor:
    return trace[f"{layer}.feed_forward.{name}"]


def most_active(trace: Trace, layer: int, count: int) -> list[int]:
    """The neurons that stand out most for any one token, in their own order."""
    sizes = stage(trace, layer, "activated").abs()
    peaks = (sizes / sizes.amax(dim=1, keepdim=True).clamp(min=1e-12)).amax(dim=0)
    return sorted(peaks.topk(min(count, len(peaks))).indices.tolist())


def strongest_neuron(trace: Trace, layer: int, token: int) -> int:
    firing = stage(trace, layer, "expanded")[token] > 0
    return int((stage(trace, layer, "activated")[token].abs() * firing).argmax())


@dataclass(frozen=True)
class Neuron:
    expanded: Products
    activated: float
    gated: Products | None
    share: float  # its expert's. At 0 the model works out none of the above
    output: float

    @property
    def unshared(self) -> float:
        return self.activated * (self.gated.total if self.gated else 1)


def neuron_steps(trace: Trace, layer: int, token: int, neuron: int) -> Neuron:
    network, x = trace.block(layer).feed_forward, stage(trace, layer, "input")[token]
    before = stage(trace, layer, "expanded")[token, neuron]
    share = float(experts.shares(trace, layer)[token, experts.owner(trace.model.config, neuron)])
    return Neuron(
        one_output(network.expand, x, neuron),
        float(before if trace.is_off("activation", layer) else network.activation(before)),
        one_output(network.gated, x, neuron) if network.gated else None,
        share,
        float(stage(trace, layer, "activated")[token, neuron]),
    )


def activation_curve(trace: Trace, layer: int) -> tuple[Tensor, Tensor]:
    x = torch.linspace(-4, 4, 81)
    activation = trace.block(layer).feed_forward.activation
    return x, x if trace.is_off("activation", layer) else activation(x)


def firing_share(trace: Trace, layer: int) -> Tensor:
    """For each token, the share of the neurons that it uses whose input is above zero."""
    firing = (stage(trace, layer, "expanded") > 0).sum(dim=-1)
    return firing / max(1, experts.neurons_used(trace, layer))


def firing_by_layer(trace: Trace, token: int) -> tuple[Tensor, Tensor]:
    """Each layer's share: averaged over the tokens, and for this one."""
    shares = torch.stack([firing_share(trace, layer) for layer in range(trace.n_layers)])
    return shares.mean(dim=1), shares[:, token]


def require_neuron(neuron: int, count: int) -> None:
    if not 0 <= neuron < count:
        raise InputError(f"There is no neuron {neuron}: they run from 0 to {count - 1}.")


def fires(totals: Tensor, outputs: Tensor, is_unfiltered: bool) -> Tensor:
    """GELU and SiLU dip a little below zero for a neuron that is quiet, which is not firing.

    A gated neuron that does fire can have either sign, as can one with no activation.
    """
    return outputs != 0 if is_unfiltered else totals > 0


def peak(trace: Trace, layer: int, neuron: int) -> tuple[int, float] | None:
    """The token on which the neuron fires hardest, and its output. None if it never fires."""
    totals, outputs = (stage(trace, layer, it)[:, neuron] for it in ("expanded", "activated"))
    firing = fires(totals, outputs, trace.is_off("activation", layer))
    if not firing.any():
        return None
    token = int(outputs.abs().masked_fill(~firing, -1).argmax())
    return token, float(outputs[token])


def promoted(trace: Trace, layer: int, neuron: int, count: int) -> list[tuple[int, float]]:
    """The answers whose scores gain most from what the neuron writes, ignoring later layers."""
    strongest = peak(trace, layer, neuron)
    sign = -1 if strongest and strongest[1] < 0 else 1
    written = sign * trace.block(layer).feed_forward.compress.weight[:, neuron]
    if (norm := trace.stack.final_norm) is not None and not trace.is_off("norm"):
        written = (written if norm.beta is None else written - written.mean()) * norm.gamma
    # A last layer bends the push, so it is tried on the vector that makes the prediction.
    final = (
        trace["final"][trace.predicts_at] if trace.model.config.output_transform else 0 * written
    )
    before, after = trace.model.logits(torch.stack([final, final + written]))
    scores = after - before
    best = (scores - scores.mean()).topk(min(count, len(scores)))
    return list(zip(best.indices.tolist(), best.values.tolist(), strict=True))


@dataclass(frozen=True)
class Collapse:
    one_matrix: Tensor  # what a single affine map gives for this token
    without_activation: Tensor
    with_activation: Tensor
    gap_without: float
    gap_with: float


@torch.no_grad()
def collapse(trace: Trace, layer: int, token: int) -> Collapse:
    """W₂(W₁x + b₁) + b₂ against (W₂W₁)x + (W₂b₁ + b₂). A gate is left out, as it also bends.

    In a mixture, these are the token's own experts, with their shares held as they are.
    """
    network, x = trace.block(layer).feed_forward, stage(trace, layer, "input")[token, None]
    expand, compress = network.expand, network.compress
    shares = experts.shares_by_neuron(trace, layer)[token]
    used = shares != 0
    matrix = linear(compress.weight[:, used] * shares[used], expand.weight[used].T)
    bias = None if expand.bias is None else compress(expand.bias[None])[0]
    single = linear(x, matrix, bias)[0]
    neurons = network.activation(expand(x))
    if network.gated:
        neurons = neurons * network.gated(x)
    bare, whole = compress(shares * expand(x))[0], compress(shares * neurons)[0]
    gaps = largest_difference(single, bare), largest_difference(single, whole)
    return Collapse(single, bare, whole, *gaps)


def influence(trace: Trace, layer: int, token: int) -> dict[str, Tensor]:
    """Zero one token's input to each sublayer, and measure how far every token's output moves."""
    found = {}
    for name in ("attention", "feed_forward"):
        read, written = f"{layer}.{name}.input", f"{layer}.{name}.output"
        blank = Replace(trace.prefix + read, 0, token)
        before, after = (run.rerun(trace, [e], keep=[written])[written][0] for e in ((), blank))
        moved = (after - before).norm(dim=-1)
        # An expert with one token more or fewer multiplies in another order, and rounds otherwise.
        found[name] = moved * (moved > ROUNDING * before.norm(dim=-1))
    return found


def others_moved(moved: Tensor, token: int) -> int:
    return int(moved.index_fill(0, torch.tensor(token), 0).count_nonzero())
