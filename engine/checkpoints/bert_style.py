"""What the families that descend from BERT have in common."""

from typing import Any

from ..errors import InputError
from .family import Settings, activation, require, sizes, tasks

TASKS = ("MaskedLM", "PreTraining", "SequenceClassification")
EMBEDDINGS = {
    "embeddings.word_embeddings.weight": "embedding.table",
    "embeddings.position_embeddings.weight": "embedding.position_table",
    "embeddings.token_type_embeddings.weight": "embedding.segment_table",
    "embeddings.LayerNorm": "embedding.norm",
}
BLOCK = {
    "attention.self.query": "attention.query",
    "attention.self.key": "attention.key",
    "attention.self.value": "attention.value",
    "attention.output.dense": "attention.output",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "feed_forward.expand",
    "output.dense": "feed_forward.compress",
    "output.LayerNorm": "feed_forward_norm",
}
ID_BUFFERS = r"embeddings\.(position|token_type)_ids"


def _labels(settings: Settings) -> tuple[str, ...]:
    require(settings, problem_type="single_label_classification")
    named = settings.get("id2label") or {}
    count = len(named) or settings.get("num_labels", 2)
    if not 2 <= count <= 100_000:
        raise InputError(f"This model has num_labels = {count}. It must be from 2 to 100,000.")
    return tuple(named[str(id_)] if named else f"LABEL_{id_}" for id_ in range(count))


def encoder(settings: Settings) -> dict[str, Any]:
    """Learned positions, norms last, and either tokens or labels to score."""
    require(settings, position_embedding_type="absolute", is_decoder=False)
    labels = _labels(settings) if "SequenceClassification" in tasks(settings) else ()
    return {
        "causal": False,
        "positions": "learned",
        "embedding_norm": True,
        "tied_output": not labels and settings.get("tie_word_embeddings", True),
        "output_transform": True,
        "labels": labels,
    }


def design(settings: Settings) -> dict[str, Any]:
    return {
        **sizes(settings),
        **encoder(settings),
        "n_segments": settings.get("type_vocab_size", 2),
        "norm_eps": settings.get("layer_norm_eps", 1e-12),
        "activation": activation(settings, "hidden_act", "gelu"),
    }
