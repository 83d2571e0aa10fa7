"""The settings of six real models, written out so that none has to be downloaded."""

from dataclasses import dataclass, replace

from ...model import Config

# Its base model. It names no context, and with sinusoids no weight depends on one.
PAPER = Config(vocab_size=37_000, context=512, n_encoder_layers=6)
_BASE = Config(
    vocab_size=50_257,
    context=1024,
    d_model=768,
    d_ff=3072,
    n_layers=12,
    n_heads=12,
    scale_embeddings=False,
    positions="learned",
)
GPT2 = replace(_BASE, norm_position="pre", activation="gelu_tanh")
BERT = replace(
    _BASE,
    vocab_size=30_522,
    context=512,
    causal=False,
    n_segments=2,
    embedding_norm=True,
    norm_eps=1e-12,
    activation="gelu",
    output_transform=True,
)
_LEAN = replace(
    PAPER,
    n_encoder_layers=0,
    scale_embeddings=False,
    norm="rms",
    norm_position="pre",
    gated=True,
    attention_bias=False,
    feed_forward_bias=False,
)
FLAN_T5 = replace(
    _LEAN,
    vocab_size=32_128,
    d_ff=1024,
    n_layers=8,
    n_heads=6,
    d_head=64,
    n_encoder_layers=8,
    positions="relative",
    norm_eps=1e-6,
    activation="gelu_tanh",
    tied_output=False,
    score_factor=1.0,
)
SMOLLM2 = replace(
    _LEAN,
    vocab_size=49_152,
    context=8192,
    d_model=576,
    d_ff=1536,
    n_layers=30,
    n_heads=9,
    n_kv_heads=3,
    positions="rotary",
    position_base=100_000.0,
    activation="silu",
)
GRANITE_MOE = replace(
    SMOLLM2,
    vocab_size=49_155,
    context=131_072,
    d_model=1024,
    d_ff=16_384,
    n_layers=24,
    n_heads=16,
    n_kv_heads=8,
    scale_embeddings=True,
    position_base=1_500_000.0,
    norm_eps=1e-6,
    embedding_factor=12.0,
    score_factor=1 / 64,
    logit_factor=1 / 6,
    n_experts=32,
    experts_used=8,
)
BY_NAME = {  # in the catalogue
    "gpt2": GPT2,
    "bert": BERT,
    "flan-t5": FLAN_T5,
    "smollm2-base": SMOLLM2,
    "granite-moe": GRANITE_MOE,
}


@dataclass(frozen=True)
class Design:
    """The choices that the diagram shows."""

    halves: tuple[str, ...]
    positions: str
    norm_position: str
    norm: str
    rule: str
    shares_keys: bool
    has_experts: bool


def design_of(config: Config) -> Design:
    own = "decoder" if config.causal else "encoder"
    return Design(
        ("encoder", own) if config.n_encoder_layers else (own,),
        config.positions,
        config.norm_position,
        config.norm,
        "gated" if config.gated else "sharp" if config.activation == "relu" else "smooth",
        config.kv_heads < config.n_heads,
        config.n_experts > 0,
    )
