"""Reading a folder in the hub's layout. Only JSON and safetensors are opened: no code runs."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from ..errors import DamagedFileError, InputError
from ..language_model import Model
from ..model import Config
from ..tokenizers import BytePairTokenizer, Tokenizer
from .assembly import assemble
from .catalogue import HubModel
from .download import weight_files
from .families import describe

_ROLES = {
    "pad": "pad",
    "unk": "unk",
    "bos": "bos",
    "eos": "eos",
    "mask": "mask",
    "separator": "sep",
}
_WORDPIECE_NAMES = {f"{key}_token": f"[{key.upper()}]" for key in ("pad", "unk", "mask", "sep")}


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def read_config(folder: Path) -> Config:
    return describe(_json(folder / "config.json"))[1]


def read_tokenizer(folder: Path, source: HubModel) -> Tokenizer:
    if "vocab.json" in source.tokenizer_files:
        return BytePairTokenizer.from_gpt2_file(folder / "vocab.json")
    from ..tokenizers.hub import HubTokenizer

    named = _WORDPIECE_NAMES | _json(folder / "tokenizer_config.json")
    tokens = {role: named.get(f"{key}_token") for role, key in _ROLES.items()}
    roles = {r: t["content"] if isinstance(t, dict) else t for r, t in tokens.items() if t}
    end = _json(folder / "config.json").get("eos_token_id")
    end_ids = end if isinstance(end, list) else [] if end is None else [end]
    return HubTokenizer(folder / "tokenizer.json", roles, end_ids)


def _chat_template(folder: Path) -> str | None:
    if (path := folder / "chat_template.jinja").exists():
        return path.read_text(encoding="utf-8")
    template = _json(folder / "tokenizer_config.json").get("chat_template")
    return template if isinstance(template, str) else None


def read(folder: Path, name: str, source: HubModel) -> Model:
    try:
        for needed in ("config.json", source.tokenizer_files[0], *weight_files(folder)):
            if not (folder / needed).exists():
                raise InputError(f"{name} has no {needed}. Pickled weights are never opened.")
        family, config = describe(_json(folder / "config.json"))
        tokenizer, template = read_tokenizer(folder, source), _chat_template(folder)
        weights = {
            ours: part
            for file in weight_files(folder)
            for theirs, tensor in load_file(folder / file).items()
            for ours, part in family.rename(theirs, tensor)
        }
    except InputError:
        raise
    except Exception as error:  # `tokenizers` raises plain Exception
        raise DamagedFileError(f"A file of {name} is damaged: {error}") from error
    if config.output_transform and "transform.weight" not in weights:
        raise InputError(f"{name} has no masked-word output layer, so it can't predict tokens.")
    if not config.tied_output and "untied_output_bias" in weights:
        weights["output_bias"] = weights["untied_output_bias"]
    return Model(
        name,
        assemble(config, weights),
        tokenizer,
        "next" if config.causal else "masked",
        about=source.about,
        chat_template=template,
    )
