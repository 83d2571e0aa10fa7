"""Getting a model's files from the hub, failing fast when it can't be reached."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants as hub_constants
from huggingface_hub import errors as hub_errors
from tqdm import tqdm

from ..errors import DamagedFileError, InputError
from ..memory import require_memory
from . import cache, layout, pretrained, refusals
from .assembly import count_parameters
from .catalogue import DOWNLOADED, NAMES, HubModel
from .families import describe

Progress = Callable[[int, int], None]  # bytes done and bytes in all, of the current file
PATIENCE_SECONDS = 6  # for the hub's first answer; left alone, its client retries for minutes
_HUB_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
MOST_BYTES_BETWEEN_REPORTS = 2**20


def source_of(name: str) -> HubModel:
    if name in DOWNLOADED:
        return DOWNLOADED[name]
    if _HUB_ID.fullmatch(name) and not re.search(r"\.safetensors$|\.git$|\.\.|--|[.-](/|$)", name):
        unlisted = HubModel(name, title=name, tokenizer_files=())
        return next((model for model in DOWNLOADED.values() if model.repo == name), unlisted)
    raise InputError(
        f"There is no model, file or folder called {name[:200]!r}. "
        f"Use one of {', '.join(NAMES)}, a hub id such as owner/model, or a path."
    )


def cached_folder(source: HubModel) -> Path | None:
    """Where the model is, if all of it is on disk. It never uses the network."""
    try:
        config = hub.try_to_load_from_cache(source.repo, layout.CONFIG, revision=source.commit)
        if not isinstance(config, str):
            return None
        folder = Path(config).parent
        vocabulary = source.tokenizer_files or layout.tokenizer_files(folder)
        needed = (*vocabulary, *layout.weight_files(folder))
        return folder if all((folder / name).exists() for name in needed) else None
    except (OSError, InputError):
        return None


def fetch(source: HubModel, progress: Progress | None = None, again: bool = False) -> Path:
    """The model's folder, downloaded if need be. `again` also replaces any damaged file.

    An `InputError` that `progress` raises stops the download, and leaves no part of that file.
    """
    if not again and (folder := cached_folder(source)):
        return folder
    options: dict[str, Any] = {}
    if progress:
        _make_transfers_stoppable()
        options["tqdm_class"] = _reporting(progress)

    def get(name: str) -> Path:
        old = hub.try_to_load_from_cache(source.repo, name, revision=source.commit)
        replace = again and isinstance(old, str) and not _is_sound(source, Path(old))
        return Path(
            hub.hf_hub_download(
                source.repo, name, revision=source.commit, force_download=replace, **options
            )
        )

    with _explaining(source):
        cache.remove_partial_files(source.repo)
        _ask_about(source, layout.CONFIG, source.commit)
        folder = get(layout.CONFIG).parent
        if source.commit is None:
            _prepare_unlisted(source, folder, get)
        for name in (*source.tokenizer_files, *layout.weight_files(folder)):
            get(name)
    return folder


def is_sound(source: HubModel, folder: Path) -> bool:
    """Do its files match their checksums? If the cache kept none, the hub is asked for them."""
    names = (*source.files, *layout.OPTIONAL, *chain(*layout.TOKENIZERS))
    paths = {folder / name for name in (*names, *layout.weight_files(folder))}
    with _explaining(source):
        return all(_is_sound(source, path) for path in sorted(paths) if path.exists())


def _is_sound(source: HubModel, path: Path) -> bool:
    expected = cache.linked_checksum(path) or _ask_about(source, path.name, path.parent.name).etag
    return expected is None or cache.matches_checksum(path, expected)


def _ask_about(source: HubModel, name: str, commit: str | None) -> hub.HfFileMetadata:
    url = hub.hf_hub_url(source.repo, name, revision=commit)
    return hub.get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)


@contextmanager
def _explaining(source: HubModel) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub's client raises many kinds, from several libraries
        raise refusals.explained(error, source) from error


def _make_transfers_stoppable() -> None:
    """Xet reports from a thread of its own, which swallows errors, so plain HTTP is used.

    The client has no way to say so for one call: this holds for the rest of the process.
    """
    hub_constants.HF_HUB_DISABLE_XET = True
    hub_constants.DOWNLOAD_CHUNK_SIZE = min(
        hub_constants.DOWNLOAD_CHUNK_SIZE, MOST_BYTES_BETWEEN_REPORTS
    )


def _prepare_unlisted(source: HubModel, folder: Path, get: Callable[[str], Path]) -> None:
    """Refuse a model that can't run before fetching its weights, and get its small files."""
    config = describe(layout.read_json(folder / layout.CONFIG))[1]
    require_memory(4 * count_parameters(config), source.title)
    for name in (*layout.OPTIONAL, *chain(*layout.TOKENIZERS)):
        try:
            get(name)
        except hub_errors.EntryNotFoundError as error:
            if (answer := refusals.answer_in(error)) is None or answer.status_code != 404:
                raise
    try:
        pretrained.read_tokenizer(folder, source)
    except InputError:
        raise
    except Exception as error:  # `tokenizers` raises plain Exception
        raise DamagedFileError(f"The tokenizer of {source.title} is damaged: {error}.") from error


def _reporting(progress: Progress) -> type:
    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, *_: Any, **options: Any) -> None:
            super().__init__(disable=True, total=options.get("total"))
            self.n = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(int(self.n), int(self.total or 0))

    return Reporter
