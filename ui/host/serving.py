"""Starting Streamlit for the `glassformer` command. It imports no torch, which would delay that."""

import importlib
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from streamlit import config, runtime
from streamlit.web import cli

from . import delivery
from .access import is_loopback, setting

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "::1"]
# Set here because a hosting service reads config.toml too. Flags and the environment win.
DEFAULTS = {
    "STREAMLIT_SERVER_ADDRESS": "127.0.0.1",
    "STREAMLIT_SERVER_SHOW_EMAIL_PROMPT": "false",
    "STREAMLIT_SERVER_FILE_WATCHER_TYPE": "none",
    "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
}


def _answer_only_to_loopback_names() -> None:
    """Otherwise any web page could reach a private server, by pointing its own name at it."""
    address = config.get_option("server.address")
    is_public = (setting("GLASSFORMER_PUBLIC") or "").lower() in ("true", "1")
    if is_loopback(address) and not is_public and not config.get_option("server.allowedHosts"):
        config.set_option("server.allowedHosts", [address, *LOOPBACK_HOSTS])


def _import_engine_once_serving() -> None:
    """torch takes seconds to import, which can pass while the browser opens."""
    while not runtime.exists() or runtime.get_instance().state == runtime.RuntimeState.INITIAL:
        time.sleep(0.02)
    importlib.import_module("engine")


def serve(script: Path, flags: Sequence[str]) -> None:
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    config.on_config_parsed(_answer_only_to_loopback_names, force_connect=True)
    delivery.install()
    threading.Thread(target=_import_engine_once_serving, daemon=True).start()
    cli.main(["run", str(script), *flags], prog_name="streamlit")
