"""Reading a folder in the hub's layout. Only text and safetensors are opened: no code runs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from safetensors import safe_open
from torch import Tensor

from ..errors import DamagedFileError, InputError
from ..kernels import arrange_for_inference
from ..language_model import Model
from ..memory import require_memory
from ..model import Config
from ..tokenizers import BytePairTokenizer, Tokenizer
from . import layout
from .assembly import count_parameters, fill
from .catalogue import HubModel
from .families import describe
from .layout import read_json


def read_config(folder: Path) -> Config:
    if not (folder / layout.CONFIG).exists():
        raise InputError(f"That folder has no {layout.CONFIG}, so it doesn't hold a model.")
    return describe(read_json(folder / layout.CONFIG))[1]


def read_tokenizer(folder: Path, source: HubModel) -> Tokenizer:
    if "vocab.json" in source.tokenizer_files:
        return BytePairTokenizer.from_gpt2_file(folder / "vocab.json")
    from ..tokenizers import hub_files

    layout.tokenizer_files(folder)  # refuses a folder that has none
    end_ids = []
    for name in (layout.CONFIG, layout.GENERATION_CONFIG):
        end = read_json(folder / name).get("eos_token_id")
        end_ids += end if isinstance(end, list) else [] if end is None else [end]
    return hub_files.build(
        folder,
        read_json(folder / layout.CONFIG),
        read_json(folder / layout.TOKENIZER_CONFIG),
        read_json(folder / layout.SPECIAL_TOKENS),
        read_json(folder / layout.ADDED_TOKENS),
        end_ids,
    )


def _chat_template(folder: Path) -> str | None:
    if (path := folder / layout.CHAT_TEMPLATE).exists():
        return path.read_text(encoding="utf-8")
    template = read_json(folder / layout.TOKENIZER_CONFIG).get("chat_template")
    if isinstance(template, list):  # several, by name
        template = {entry["name"]: entry["template"] for entry in template}.get("default")
    return template if isinstance(template, str) else None


def _stored_tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    """Read, not memory-mapped: a mapped file would stay in memory beside its rearranged copy."""
    for file in layout.weight_files(folder):
        with safe_open(folder / file, "pt", backend="pread") as stored:
            for name in stored.offset_keys():
                tensor = stored.get_tensor(name)
                yield name, tensor.float() if tensor.is_floating_point() else tensor


def _reconcile(name: str, config: Config, weights: dict[str, Tensor]) -> Config:
    """Make sure that no stored weight which affects the output is left unused."""
    if config.output_transform and "transform.weight" not in weights:
        raise InputError(f"{name} has no masked-word output layer, so it can't predict tokens.")
    if any(weight.startswith(f"stack.blocks.{config.n_layers}.") for weight in weights):
        raise InputError(f"{name} holds more layers than the {config.n_layers} in its config.")
    if config.tied_output and "output_table" in weights:  # under either name, or both
        table = weights.setdefault("embedding.table", weights["output_table"])
        config = replace(config, tied_output=table.equal(weights["output_table"]))
    if "untied_output_bias" in weights:
        weights["output_bias"] = weights["untied_output_bias"]
    return config


def read(folder: Path, name: str, source: HubModel) -> Model:
    try:
        for needed in (layout.CONFIG, *layout.weight_files(folder)):
            if not (folder / needed).exists():
                raise InputError(f"{name} has no {needed}. {layout.NO_PICKLES}")
        family, config = describe(read_json(folder / layout.CONFIG))
        require_memory(4 * count_parameters(config), name)
        tokenizer, template = read_tokenizer(folder, source), _chat_template(folder)
        weights = {
            ours: part
            for theirs, tensor in _stored_tensors(folder)
            for ours, part in family.rename(theirs, tensor)
        }
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{name} can't be read: {error}.") from error
    except Exception as error:  # `tokenizers` raises plain Exception
        raise DamagedFileError(f"A file of {name} is damaged: {error}.") from error
    network = fill(_reconcile(name, config, weights), weights)
    weights.clear()  # so that each matrix is freed as soon as it is rearranged
    arrange_for_inference(network)
    return Model(
        name,
        network,
        tokenizer,
        "next" if config.causal else "masked",
        about=source.about,
        chat_template=template,
    )
