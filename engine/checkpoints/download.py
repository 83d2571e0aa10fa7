"""Getting a model's files from the hub, failing fast when it can't be reached."""

import errno
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors
from tqdm import tqdm

from ..errors import DownloadError, InputError
from .catalogue import DOWNLOADED, NAMES, HubModel

Progress = Callable[[int, int], None]  # bytes done and bytes in all, of the current file
PATIENCE_SECONDS = 6  # for the hub's first answer; left alone, its client retries for minutes
SHARD_INDEX = "model.safetensors.index.json"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def source_of(name: str) -> HubModel:
    if name in DOWNLOADED:
        return DOWNLOADED[name]
    if _HUB_ID.fullmatch(name) and not name.endswith(".safetensors"):
        return next((m for m in DOWNLOADED.values() if m.repo == name), HubModel(name, title=name))
    raise InputError(
        f"There is no model, file or folder called {name[:200]!r}. "
        f"Use one of {', '.join(NAMES)}, a hub id such as owner/model, or a path."
    )


def weight_files(folder: Path) -> list[str]:
    if not (folder / SHARD_INDEX).exists():
        return ["model.safetensors"]
    shards = json.loads((folder / SHARD_INDEX).read_bytes())["weight_map"].values()
    return sorted({Path(shard).name for shard in shards})


def cached_folder(source: HubModel) -> Path | None:
    """Where the model is, if all of it is on disk. It never uses the network."""
    config = hub.try_to_load_from_cache(source.repo, "config.json", revision=source.commit)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    needed = (*source.tokenizer_files, *weight_files(folder))
    return folder if all((folder / name).exists() for name in needed) else None


def fetch(source: HubModel, progress: Progress | None = None, again: bool = False) -> Path:
    """The model's folder, downloaded if need be. `again` replaces damaged files."""
    if not again and (folder := cached_folder(source)):
        return folder

    def get(name: str) -> Path:
        options: dict[str, Any] = {"tqdm_class": _reporting(progress)} if progress else {}
        return Path(
            hub.hf_hub_download(
                source.repo, name, revision=source.commit, force_download=again, **options
            )
        )

    try:
        url = hub.hf_hub_url(source.repo, "config.json", revision=source.commit)
        hub.get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)
        folder = get("config.json").parent
        if source.commit is None:
            _prepare_unlisted(source, folder, get)
        for name in (*source.tokenizer_files, *weight_files(folder)):
            get(name)
    except InputError:
        raise
    except Exception as error:  # the hub's client raises many kinds, from several libraries
        raise DownloadError(f"{source.title} could not be downloaded: {_cause(error)}") from error
    return folder


def _prepare_unlisted(source: HubModel, folder: Path, get: Callable[[str], Path]) -> None:
    """Refuse an unsupported model before fetching its weights, and get its optional files."""
    from .families import describe

    describe(json.loads((folder / "config.json").read_bytes()))
    for name in (SHARD_INDEX, "chat_template.jinja"):
        try:
            get(name)
        except hub_errors.EntryNotFoundError:
            continue


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk that holds {hub.constants.HF_HUB_CACHE} is full."
    if isinstance(error, OSError) and error.errno in (
        errno.EACCES,
        errno.EPERM,
        errno.EROFS,
        errno.ENOTDIR,
        errno.EEXIST,
    ):
        return f"{hub.constants.HF_HUB_CACHE} can't be written to. Set HF_HOME to another folder."
    if isinstance(error, hub_errors.RemoteEntryNotFoundError):
        missing = Path(error.response.url.path).name
        return f"it has no {missing}. Only safetensors weights and tokenizer.json are read."
    if isinstance(error, hub_errors.HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403, 404):
            return f"the hub has no such public model (HTTP {status})."
        return f"the hub answered HTTP {status}. Try again in a moment."
    return "the connection to huggingface.co failed. Check the network and try again."


def _reporting(progress: Progress) -> type:
    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, *_: Any, **options: Any) -> None:
            super().__init__(disable=True, total=options.get("total"))
            self.n = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(int(self.n), int(self.total or 0))

    return Reporter
