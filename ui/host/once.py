"""What Streamlit works out again for every run, though it never changes."""

import copy
import inspect
from functools import cache, wraps
from pathlib import Path

from streamlit import config
from streamlit.navigation import page
from streamlit.proto.NewSession_pb2 import CustomThemeConfig
from streamlit.runtime import app_session

_their_page = inspect.unwrap(page._create_page)
_their_theme = inspect.unwrap(app_session._populate_theme_msg)
_known_page = cache(_their_page)


@cache
def _known_theme(section: str) -> CustomThemeConfig:
    _their_theme(theme := CustomThemeConfig(), section)
    return theme


@wraps(_their_page)
def _create_page(script: Path, *, default: bool = False) -> page.Page:
    """A copy, as a run notes on it whether it may be called."""
    return copy.copy(_known_page(script, default=default))


@wraps(_their_theme)
def _fill_theme(message: CustomThemeConfig, section: str = "theme") -> None:
    if (theme := _known_theme(section)).ByteSize():  # an empty one would count as given
        message.MergeFrom(theme)


def install() -> None:
    page._create_page = _create_page  # type: ignore[assignment]
    app_session._populate_theme_msg = _fill_theme  # type: ignore[assignment]
    config.on_config_parsed(_known_theme.cache_clear, force_connect=True)
