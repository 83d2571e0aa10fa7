"""How each mechanism is named and explained, so that every page describes a model alike."""

from ..language_model import Model
from ..model import Config
from ..run.trace import Trace

ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "gelu_tanh": "GELU (tanh form)", "silu": "SiLU"}
POSITIONS = {
    "sinusoidal": "adds these sine waves to its embeddings",
    "learned": "doesn't use these waves: it adds a table of positions that it learned",
    "rotary": "doesn't add these waves: it turns its queries and keys by such angles",
    "none": "has no position vectors at all",
}
SUBLAYERS = {
    "attention": "Attention",
    "cross_attention": "Cross-attention",
    "feed_forward": "Feed-forward",
}


def activation(config: Config) -> str:
    if config.gated:
        return (
            "SwiGLU" if config.activation == "silu" else f"gated {ACTIVATIONS[config.activation]}"
        )
    return ACTIVATIONS[config.activation]


def activation_effect(config: Config) -> str:
    if config.gated:
        return "lets each one decide how much of a second value gets through"
    if config.activation == "relu":
        return "sets the negative ones to zero"
    return "squeezes the negative ones close to zero"


def input_steps(trace: Trace) -> str:
    """What is done to a token's row on its way to the first block."""
    config, is_off = trace.model.config, trace.is_off
    steps = {
        f"times √{config.d_model}": config.scale_embeddings and not is_off("embedding_scale"),
        "plus its position": "embedding.positions" in trace,
        "plus its segment": config.n_segments,
        "normalised": config.embedding_norm and not is_off("norm"),
    }
    return ", ".join(step for step, applies in steps.items() if applies)


def norm(config: Config) -> str:
    return "layer norm" if config.norm == "layer" else "RMSNorm"


def shape(config: Config) -> str:
    if config.n_encoder_layers:
        return "encoder-decoder"
    return "decoder only" if config.causal else "encoder only"


def predicted(model: Model) -> str:
    return {
        "next": "the next token",
        "masked": "the token that belongs in the chosen place, such as a [MASK] blank",
        "translate": "the next word of the translation",
    }[model.objective]


def scoring(config: Config) -> str:
    table = "the embedding table itself" if config.tied_output else "an output table"
    return (
        "put through one more small layer and " * config.output_transform + f"multiplied by {table}"
    )


def logits_formula(config: Config) -> str:
    if config.output_transform:
        return r"z = \mathrm{Norm}(f(x_{\text{final}} W + b))\,E^\top + c"
    return r"z = x_{\text{final}}\,E^\top"


def architecture(config: Config) -> dict[str, object]:
    shared = f", sharing {config.kv_heads} keys and values" * (config.kv_heads != config.n_heads)
    encoder = f"{config.n_encoder_layers} + " * bool(config.n_encoder_layers)
    return {
        "Shape": shape(config),
        "Layers": f"{encoder}{config.n_layers}",
        "Width": config.d_model,
        "Heads": f"{config.n_heads}{shared}",
        "Positions": config.positions,
        "Norm": f"{norm(config)}, {config.norm_position}",
        "Feed-forward": f"{config.d_ff:,}, {activation(config)}",
        "Vocabulary": f"{config.vocab_size:,}",
        "Context": f"{config.context:,}",
    }
