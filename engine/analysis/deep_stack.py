"""A deep, untrained model: what training would have to start from."""

from ..language_model import Model
from ..model import Config
from ..sampling import seeded
from ..trace import Trace
from ..training.initial_weights import untrained

LAYERS = 32


def deep_stack(trace: Trace) -> Trace:
    """The prompt's tokens through narrow, seeded blocks with the same norm placement."""
    distinct = {id_: number for number, id_ in enumerate(dict.fromkeys(trace.ids))}
    config = Config(
        vocab_size=max(len(distinct), 256),
        context=max(len(trace), 2),
        d_model=32,
        d_ff=128,
        n_layers=LAYERS,
        n_heads=2,
        causal=trace.stack.causal,
        norm_position=trace.model.config.norm_position,
    )
    network = untrained(config, seeded(0)).requires_grad_(False)
    return Model("untrained", network, trace.model.tokenizer).trace(
        [distinct[id_] for id_ in trace.ids]
    )
