"""Who can reach this server. It imports no torch, as the launcher needs it before serving."""

import ipaddress
import os
import threading
from collections.abc import Mapping
from contextvars import ContextVar
from urllib.parse import urlsplit

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

_SET_BY_PROXIES = ("forwarded", "x-forwarded-", "x-real-ip", "via")
# Set by work that goes on for a visitor in the background, where their request is not at hand.
forwarded_for_thread: ContextVar[bool | None] = ContextVar("forwarded", default=None)


def setting(name: str) -> str | None:
    if st.secrets.load_if_toml_exists() and name in st.secrets:
        return str(st.secrets[name])
    return os.environ.get(name)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def outer_address(root: str) -> str:
    """Community Cloud shows an app in a frame of its own, and lets others embed only that page."""
    is_cloud = (urlsplit(root).hostname or "").endswith(".streamlit.app")
    return root.removesuffix("~/+/") if is_cloud else root


def came_from_elsewhere(headers: Mapping[str, str]) -> bool:
    """A proxy or a tunnel reaches us on loopback, but its requests give it away."""
    given = {name.lower(): value for name, value in headers.items()}
    addresses = [f"//{given.get('host', 'localhost')}", given.get("origin", "//localhost")]
    try:
        is_local = all(is_loopback(urlsplit(address).hostname) for address in addresses)
    except ValueError:
        return True
    return not is_local or any(name.startswith(_SET_BY_PROXIES) for name in given)


def session() -> str:
    """A name for the browser tab being served, or else for this thread."""
    context = get_script_run_ctx(suppress_warning=True)
    return context.session_id if context else threading.current_thread().name


def is_forwarded() -> bool:
    """False on a thread that serves no visitor."""
    if (known := forwarded_for_thread.get()) is not None:
        return known
    in_a_page = get_script_run_ctx(suppress_warning=True) is not None
    return in_a_page and came_from_elsewhere(st.context.headers)
