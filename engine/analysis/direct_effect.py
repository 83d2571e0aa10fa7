"""How far each head and neuron lifts one token's score above a rival's, or above the average
score, by the straight route: along the stream to the output, with every norm's scale held as it
was.

What later parts make of their output is left out.
"""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..model import Transformer
from ..model.norm import Norm
from ..run.trace import Trace, attention_name
from .attention import attention_part
from .norms import norm_part, root_mean_square

Directions = dict[tuple[int, str], Tensor]
_average_rows = WeakKeyDictionary[Transformer, Tensor]()  # each takes a reading of the whole table


@dataclass
class Route:
    """A walk back from the lead. At each point, lead = the vector there · direction + biases."""

    direction: Tensor
    biases: float = 0.0
    of_outputs: Directions = field(default_factory=dict)  # the direction at each sublayer's

    def past_bias(self, bias: Tensor | None) -> None:
        if bias is not None:
            self.biases += float(bias @ self.direction)

    def past_norm(self, norm: Norm, entering: Tensor) -> None:
        self.past_bias(norm.beta)
        direction = self.direction * norm.gamma
        if norm.beta is not None:
            entering, direction = entering - entering.mean(), direction - direction.mean()
        size = root_mean_square(entering)
        self.direction = direction / size.hypot(size.new_tensor(norm.eps**0.5))


def _from_scores(trace: Trace, position: int, target: int, rival: int | None) -> Route:
    network = trace.model.network
    rows = network.output_rows
    if rival is None and network not in _average_rows:
        _average_rows[network] = rows.mean(dim=0)
    route = Route(rows[target] - (_average_rows[network] if rival is None else rows[rival]))
    route.direction = route.direction * network.config.logit_factor
    if network.config.output_transform:
        bias = network.output_bias
        route.biases = float(bias[target] - (bias.mean() if rival is None else bias[rival]))
        totals = network.transform(trace["final"][position])
        activated = network.last_activation(totals)
        if network.transform_norm is not None:
            route.past_norm(network.transform_norm, activated)
        # Like a norm's scale, the part of each total that the activation lets through is held.
        route.direction = route.direction * (activated / totals).nan_to_num(0)
        route.past_bias(network.transform.bias)
        route.direction = route.direction @ network.transform.weight
    return route


@torch.no_grad()
def route(trace: Trace, position: int, target: int, rival: int | None = None) -> Route:
    """All the way to the embedding."""
    walk = _from_scores(trace, position, target, rival)
    if trace.stack.final_norm is not None and not trace.is_off("norm"):
        walk.past_norm(trace.stack.final_norm, trace.hidden(trace.n_layers)[position])
    for layer in reversed(range(trace.n_layers)):
        for name in reversed(trace.sublayers):
            if not trace.block(layer).norm_first and not trace.is_off("norm", layer):
                total = trace[f"{layer}.{name}.sum"][position]
                walk.past_norm(norm_part(trace, layer, name), total)
            nothing, is_off = torch.zeros_like(walk.direction), trace.is_off(name, layer)
            walk.of_outputs[layer, name] = nothing if is_off else walk.direction
            if name != "feed_forward" and not is_off:  # this bias belongs to no one head
                walk.past_bias(attention_part(trace, layer, name != "attention").output.bias)
            if trace.is_off("residual", layer):
                walk.direction = nothing
    return walk


def directions(trace: Trace, position: int, target: int, rival: int | None = None) -> Directions:
    """By layer and sublayer: the vector whose dot product with its output is its effect."""
    return route(trace, position, target, rival).of_outputs


def heads_on(trace: Trace, layer: int, cross: bool) -> Tensor:
    """(heads,): False for one that is switched off, alone or with its whole sublayer."""
    is_on = not trace.is_off(attention_name(cross), layer)
    return trace.per_head(layer, "heads", cross).flatten(1).any(dim=1) & is_on


def _by_head(trace: Trace, layer: int, toward: Directions, cross: bool) -> Tensor:
    """(heads, d_k, 1): the direction, before the output matrix."""
    output = attention_part(trace, layer, cross).output.weight
    return (toward[layer, attention_name(cross)] @ output).view(trace.model.config.n_heads, -1, 1)


@torch.no_grad()
def of_heads(trace: Trace, position: int, toward: Directions, layer: int, cross: bool) -> Tensor:
    """(heads,): its output × output matrix × direction."""
    outputs = trace.per_head(layer, "heads", cross)[:, position, None]
    return (outputs @ _by_head(trace, layer, toward, cross)).flatten()


@torch.no_grad()
def readings_in(
    trace: Trace, position: int, toward: Directions, layer: int, cross: bool
) -> tuple[Tensor, Tensor]:
    """Each is (heads, tokens read): the shares, and share × value × output matrix × direction."""
    shares = trace.attention(layer, cross, last=len(trace) - position)[:, 0]
    worth = trace.per_head(layer, "values", cross) @ _by_head(trace, layer, toward, cross)
    return shares, shares * heads_on(trace, layer, cross)[:, None] * worth[..., 0]


def of_readings(trace: Trace, position: int, toward: Directions, cross: bool) -> Tensor:
    """(layers, heads, tokens read)."""
    layers = range(trace.n_layers)
    return torch.stack([readings_in(trace, position, toward, at, cross)[1] for at in layers])


@torch.no_grad()
def of_neurons(trace: Trace, position: int, toward: Directions, layer: int) -> Tensor:
    """(neurons,): activation × that neuron's output column × direction."""
    columns = trace.block(layer).feed_forward.compress.weight
    activations = trace[f"{layer}.feed_forward.activated"][position]
    return activations * (toward[layer, "feed_forward"] @ columns)
