"""How each mechanism is named and explained, so that every page describes a model alike."""

from ..model import Config
from ..run.edits import PARTS, Edit
from ..run.trace import Trace
from .markup import counted

ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "gelu_tanh": "GELU (tanh form)", "silu": "SiLU"}
SUBLAYERS = {
    "attention": "Attention",
    "cross_attention": "Cross-attention",
    "feed_forward": "Feed-forward",
}
_PLAINER_PARTS = PARTS | {
    "embedding_scale": "scaling of embeddings",
    "score_scale": "scaling of scores",
}


def kind_of_part(name: str, reads_source: bool = False) -> str:
    """A model that reads a source has attention of two kinds."""
    own = {"attention": "self-attention", "head": "self-attention head"} if reads_source else {}
    return own.get(name, _PLAINER_PARTS[name])


def part(edit: Edit, reads_source: bool = False) -> str:
    """Such as "block 4, head 11" or "norms in block 2"."""
    name = kind_of_part(edit.part, reads_source)
    block = f"encoder block {edit.layer}" if edit.encoder else f"block {edit.layer}"
    if edit.head is not None:
        return f"{block}, {name} {edit.head}"
    return name if edit.layer is None else f"{name} in {block}"


def activation(config: Config) -> str:
    if config.gated:
        return (
            "SwiGLU" if config.activation == "silu" else f"gated {ACTIVATIONS[config.activation]}"
        )
    return ACTIVATIONS[config.activation]


def activation_effect(config: Config) -> str:
    if config.gated:
        return "lets each neuron's total decide how much of a second total gets through"
    if config.activation == "relu":
        return "sets the negative totals to zero"
    return "squeezes the negative totals close to zero"


def embedding_scale(config: Config) -> str:
    """What a token's row is multiplied by: "√512", or a number that the model's makers chose."""
    return f"{config.embedding_scale:.4g}" if config.embedding_factor else f"√{config.d_model}"


def score_divisor(config: Config) -> str:
    """What attention's matches are divided by: "√64", or a number that the makers chose."""
    return f"{config.score_divisor:.4g}" if config.score_factor else f"√{config.d_k}"


def distance(ahead: int) -> str:
    """Where a key is, seen from its query."""
    if not ahead:
        return "the token itself"
    return f"{counted(abs(ahead), 'place')} {'ahead' if ahead > 0 else 'back'}"


def segment(config: Config) -> str:
    """With only one, it tells no sentence from another."""
    return "its segment" if config.n_segments > 1 else "a list that all tokens share"


def input_steps(trace: Trace) -> str:
    """What is done to a token's row on its way to the first block."""
    config, is_off = trace.model.config, trace.is_off
    is_scaled = config.scale_embeddings and not is_off("embedding_scale")
    steps = {
        f"times {embedding_scale(config)}": is_scaled,
        "plus its position": "embedding.positions" in trace,
        f"plus {segment(config)}": config.n_segments,
        "normalised": config.embedding_norm and not is_off("norm"),
    }
    return ", ".join(step for step, applies in steps.items() if applies)


def norm(config: Config) -> str:
    return "layer norm" if config.norm == "layer" else "RMSNorm"


def shape(config: Config) -> str:
    if config.n_encoder_layers:
        return "encoder-decoder"
    if config.labels:
        return "encoder, with labels"
    return "decoder only" if config.causal else "encoder only"


def scoring(config: Config) -> str:
    table = "the embedding table itself" if config.tied_output else "an output table"
    table = "a table of labels" if config.labels else table
    first = "put through one more small step and " if config.output_transform else ""
    if config.logit_factor != 1:
        first = f"multiplied by {config.logit_factor:.3g} and "
    return f"{first}compared with each row of {table}"


def logits_formula(config: Config) -> str:
    if config.labels:
        return r"z = f(x_{\text{first}} W + b)\,E^\top + c"
    if config.output_transform:
        return r"z = \mathrm{Norm}(f(x_{\text{final}} W + b))\,E^\top + c"
    factor = rf"{config.logit_factor:.3g}\," if config.logit_factor != 1 else ""
    return rf"z = {factor}x_{{\text{{final}}}}\,E^\top"


def positions(config: Config) -> str:
    if config.positions != "rotary":
        return config.positions
    part = f", on {config.turned_width} of a head's {config.d_k} numbers"
    slowed = ", slowed for long texts" if config.rotary_slowing else ""
    return f"rotary{part if config.turned_width < config.d_k else ''}{slowed}"


def feed_forward(config: Config) -> str:
    size = f"{config.d_ff:,}"
    if config.n_experts:
        each = config.d_ff // config.n_experts
        size = f"{config.experts_used} of {config.n_experts} experts, {each:,} each"
    return f"{size}, {activation(config)}{', beside attention' if config.side_by_side else ''}"


def architecture(config: Config) -> dict[str, object]:
    heads, blocks = str(config.n_heads), str(config.n_layers)
    if config.kv_heads != config.n_heads:
        heads += f", sharing {config.kv_heads} keys and values"
    if config.head_norms:
        heads += ", with norms on queries and keys"
    if config.n_encoder_layers:
        blocks = f"{config.n_encoder_layers} + {blocks}"
    return {
        "Shape": shape(config),
        "Blocks": blocks,
        "Width": config.d_model,
        "Heads": heads,
        "Positions": positions(config),
        "Norm": f"{norm(config)}, {config.norm_position}",
        "Feed-forward": feed_forward(config),
        "Vocabulary": f"{config.vocab_size:,}",
        "Context": f"{config.context:,}",
        **({"Labels": len(config.labels)} if config.labels else {}),
    }
