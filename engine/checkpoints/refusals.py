"""Why a download failed, in words that say what to do about it."""

import errno
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import constants
from huggingface_hub import errors as hub_errors

from ..errors import DownloadError
from . import layout
from .catalogue import HubModel

_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)


def answer_in(error: BaseException) -> Any:
    """The hub's response, if it gave one. The client wraps some in another error."""
    refusals = (e for e in (error, error.__cause__) if isinstance(e, hub_errors.HfHubHTTPError))
    return next((refusal.response for refusal in refusals), None)


def explained(error: BaseException, source: HubModel) -> DownloadError:
    cause, may_pass_later = _cause(error, source)
    return DownloadError(f"{source.title} could not be downloaded: {cause}", may_pass_later)


def _cause(error: BaseException, source: HubModel) -> tuple[str, bool]:
    cache = constants.HF_HUB_CACHE
    host = urlsplit(constants.ENDPOINT).netloc.rpartition("@")[2]  # without any password
    code = error.errno if isinstance(error, OSError) else None
    # Large files may be written by a Rust library, whose errors carry only a text.
    if code in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(error):
        return f"the disk that holds {cache} is full.", True
    if code in _UNWRITABLE:
        return f"{cache} can't be written to. Set HF_HOME to another folder.", False
    if isinstance(error, hub_errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, which forbids downloads.", False
    if not host:
        return "HF_ENDPOINT must be an address that begins with https:// or http://.", False
    if isinstance(error.__cause__, hub_errors.FileMetadataError):
        advice = "Check HF_ENDPOINT, and whether the network wants you to sign in."
        return f"{host} did not answer as a model hub does. {advice}", True
    if (answer := answer_in(error)) is None:
        return f"the connection to {host} failed. Check the network and try again.", True
    if answer.status_code in (408, 429) or answer.status_code >= 500:
        return f"{host} answered HTTP {answer.status_code}. Try again in a moment.", True
    return _refusal(error, answer, host, source), False


def _refusal(error: BaseException, answer: Any, host: str, source: HubModel) -> str:
    status, message = answer.status_code, answer.headers.get("X-Error-Message", "")
    if isinstance(error, hub_errors.GatedRepoError):
        return (
            f"it is gated. Accept its terms at {host}/{source.repo}, then set HF_TOKEN to a "
            "token of that account, or run `hf auth login`."
        )
    if isinstance(error, hub_errors.DisabledRepoError):
        return f"{host} has disabled it."
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return f"{host} doesn't have its revision {source.commit or 'main'}."
    if status == 404 and isinstance(error, hub_errors.EntryNotFoundError):
        return f"it has no {Path(answer.url.path).name}. {layout.NO_PICKLES}"
    if status == 401 and message.startswith("Invalid credentials"):
        return f"{host} refused your token. Renew HF_TOKEN, or run `hf auth login` again."
    if status in (401, 404):
        return f"{host} has no such public model (HTTP {status}). A private one needs HF_TOKEN."
    return f"{host} refused the request (HTTP {status}). Check HF_TOKEN's rights, and any proxy."
