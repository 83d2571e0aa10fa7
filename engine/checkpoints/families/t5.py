"""T5 and Flan-T5: an encoder and a decoder, with relative positions and no biases."""

from ...model import Config
from ..family import Family, Settings, activation, refuse_architecture, require


def _config(settings: Settings) -> Config:
    refuse_architecture(settings, "T5EncoderModel")
    require(settings, is_encoder_decoder=True)
    kind = settings.get("feed_forward_proj", "relu")
    named = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
    # The first T5 shrinks its last vectors, as it scores with the table of embeddings itself.
    shrinks = settings.get(
        "scale_decoder_outputs", settings.get("tie_word_embeddings") is not False
    )
    return Config(
        vocab_size=settings["vocab_size"],
        context=settings.get("n_positions", 512),  # what it trained on: distances have no limit
        d_model=settings["d_model"],
        d_ff=settings["d_ff"],
        n_layers=settings.get("num_decoder_layers") or settings["num_layers"],
        n_encoder_layers=settings["num_layers"],
        n_heads=settings["num_heads"],
        d_head=settings["d_kv"],
        scale_embeddings=False,
        positions="relative",
        distance_groups=settings.get("relative_attention_num_buckets", 32),
        farthest_distance=settings.get("relative_attention_max_distance", 128),
        score_factor=1.0,
        norm="rms",
        norm_position="pre",
        norm_eps=settings.get("layer_norm_epsilon", 1e-6),
        activation=activation(settings, "dense_act_fn", named),
        gated=settings.get("is_gated_act", kind.startswith("gated-")),
        attention_bias=False,
        feed_forward_bias=False,
        tied_output=settings.get("tie_word_embeddings", True),
        logit_factor=settings["d_model"] ** -0.5 if shrinks else 1.0,
    )


def _attention(place: int, theirs: str, ours: str) -> dict[str, str]:
    parts = {"q": "query", "k": "key", "v": "value", "o": "output"}
    named = {f"layer.{place}.{theirs}.{letter}": f"{ours}.{part}" for letter, part in parts.items()}
    return named | {f"layer.{place}.layer_norm": f"{ours}_norm"}


def _feed_forward(place: int) -> dict[str, str]:
    parts = {"wi": "expand", "wi_0": "expand", "wi_1": "gated", "wo": "compress"}
    named = {f"layer.{place}.DenseReluDense.{k}": f"feed_forward.{v}" for k, v in parts.items()}
    return named | {f"layer.{place}.layer_norm": "feed_forward_norm"}


_OWN = _attention(0, "SelfAttention", "attention")
_DISTANCES = "block.0.layer.0.SelfAttention.relative_attention_bias.weight"
FAMILY = Family(
    "t5",
    _config,
    prefix="transformer",
    outer={
        "shared.weight": "embedding.table",
        f"encoder.{_DISTANCES}": "encoder.distance_bias.table",
        f"decoder.{_DISTANCES}": "stack.distance_bias.table",
        "encoder.final_layer_norm": "encoder.final_norm",
        "decoder.final_layer_norm": "stack.final_norm",
        "lm_head.weight": "output_table",
    },
    block_prefix="decoder.block",
    block=_OWN | _attention(1, "EncDecAttention", "cross_attention") | _feed_forward(2),
    encoder_prefix="encoder.block",
    encoder_block=_OWN | _feed_forward(1),
    harmless=r"(en|de)coder\.embed_tokens\.weight|.+\.EncDecAttention\.relative_attention_bias\..+",
    tasks=("ConditionalGeneration",),
)
