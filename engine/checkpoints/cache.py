"""Looking after the hub client's cache: is a file sound, and what did a killed download leave?"""

import hashlib
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import WeakFileLock  # type: ignore[attr-defined]


def linked_checksum(path: Path) -> str | None:
    """The first link's target is named by the file's hash. Xet adds a second link, which isn't.

    Where links aren't allowed, as on most of Windows, the cache keeps no hash at all.
    """
    return path.readlink().name if path.is_symlink() else None


def matches_checksum(path: Path, expected: str) -> bool:
    """The hub knows a file by its SHA-256, or a small one by Git's hash."""
    git_header = b"blob %d\0" % path.stat().st_size
    digest = hashlib.sha1(git_header) if len(expected) == 40 else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected


def remove_partial_files(repo: str) -> None:
    """The client never resumes one. A download that is still running holds its file's lock."""
    cache, name = Path(constants.HF_HUB_CACHE), repo_folder_name(repo_id=repo, repo_type="model")
    for partial in (cache / name / "blobs").glob("*.incomplete"):
        lock = cache / ".locks" / name / f"{partial.name.partition('.')[0]}.lock"
        with suppress(OSError), WeakFileLock(lock, timeout=0.1):  # a time-out is an OSError
            partial.unlink()
