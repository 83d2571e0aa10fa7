"""Getting a model's files from the hub, failing fast when it can't be reached."""

import errno
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants as hub_constants
from huggingface_hub import errors as hub_errors
from tqdm import tqdm

from ..errors import DownloadError, InputError
from ..memory import require_memory
from . import layout
from .assembly import count_parameters
from .catalogue import DOWNLOADED, NAMES, HubModel
from .families import describe

Progress = Callable[[int, int], None]  # bytes done and bytes in all, of the current file
PATIENCE_SECONDS = 6  # for the hub's first answer; left alone, its client retries for minutes
_HUB_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)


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
    """The model's folder, downloaded if need be. `again` also replaces any damaged file."""
    if not again and (folder := cached_folder(source)):
        return folder
    options: dict[str, Any] = {"tqdm_class": _reporting(progress)} if progress else {}

    def get(name: str) -> Path:
        old = hub.try_to_load_from_cache(source.repo, name, revision=source.commit)
        replace = again and isinstance(old, str) and not matches_checksum(Path(old))
        return Path(
            hub.hf_hub_download(
                source.repo, name, revision=source.commit, force_download=replace, **options
            )
        )

    try:
        url = hub.hf_hub_url(source.repo, layout.CONFIG, revision=source.commit)
        hub.get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)
        folder = get(layout.CONFIG).parent
        if source.commit is None:
            _prepare_unlisted(source, folder, get)
        for name in (*source.tokenizer_files, *layout.weight_files(folder)):
            get(name)
    except InputError:
        raise
    except Exception as error:  # the hub's client raises many kinds, from several libraries
        raise DownloadError(f"{source.title} could not be downloaded: {_cause(error)}") from error
    return folder


def matches_checksum(path: Path) -> bool:
    """The cache links each file to one named by its hash: SHA-256, or Git's for small files."""
    expected = path.resolve().name
    git_header = b"blob %d\0" % path.stat().st_size
    digest = hashlib.sha1(git_header) if len(expected) == 40 else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected


def _prepare_unlisted(source: HubModel, folder: Path, get: Callable[[str], Path]) -> None:
    """Refuse a model that can't run before fetching its weights, and get its small files."""
    config = describe(layout.read_json(folder / layout.CONFIG))[1]
    require_memory(4 * count_parameters(config), source.title)
    for name in (*layout.OPTIONAL, *(name for files in layout.TOKENIZERS for name in files)):
        try:
            get(name)
        except hub_errors.EntryNotFoundError as error:
            if (answer := _answer(error)) is None or answer.status_code != 404:
                raise
    layout.tokenizer_files(folder)


def _answer(error: BaseException) -> Any:
    """The hub's response, if it gave one. The client wraps a mirror's in another error."""
    refusals = (e for e in (error, error.__cause__) if isinstance(e, hub_errors.HfHubHTTPError))
    return next((refusal.response for refusal in refusals), None)


def _cause(error: BaseException) -> str:
    cache = hub_constants.HF_HUB_CACHE
    code = error.errno if isinstance(error, OSError) else None
    # Large files are written by a Rust library, whose errors carry only a text.
    if code in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(error):
        return f"the disk that holds {cache} is full."
    if code in _UNWRITABLE:
        return f"{cache} can't be written to. Set HF_HOME to another folder."
    if isinstance(error, hub_errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, which forbids downloads."
    if (answer := _answer(error)) is None:
        return "the connection to huggingface.co failed. Check the network and try again."
    if answer.status_code == 404 and isinstance(error, hub_errors.EntryNotFoundError):
        return f"it has no {Path(answer.url.path).name}. {layout.NO_PICKLES}"
    if answer.status_code in (401, 403, 404):
        return f"the hub has no such public model (HTTP {answer.status_code})."
    return f"the hub answered HTTP {answer.status_code}. Try again in a moment."


def _reporting(progress: Progress) -> type:
    class Reporter(tqdm):  # type: ignore[type-arg]
        """The client counts bytes received and bytes written. Whichever is ahead is reported."""

        def __init__(self, *_: Any, **options: Any) -> None:
            super().__init__(disable=True, total=options.get("total"))
            self.n = self.received = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            self.update_transfer(0)

        def update_transfer(self, n: int) -> None:
            self.received += n
            done, total = int(max(self.n, self.received)), int(self.total or 0)
            progress(min(done, total or done), total)

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
            """The client calls this with a speed, which isn't shown."""

    return Reporter
