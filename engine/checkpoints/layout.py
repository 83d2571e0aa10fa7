"""Which files make up a model folder in the hub's layout."""

import json
from pathlib import Path
from typing import Any

from ..errors import DamagedFileError, InputError

CONFIG = "config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
ADDED_TOKENS = "added_tokens.json"
SPECIAL_TOKENS = "special_tokens_map.json"
CHAT_TEMPLATE = "chat_template.jinja"
GENERATION_CONFIG = "generation_config.json"
SHARD_INDEX = "model.safetensors.index.json"
OPTIONAL = (
    TOKENIZER_CONFIG,
    ADDED_TOKENS,
    SPECIAL_TOKENS,
    CHAT_TEMPLATE,
    GENERATION_CONFIG,
    SHARD_INDEX,
)
TOKENIZERS = (("tokenizer.json",), ("vocab.json", "merges.txt"), ("vocab.txt",))  # best first
NO_PICKLES = "Only JSON settings and safetensors weights are read, never pickles."


def read_json(path: Path) -> dict[str, Any]:
    """An absent file has no settings."""
    try:
        settings = json.loads(path.read_bytes()) if path.exists() else {}
    except (ValueError, RecursionError) as error:
        raise DamagedFileError(f"The model's {path.name} is damaged: {error}.") from error
    if not isinstance(settings, dict):
        raise DamagedFileError(f"The model's {path.name} is damaged: it holds no settings.")
    return settings


def weight_files(folder: Path) -> list[str]:
    if not (folder / SHARD_INDEX).exists():
        return ["model.safetensors"]
    shards = read_json(folder / SHARD_INDEX).get("weight_map")
    if not isinstance(shards, dict):
        raise DamagedFileError(f"The model's {SHARD_INDEX} is damaged: it has no weight_map.")
    return sorted({Path(str(shard)).name for shard in shards.values()})


def tokenizer_files(folder: Path) -> tuple[str, ...]:
    for files in TOKENIZERS:
        if all((folder / name).exists() for name in files):
            return files
    choices = ", or ".join(" with ".join(files) for files in TOKENIZERS)
    raise InputError(f"This model has no tokenizer that Glassformer reads: {choices}.")
