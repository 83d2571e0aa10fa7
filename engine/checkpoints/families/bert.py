"""BERT: an encoder with learned positions and segments, which normalises last."""

from ...model import Config
from ..bert_style import BLOCK, EMBEDDINGS, ID_BUFFERS, TASKS, design
from ..family import Family

FAMILY = Family(
    "bert",
    lambda settings: Config(**design(settings)),
    prefix="bert",
    outer={
        **EMBEDDINGS,
        "cls.predictions.transform.dense": "transform",
        "cls.predictions.transform.LayerNorm": "transform_norm",
        "cls.predictions.bias": "output_bias",
        "cls.predictions.decoder.bias": "untied_output_bias",
        "cls.predictions.decoder.weight": "output_table",
    },
    for_labels={
        "pooler.dense": "transform",
        "classifier.weight": "output_table",
        "classifier.bias": "output_bias",
    },
    block_prefix="encoder.layer",
    block=BLOCK,
    harmless=rf"{ID_BUFFERS}|(pooler\.dense|cls\.seq_relationship)\.\w+",
    tasks=TASKS,
)
