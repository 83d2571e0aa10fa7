"""BERT: an encoder with learned positions and segments, which normalises last."""

from ...model import Config
from ..family import Family, Settings, activation, require, sizes


def _config(settings: Settings) -> Config:
    require(settings, position_embedding_type="absolute", is_decoder=False)
    return Config(
        **sizes(settings),
        causal=False,
        positions="learned",
        n_segments=settings.get("type_vocab_size", 2),
        embedding_norm=True,
        norm_eps=settings.get("layer_norm_eps", 1e-12),
        activation=activation(settings, "hidden_act", "gelu"),
        tied_output=settings.get("tie_word_embeddings", True),
        output_transform=True,
    )


FAMILY = Family(
    "bert",
    _config,
    prefix="bert",
    outer={
        "embeddings.word_embeddings.weight": "embedding.table",
        "embeddings.position_embeddings.weight": "embedding.position_table",
        "embeddings.token_type_embeddings.weight": "embedding.segment_table",
        "embeddings.LayerNorm": "embedding.norm",
        "cls.predictions.transform.dense": "transform",
        "cls.predictions.transform.LayerNorm": "transform_norm",
        "cls.predictions.bias": "output_bias",
        "cls.predictions.decoder.bias": "untied_output_bias",
        "cls.predictions.decoder.weight": "output_table",
    },
    block_prefix="encoder.layer",
    block={
        "attention.self.query": "attention.query",
        "attention.self.key": "attention.key",
        "attention.self.value": "attention.value",
        "attention.output.dense": "attention.output",
        "attention.output.LayerNorm": "attention_norm",
        "intermediate.dense": "feed_forward.expand",
        "output.dense": "feed_forward.compress",
        "output.LayerNorm": "feed_forward_norm",
    },
    harmless=r"embeddings\.(position|token_type)_ids|(pooler\.dense|cls\.seq_relationship)\.\w+",
)
