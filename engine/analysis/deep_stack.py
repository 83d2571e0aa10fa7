"""A deep, untrained model: what training would have to start from."""

from torch import nn

from ..checkpoints.initial_weights import untrained
from ..language_model import Model
from ..model import Config, Transformer
from ..run.sampling import seeded
from ..run.trace import Trace

LAYERS = 32


def _redraw_as_torch_does(network: Transformer) -> None:
    """Smaller weights than our own training starts with, and biases that aren't zero."""
    generator = seeded(0)
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            bound = layer.in_features**-0.5
            for parameter in layer.parameters():
                parameter.uniform_(-bound, bound, generator=generator)


def deep_stack(trace: Trace, for_gradients: bool = False) -> Trace:
    """The prompt's tokens through narrow, seeded blocks with the same norm placement.

    `for_gradients` makes them pre-norm: a norm on the stream itself would hide what residuals do.
    """
    distinct = {id_: number for number, id_ in enumerate(dict.fromkeys(trace.ids))}
    config = Config(
        vocab_size=max(len(distinct), 256),
        context=max(len(trace), 2),
        d_model=32,
        d_ff=128,
        n_layers=LAYERS,
        n_heads=2,
        causal=trace.stack.causal,
        norm_position="pre" if for_gradients else trace.model.config.norm_position,
    )
    network = untrained(config, seeded(0)).requires_grad_(False)
    if for_gradients:
        _redraw_as_torch_does(network)
    return Model("untrained", network, trace.model.tokenizer).trace(
        [distinct[id_] for id_ in trace.ids]
    )
