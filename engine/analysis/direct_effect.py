"""How far each head and neuron lifts one token's score above the average score, by the straight
route: along the stream to the output, with every norm's scale held as it was.

What later parts make of their output is left out.
"""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..model import Transformer
from ..model.norm import Norm
from ..run.trace import Trace, attention_name
from .attention import attention_part
from .norms import norm_part, root_mean_square

_average_rows = WeakKeyDictionary[Transformer, Tensor]()  # each takes a reading of the whole table


def _back_through(norm: Norm, entering: Tensor, direction: Tensor) -> Tensor:
    direction = direction * norm.gamma
    if norm.beta is not None:
        entering, direction = entering - entering.mean(), direction - direction.mean()
    size = root_mean_square(entering)
    return direction / size.hypot(size.new_tensor(norm.eps**0.5))


def _score_direction(trace: Trace, position: int, target: int) -> Tensor:
    network = trace.model.network
    if not network.config.output_transform:
        if network not in _average_rows:
            _average_rows[network] = network.output_rows.mean(dim=0)
        return network.output_rows[target] - _average_rows[network]
    with torch.inference_mode(False), torch.enable_grad():  # a curved last step: take its slope
        final = trace["final"][position, None].clone().requires_grad_()
        scores = network.logits(final)[0]
        return torch.autograd.grad(scores[target] - scores.mean(), final)[0][0]


@torch.no_grad()
def directions(trace: Trace, position: int, target: int) -> dict[tuple[int, str], Tensor]:
    """By layer and sublayer: the vector whose dot product with its output is its effect."""
    direction, found = _score_direction(trace, position, target), {}
    if trace.stack.final_norm is not None and not trace.is_off("norm"):
        last = trace.hidden(trace.n_layers)[position]
        direction = _back_through(trace.stack.final_norm, last, direction)
    for layer in reversed(range(trace.n_layers)):
        block = trace.block(layer)
        for name in reversed(trace.sublayers):
            if not block.norm_first and not trace.is_off("norm", layer):
                total = trace[f"{layer}.{name}.sum"][position]
                direction = _back_through(norm_part(trace, layer, name), total, direction)
            nothing = torch.zeros_like(direction)
            found[layer, name] = nothing if trace.is_off(name, layer) else direction
            if trace.is_off("residual", layer):
                direction = nothing
    return found


def heads_on(trace: Trace, layer: int, cross: bool) -> Tensor:
    """(heads,): False for one that is switched off, alone or with its whole sublayer."""
    is_on = not trace.is_off(attention_name(cross), layer)
    return trace.per_head(layer, "heads", cross).flatten(1).any(dim=1) & is_on


@torch.no_grad()
def of_readings(
    trace: Trace, position: int, toward: dict[tuple[int, str], Tensor], cross: bool
) -> Tensor:
    """(layers, heads, tokens read): share × value × output matrix × direction."""
    name, effects = attention_name(cross), []
    for layer in range(trace.n_layers):
        values = trace.per_head(layer, "values", cross)
        output = attention_part(trace, layer, cross).output.weight
        by_head = (toward[layer, name] @ output).view(len(values), -1, 1)
        shares = trace.attention(layer, cross)[:, position] * heads_on(trace, layer, cross)[:, None]
        effects.append(shares * (values @ by_head)[..., 0])
    return torch.stack(effects)


@torch.no_grad()
def of_neurons(
    trace: Trace, position: int, toward: dict[tuple[int, str], Tensor], layer: int
) -> Tensor:
    """(neurons,): activation × that neuron's output column × direction."""
    columns = trace.block(layer).feed_forward.compress.weight
    activations = trace[f"{layer}.feed_forward.activated"][position]
    return activations * (toward[layer, "feed_forward"] @ columns)
