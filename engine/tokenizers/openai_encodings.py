"""The vocabularies of OpenAI's later models, downloaded once by tiktoken's own loader."""

import errno
import os
import threading
from concurrent.futures import Future
from pathlib import Path

import tiktoken

from ..errors import DownloadError, InputError
from .bpe import BytePairTokenizer

ENCODINGS = ("cl100k_base", "o200k_base")
PATIENCE_SECONDS = 120  # for a few megabytes; tiktoken itself would wait for ever


def load_encoding(name: str) -> BytePairTokenizer:
    """Blocks while it downloads. Afterwards it needs no network."""
    if name not in ENCODINGS:
        raise InputError(f"Unknown encoding {name[:40]!r}. Use {' or '.join(ENCODINGS)}.")
    # tiktoken's default is the temporary folder, which a restart empties.
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(caches / "glassformer" / "tiktoken"))
    outcome: Future[tiktoken.Encoding] = Future()

    def get() -> None:
        try:
            outcome.set_result(tiktoken.get_encoding(name))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=get, daemon=True).start()  # a pool's thread would block the exit
    try:
        return BytePairTokenizer(outcome.result(PATIENCE_SECONDS))
    except Exception as error:  # network errors come from whichever client tiktoken uses
        may_pass_later = True
        if isinstance(error, OSError) and error.errno and error.filename:
            cause = f"{folder} can't be written to ({error.strerror})."
            may_pass_later = error.errno == errno.ENOSPC
        else:
            cause = "the connection to OpenAI's storage failed. Check the network and try again."
        raise DownloadError(f"{name} could not be downloaded: {cause}", may_pass_later) from error
