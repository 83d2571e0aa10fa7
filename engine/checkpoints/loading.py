"""`load`: from a name or a path to a model."""

import os
from dataclasses import replace
from pathlib import Path

import torch

from ..errors import DamagedFileError, InputError
from ..gpu_lock import turn_on
from ..language_model import Model
from ..model import Config
from . import native
from .catalogue import BUNDLED, BUNDLED_FOLDER, DOWNLOADED, HubModel


def load(
    name_or_path: str | os.PathLike[str], device: str = "cpu", *, editable: bool = False
) -> Model:
    """Open a catalogue model, a checkpoint file, a model folder or a hub id.

    Weights that were published in 16 bits stay so, and are read-only, unless it is `editable`.
    """
    try:
        with turn_on(torch.device(device)):
            torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"There is no device {device!r} here. Try 'cpu'.") from error
    is_path = not isinstance(name_or_path, str)
    model = _read(os.fspath(name_or_path), is_path, editable or device != "cpu")
    if device != "cpu":
        with turn_on(torch.device(device)):
            model.network.to(device)
    return replace(model, editable=True) if editable else model


def bundled_config(name: str) -> Config:
    return native.read_config(BUNDLED_FOLDER / f"{name}.safetensors")


def _read(name: str, is_path: bool, editable: bool) -> Model:
    if name in BUNDLED and not is_path:
        return native.from_bytes((BUNDLED_FOLDER / f"{name}.safetensors").read_bytes(), name)
    path = os.path.expanduser(name)
    may_be_path = is_path or name not in DOWNLOADED
    if may_be_path and os.path.isfile(path):
        return native.read(Path(path))

    from . import download, pretrained  # the hub's client is slow to import

    if may_be_path and os.path.isdir(path):
        return pretrained.read(Path(path), Path(path).resolve().name, HubModel(name), editable)
    if is_path:
        raise InputError(f"There is no file or folder called {name!r}.")
    source = download.source_of(name)
    try:
        return pretrained.read(download.fetch(source), name, source, editable)
    except DamagedFileError as error:
        raise DamagedFileError(f"{error} `glassformer fetch {name}` replaces it.") from error
