"""RoBERTa: BERT with GPT-2's kind of tokenizer, and positions that are counted past padding."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from ...model import Config
from ..bert_style import BLOCK, EMBEDDINGS, ID_BUFFERS, TASKS, design
from ..family import Family, Settings, refuse_architecture, require


def _unused_places(settings: Settings) -> int:
    """Its first token takes the row after the one that padding's id picks."""
    return int(settings.get("pad_token_id", 1)) + 1


def _config(settings: Settings) -> Config:
    refuse_architecture(settings, "RobertaModel")
    require(settings, hidden_act="gelu")  # which its last layer uses whatever the blocks do
    context = settings["max_position_embeddings"] - _unused_places(settings)
    own: dict[str, Any] = {"context": context, "n_segments": 1}  # its tokenizer marks no second
    return Config(**design(settings) | own, positions_skip_padding=True)


def _unpacked(name: str, tensor: Tensor, settings: Settings) -> Iterator[tuple[str, Tensor]]:
    if "position_embeddings" in name:
        tensor = tensor[_unused_places(settings) :]
    yield name, tensor[:1] if "token_type_embeddings" in name else tensor


FAMILY = Family(
    "roberta",
    _config,
    prefix="roberta",
    outer={
        **EMBEDDINGS,
        "lm_head.dense": "transform",
        "lm_head.layer_norm": "transform_norm",
        "lm_head.bias": "output_bias",
        "lm_head.decoder.bias": "untied_output_bias",
        "lm_head.decoder.weight": "output_table",
    },
    for_labels={
        "classifier.dense": "transform",
        "classifier.out_proj.weight": "output_table",
        "classifier.out_proj.bias": "output_bias",
    },
    block_prefix="encoder.layer",
    block=BLOCK,
    harmless=rf"{ID_BUFFERS}|pooler\.dense\.\w+",
    unpacked=_unpacked,
    tasks=TASKS,
)
