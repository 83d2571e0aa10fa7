"""Reading a folder in the hub's layout. Only text and safetensors are opened: no code runs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from safetensors import safe_open
from torch import Tensor

from ..errors import DamagedFileError, InputError
from ..kernels import rooms_for_inference
from ..language_model import Model
from ..memory import release_freed, require_memory
from ..model import Config
from ..packed import Packed, fits_16_bits
from ..run.runnable import Objective
from ..tokenizers import BytePairTokenizer, Tokenizer
from . import layout
from .assembly import count_parameters, fill, skeleton
from .catalogue import HubModel
from .families import describe
from .family import Family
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
        if end is not None:
            end_ids += end if isinstance(end, list) else [end]
    tokenizer = hub_files.build(
        folder,
        read_json(folder / layout.CONFIG),
        read_json(folder / layout.TOKENIZER_CONFIG),
        read_json(folder / layout.SPECIAL_TOKENS),
        read_json(folder / layout.ADDED_TOKENS),
        end_ids,
    )
    if read_config(folder).n_encoder_layers:
        settings = read_json(folder / layout.CONFIG)
        # What it writes begins with this, and what it reads never does.
        start = settings.get("decoder_start_token_id")
        tokenizer.roles["bos"] = int(settings.get("pad_token_id") or 0 if start is None else start)
        tokenizer.bos_id = None
    return tokenizer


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
            # Largest first, so that the last ones read add the least to a nearly whole model.
            sizes = {
                name: math.prod(stored.get_slice(name).get_shape()) for name in stored.offset_keys()
            }
            for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
                yield name, stored.get_tensor(name)


def _read_weights(
    folder: Path, family: Family, config: Config, editable: bool
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """By our names: the weights, each copied straight to its final place, and their own names."""
    rooms, origins = rooms_for_inference(skeleton(config)), dict[str, str]()
    weights: dict[str, Tensor] = {}
    # The experts' matrices are used a slice at a time.
    whole = {name for name in rooms if not (config.n_experts and ".compress." in name)}
    packable = set() if editable else whole
    settings = read_json(folder / layout.CONFIG)
    for theirs, tensor in _stored_tensors(folder):
        for ours, part in family.rename(theirs, tensor, settings, bool(config.labels)):
            if ours in origins:
                raise InputError(f"This model stores one weight twice: {origins[ours]}, {theirs}.")
            if ours in packable and part.dim() == 2 and fits_16_bits(part):
                part = Packed.of(part)
            elif part.is_floating_point():
                fits = ours in rooms and rooms[ours].shape == part.shape
                part = rooms[ours].copy_(part) if fits else part.float()
            weights[ours], origins[ours] = part, theirs
        if config.tied_output and {"embedding.table", "output_table"} <= weights.keys():
            if weights["embedding.table"].equal(weights["output_table"]):
                del weights["output_table"]
            else:  # as in `transformers`, two different matrices are not tied
                config = replace(config, tied_output=False)
    return weights, origins


def _reconcile(name: str, config: Config, weights: dict[str, Tensor]) -> Config:
    """Make sure that no stored weight which affects the output is left unused."""
    if config.output_transform and not config.labels and "transform.weight" not in weights:
        raise InputError(f"{name} has no masked-word output layer, so it can't predict tokens.")
    if any(weight.startswith(f"stack.blocks.{config.n_layers}.") for weight in weights):
        raise InputError(f"{name} holds more layers than the {config.n_layers} in its config.")
    if config.tied_output and "output_table" in weights:  # under that name alone, or untied
        if "embedding.table" in weights:
            config = replace(config, tied_output=False)
        else:
            weights["embedding.table"] = weights.pop("output_table")
    if "untied_output_bias" in weights:
        weights["output_bias"] = weights.pop("untied_output_bias")
    return config


def _objective(config: Config) -> Objective:
    if config.n_encoder_layers:
        return "translate"
    return "next" if config.causal else "classify" if config.labels else "masked"


def read(folder: Path, name: str, source: HubModel, editable: bool = False) -> Model:
    try:
        for needed in (layout.CONFIG, *layout.weight_files(folder)):
            if not (folder / needed).exists():
                raise InputError(f"{name} has no {needed}. {layout.NO_PICKLES}")
        family, config = describe(settings := read_json(folder / layout.CONFIG))
        require_memory(4 * count_parameters(config), name)
        tokenizer, template = read_tokenizer(folder, source), _chat_template(folder)
        weights, origins = _read_weights(folder, family, config, editable)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{name} can't be read: {error}.") from error
    except Exception as error:  # `tokenizers` raises plain Exception
        raise DamagedFileError(f"A file of {name} is damaged: {error}.") from error
    network = fill(_reconcile(name, config, weights), weights)
    if spare := sorted(origins[ours] for ours in weights.keys() - network.state_dict().keys()):
        raise InputError(
            f"{name} holds a weight that its settings have no use for: {spare[0][:200]}. "
            "Without it, the model's numbers would be wrong."
        )
    release_freed()
    return Model(
        name,
        network,
        tokenizer,
        _objective(config),
        about=source.about,
        chat_template=template,
        family=settings["model_type"],
    )
