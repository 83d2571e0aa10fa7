"""DistilBERT: BERT without segments, under other names."""

from ...model import Config
from ..bert_style import EMBEDDINGS, ID_BUFFERS, TASKS, encoder
from ..family import Family, Settings, activation, refuse_architecture


def _config(settings: Settings) -> Config:
    refuse_architecture(settings, "DistilBertModel")
    return Config(
        **encoder(settings),
        vocab_size=settings["vocab_size"],
        context=settings["max_position_embeddings"],
        d_model=settings["dim"],
        d_ff=settings["hidden_dim"],
        n_layers=settings["n_layers"],
        n_heads=settings["n_heads"],
        scale_embeddings=False,
        norm_eps=1e-12,
        activation=activation(settings, "activation", "gelu"),
        label_activation="relu",
    )


FAMILY = Family(
    "distilbert",
    _config,
    prefix="distilbert",
    outer={
        **EMBEDDINGS,
        "vocab_transform": "transform",
        "vocab_layer_norm": "transform_norm",
        "vocab_projector.weight": "output_table",
        "vocab_projector.bias": "output_bias",
    },
    for_labels={
        "pre_classifier": "transform",
        "classifier.weight": "output_table",
        "classifier.bias": "output_bias",
    },
    block_prefix="transformer.layer",
    block={
        "attention.q_lin": "attention.query",
        "attention.k_lin": "attention.key",
        "attention.v_lin": "attention.value",
        "attention.out_lin": "attention.output",
        "sa_layer_norm": "attention_norm",
        "ffn.lin1": "feed_forward.expand",
        "ffn.lin2": "feed_forward.compress",
        "output_layer_norm": "feed_forward_norm",
    },
    harmless=ID_BUFFERS,
    tasks=TASKS,
)
