"""Our own checkpoint: one safetensors file, with settings and tokenizer in its header."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import safetensors
import safetensors.torch

from ..errors import InputError
from ..gpu_lock import turn_on
from ..language_model import Model, require_model
from ..memory import require_memory
from ..model import Config
from ..run.edits import checked
from ..run.runnable import Objective
from ..tokenizers import BytePairTokenizer, CharacterTokenizer, Tokenizer, WordTokenizer
from ..tokenizers.base import ListedTokenizer
from ..tokenizers.bpe import CHUNK_PATTERN, GPT2_PATTERN
from .assembly import assemble

FORMAT_VERSION = 2
HEADER_KEY = "glassformer"
LARGEST_FACTOR = 10**6
MOST_EXPERTS = 64  # anyone can upload a checkpoint, and the pages draw every expert


class _Version(msgspec.Struct):
    format: int


class _Settings(msgspec.Struct):
    config: dict[str, object]


class _Vocabulary(msgspec.Struct):
    kind: Literal["word", "character", "BPE"]
    entries: list[Annotated[str, msgspec.Meta(min_length=1)]]  # for BPE: merged pieces, in hex
    mask: bool
    pattern: str | None = None  # for BPE: how text is cut before any merge


class _Header(_Version):
    config: Config
    tokenizer: _Vocabulary
    objective: Objective
    without: list[str]
    about: Annotated[str, msgspec.Meta(max_length=1000)]
    example: Annotated[str, msgspec.Meta(max_length=1000)]
    steps: Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _Safetensors(msgspec.Struct):
    metadata: dict[str, str] | None = msgspec.field(name="__metadata__", default=None)


def _describe(tokenizer: Tokenizer) -> _Vocabulary:
    mask = "mask" in tokenizer.roles
    if isinstance(tokenizer, ListedTokenizer):
        return _Vocabulary(
            "word" if tokenizer.kind == "word" else "character", tokenizer.entries, mask
        )
    if not isinstance(tokenizer, BytePairTokenizer) or tokenizer.end_ids:
        raise InputError("Only models trained with Glassformer can be saved as its checkpoints.")
    merged = range(256, tokenizer.roles.get("mask", tokenizer.vocab_size))
    return _Vocabulary(
        "BPE", [tokenizer.piece(id_).hex() for id_ in merged], mask, tokenizer.pattern
    )


def _migrate(header: _Header) -> None:
    if header.format == 1 and header.tokenizer.kind == "BPE":
        header.tokenizer.pattern = GPT2_PATTERN


def _rebuild(vocabulary: _Vocabulary) -> Tokenizer:
    if vocabulary.kind != "BPE":
        listed = WordTokenizer if vocabulary.kind == "word" else CharacterTokenizer
        return listed(vocabulary.entries, vocabulary.mask)
    # Anyone can upload a checkpoint, and a pattern of their own could run for ever.
    if vocabulary.pattern not in (CHUNK_PATTERN, GPT2_PATTERN):
        raise ValueError("its BPE pattern is not one that this Glassformer knows")
    merged = [bytes.fromhex(entry) for entry in vocabulary.entries]
    if len({piece for piece in merged if len(piece) > 1}) != len(merged):
        raise ValueError("its BPE vocabulary repeats a token")
    return BytePairTokenizer.from_merged(merged, vocabulary.mask, vocabulary.pattern)


def to_bytes(model: Model) -> bytes:
    header = _Header(
        FORMAT_VERSION,
        model.config,
        _describe(model.tokenizer),
        model.objective,
        sorted(map(str, model.without)),
        model.about[:1000],
        model.example,
        model.steps,
    )
    with turn_on(model.device):
        state = model.network.state_dict()
        weights = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    return safetensors.torch.save(weights, {HEADER_KEY: msgspec.json.encode(header).decode()})


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write beside the target, then rename, so that a failure never destroys an older file."""
    require_model(model)
    partial = Path(f"{path}.{os.getpid()}.partial")
    try:
        partial.write_bytes(to_bytes(model))
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"{path} can't be written: {error.strerror}.") from error


def read(path: Path) -> Model:
    try:
        require_memory(2 * path.stat().st_size, str(path))
        return from_bytes(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error


def _opened_header(data: bytes, name: str) -> tuple[_Header, Tokenizer]:
    """The library gives the metadata only for files on disk."""
    try:
        length = int.from_bytes(data[:8], "little")
        metadata = msgspec.json.decode(data[8 : 8 + length], type=_Safetensors).metadata or {}
        if HEADER_KEY not in metadata:
            raise InputError(
                f"{name} is a safetensors file from another program, not a Glassformer checkpoint."
            )
        version = msgspec.json.decode(metadata[HEADER_KEY], type=_Version).format
        if not 1 <= version <= FORMAT_VERSION:
            raise InputError(
                f"{name} has checkpoint format {version}, and this Glassformer reads formats "
                f"1 to {FORMAT_VERSION}. Upgrade Glassformer to open it."
            )
        header = msgspec.json.decode(metadata[HEADER_KEY], type=_Header)
        stated = msgspec.json.decode(metadata[HEADER_KEY], type=_Settings).config
        if unknown := sorted(stated.keys() - vars(header.config).keys()):
            raise InputError(
                f"{name} has a setting unknown to this Glassformer: {unknown[0][:40]!r}. "
                "Upgrade Glassformer to open it."
            )
        _migrate(header)
        return header, _rebuild(header.tokenizer)
    except InputError:
        raise
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{name} has a damaged header: {error}.") from error


def read_config(path: Path) -> Config:
    """Of a file that is known to be sound, without reading its weights."""
    with safetensors.safe_open(path, "pt") as file:
        return msgspec.json.decode(file.metadata()[HEADER_KEY], type=_Header).config


def from_bytes(data: bytes, name: str) -> Model:
    try:
        weights = safetensors.torch.load(data)
    except (safetensors.SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} is cut short, damaged or not a safetensors file ({error})."
        ) from error
    header, tokenizer = _opened_header(data, name)
    config, objective = header.config, header.objective
    if config.n_experts > MOST_EXPERTS:
        raise InputError(
            f"{name} has {config.n_experts:,} experts, and the limit is {MOST_EXPERTS}."
        )
    for factor in ("embedding_factor", "score_factor", "logit_factor"):
        if not 1 / LARGEST_FACTOR <= (getattr(config, factor) or 1) <= LARGEST_FACTOR:
            raise InputError(f"{name} has a damaged header: its {factor} is absurd.")
    network = assemble(config, weights)
    if spare := sorted(weights.keys() - network.state_dict().keys()):
        raise InputError(f"{name} has a damaged header: its settings have no use for {spare[0]}.")
    needs = {"masked": "mask", "translate": "bos"}.get(objective)
    if (
        tokenizer.vocab_size != config.vocab_size
        or (objective == "translate") != (config.n_encoder_layers > 0)
        or (objective == "masked") == config.causal
        or (needs and needs not in tokenizer.roles)
        or config.context < 2
        or config.labels
        or objective == "classify"
    ):
        raise InputError(f"{name} has a damaged header: its tokenizer and settings disagree.")
    for weight, tensor in network.named_parameters():
        if not tensor.isfinite().all():
            raise InputError(f"{name} holds weights that are not finite numbers, in {weight}.")
    without = checked(header.without, config)
    return Model(
        name, network, tokenizer, objective, without, header.about, header.example, header.steps
    )
