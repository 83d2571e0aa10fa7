"""An adapter as the two files that Hugging Face's `peft` reads and writes."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import safetensors.torch
from torch import Tensor

from ..checkpoints.catalogue import DOWNLOADED, NAMES
from ..checkpoints.families import FAMILIES
from ..errors import InputError
from ..language_model import Model
from ..training.text_files import check_size
from .sites import Site, sites_of, stored_rows

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
MOST_BYTES = 2**30
MOST_SCALE = 1e30  # float32 ends soon after
# Each of these makes `peft` compute something other than W x + scale · B (A x).
_UNSUPPORTED = (
    "use_dora",
    "lora_bias",
    "rank_pattern",
    "alpha_pattern",
    "modules_to_save",
    "layer_replication",
    "alora_invocation_tokens",
)
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")  # others also change W
Files = Mapping[str, bytes]
Pairs = Mapping[Site, tuple[Tensor, Tensor]]


def _keys(site: Site) -> list[str]:
    return [f"base_model.model.{site.name}.lora_{letter}.weight" for letter in "AB"]


def files_of(base: str, pairs: Pairs, scale: float) -> Files:
    weights = dict[str, Tensor]()
    for site, (a, b) in pairs.items():
        stored = a.detach().cpu().clone(), b.detach().cpu()[stored_rows(site).argsort()]
        weights.update(zip(_keys(site), stored, strict=True))
    family = FAMILIES.get(site.family)
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM" if family else None,
        "base_model_name_or_path": DOWNLOADED[base].repo if base in DOWNLOADED else base,
        "r": len(a),
        "lora_alpha": scale * len(a),
        "target_modules": [site.name for site in pairs],
        "fan_in_fan_out": bool(family and family.transposed),
    }
    return {
        CONFIG: json.dumps(config, indent=2).encode(),
        WEIGHTS: safetensors.torch.save(weights, {"format": "pt"}),
    }


def _rank_and_scale(text: bytes, model: Model) -> tuple[int, float]:
    try:
        config = json.loads(text)
        kind, base = config["peft_type"], str(config.get("base_model_name_or_path"))
        if kind == "LORA":
            rank = int(config["r"])
            scale = float(config["lora_alpha"]) / rank ** (0.5 if config.get("use_rslora") else 1)
            if rank < 1 or not abs(scale) < MOST_SCALE:
                raise ValueError("r or lora_alpha is out of range")
    except (ValueError, TypeError, KeyError, ArithmeticError, RecursionError) as error:
        raise InputError(f"The adapter's {CONFIG} is damaged: {error}.") from error
    if kind != "LORA":
        raise InputError(f"This adapter's type is {str(kind)[:40]}, and only LORA is supported.")
    used = [name for name in _UNSUPPORTED if config.get(name)]
    if config.get("init_lora_weights", True) not in _PLAIN_STARTS:
        used.append("init_lora_weights")
    if used:
        raise InputError(f"This adapter uses {used[0]}, which Glassformer doesn't support.")
    # Two models of one shape would accept each other's adapters, and write nonsense.
    made_for = next((name for name, it in DOWNLOADED.items() if it.repo == base), base)
    if made_for != model.name and {made_for, model.name} <= {*NAMES}:
        raise InputError(f"This adapter was made for {made_for}, not for {model.name}.")
    return rank, scale


def adapter_in(files: Files, model: Model) -> tuple[Pairs, float]:
    rank, scale = _rank_and_scale(files[CONFIG], model)
    try:
        weights = safetensors.torch.load(files[WEIGHTS])
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"The adapter's {WEIGHTS} is damaged: {error}.") from error
    pairs = {}
    for site in sites_of(model):
        if weights.keys() >= {*_keys(site)}:
            a, b = (weights.pop(key).float() for key in _keys(site))
            if (a.shape, b.shape) != ((rank, site.inputs), (site.outputs, rank)):
                raise InputError(f"This adapter's {site.name} is the wrong size for {model.name}.")
            if not (a.isfinite().all() and b.isfinite().all()):
                raise InputError(f"This adapter's {site.name} holds numbers that aren't finite.")
            pairs[site] = a, b[stored_rows(site)]
    if weights:
        raise InputError(f"{model.name} has no place for this adapter's {min(weights)[:120]}.")
    if not pairs:
        raise InputError("This adapter holds no weights.")
    return pairs, scale


def zipped(files: Files) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def unzipped(data: bytes, name: str, most: int = MOST_BYTES) -> Files:
    """They may lie in a folder within it."""
    files = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for wanted in (CONFIG, WEIGHTS):
                found = [it for it in archive.filelist if PurePosixPath(it.filename).name == wanted]
                if len(found) != 1:
                    raise InputError(f"{name} must hold one {wanted}, and has {len(found)}.")
                # Other methods unpack all that there is, whatever size the file claims.
                if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(f"{name} is compressed in an unusual way. Zip it again.")
                check_size(found[0].file_size, wanted, most)
                with archive.open(found[0]) as file:
                    files[wanted] = file.read(most)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError) as error:
        raise InputError(f"{name} is not a zip file that can be read: {error}.") from error
    return files


def read(path: str | os.PathLike[str]) -> Files:
    """From a folder or a zip file."""
    path = Path(path).expanduser()
    try:
        if path.is_dir():
            return {name: (path / name).read_bytes() for name in (CONFIG, WEIGHTS)}
        return unzipped(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{error.filename} can't be read: {error.strerror}.") from error


def write(folder: str | os.PathLike[str], files: Files) -> None:
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename} can't be written: {error.strerror}.") from error
