"""Which models a name can mean here, whether they are on disk and fit, and fetching them."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from engine import Config, InputError
from engine.checkpoints import download, pretrained
from engine.checkpoints.assembly import count_parameters
from engine.checkpoints.catalogue import BUNDLED, DOWNLOADED, NAMES
from engine.checkpoints.loading import bundled_config
from engine.errors import DownloadError
from engine.memory import require_memory
from engine.tokenizers import Tokenizer

from . import downloads
from .downloads import Download
from .limits import MB, limits, shared_limits

_HUB_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?)")
_on_disk = set(BUNDLED)
_damaged: set[str] = set()


def name_in(typed: str) -> str:
    """The model meant by a pasted page address, or by a path in quotation marks."""
    name = typed.strip().strip("\"'“”‘’`").strip()
    address = _HUB_ADDRESS.match(name)
    return address[1] if address else name


def is_path(name: str) -> bool:
    return name not in NAMES and not limits().public and os.path.exists(os.path.expanduser(name))


def check_allowed(name: str) -> None:
    if name not in NAMES and limits().public:
        raise InputError("This server offers only the models in its list.")
    if name not in NAMES and not is_path(name):
        download.source_of(name)


def is_ready(name: str) -> bool:
    """Can it be opened without the network?"""
    if name in _damaged or downloads.is_running(name):
        return False
    if name not in _on_disk and not is_path(name):
        if not download.cached_folder(download.source_of(name)):
            return False
        _on_disk.add(name)
    return True


def budget() -> int:
    return shared_limits().model_memory_mb * MB


def fits(*names: str) -> bool:
    """All at once."""
    return sum(map(size, set(names))) <= budget()


def default_name() -> str:
    return "gpt2" if fits("gpt2") and is_ready("gpt2") else "tiny"


def check_fits(name: str) -> None:
    if name in DOWNLOADED:
        require_memory(size(name), name, budget())


def start_download(name: str, visitor: object) -> None:
    def fetch(status: Download) -> None:
        download.fetch(download.source_of(name), status.report, again=name in _damaged)
        _damaged.discard(name)

    check_fits(name)
    downloads.start(name, fetch, visitor)


def note_damage(name: str) -> None:
    if not is_path(name):
        _damaged.add(name)
        message = f"The downloaded copy of {name} is damaged, and must be fetched again."
        downloads.by_name[name] = Download(running=False, error=DownloadError(message))


def size(name: str) -> int:
    if name in DOWNLOADED:
        return 4 * DOWNLOADED[name].parameters
    path = Path(name).expanduser()
    if name in BUNDLED or path.is_file():
        return 0 if name in BUNDLED else path.stat().st_size
    folder = path if path.is_dir() else download.fetch(download.source_of(name))
    return 4 * count_parameters(pretrained.read_config(folder))


def config_of(name: str) -> Config | None:
    """A catalogue model's settings, if it is on disk."""
    if name in BUNDLED:
        return bundled_config(name)
    with suppress(ValueError):  # a damaged file: opening the model itself says so
        return pretrained.read_config(download.fetch(DOWNLOADED[name])) if is_ready(name) else None
    return None


@cache
def _read_tokenizer(name: str) -> Tokenizer:
    return pretrained.read_tokenizer(download.fetch(DOWNLOADED[name]), DOWNLOADED[name])


def tokenizer_of(name: str) -> Tokenizer | None:
    """A catalogue model's tokenizer without its weights, if it is on disk."""
    try:
        return _read_tokenizer(name) if is_ready(name) else None
    except Exception:  # a damaged file: opening the model itself says so and offers a new copy
        return None
