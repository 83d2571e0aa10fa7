"""A film as one HTML file that needs nothing else, and so also as a notebook's output."""

import base64
import html
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import WEB
from .base import Table

if TYPE_CHECKING:
    import pandas

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="icon" href="data:,"><style>{styles}</style>
<script type="importmap">{modules}</script>
<body class="gf-saved"><main><h1>{title}</h1></main>
<script type="application/json" id="film">{film}</script>
<script type="module">import "saved.js";</script>
</html>
"""


@cache
def _styles() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(WEB.glob("*.css")))


@cache
def _modules() -> str:
    def inlined(path: Path) -> str:
        source = path.read_bytes().replace(b'from "./', b'from "')
        return f"data:text/javascript;base64,{base64.b64encode(source).decode()}"

    return json.dumps({"imports": {path.name: inlined(path) for path in sorted(WEB.glob("*.js"))}})


@dataclass(frozen=True, repr=False)
class Picture:
    title: str
    reel: bytes
    chapters: Sequence[tuple[str, int]] = (("", 1),)

    def __repr__(self) -> str:
        return f"Picture({self.title!r})"

    def html(self) -> str:
        film = f'{{"chapters":{json.dumps(self.chapters)},"reel":{self.reel.decode()}}}'
        title = html.escape(self.title)
        return _PAGE.format(title=title, styles=_styles(), modules=_modules(), film=film)

    def _repr_html_(self) -> str:
        """In a frame of its own, so that its scripts and styles don't meet the notebook's."""
        style = "width:100%;height:640px;border:0;border-radius:8px"
        title, page = html.escape(self.title), html.escape(self.html())
        return f'<div><iframe title="{title}" style="{style}" srcdoc="{page}"></iframe></div>'

    def save(self, path: str | PathLike[str]) -> None:
        """One HTML file, which works offline."""
        try:
            Path(path).expanduser().write_text(self.html(), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{path} can't be written: {error.strerror}.") from error


@dataclass(frozen=True, repr=False, kw_only=True)
class TabledPicture(Picture):
    table: Callable[[], Table]  # its first row names the columns

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas  # slow to import, and needed only here

        columns, *rows = self.table()
        return pandas.DataFrame(rows, columns=[*map(str, columns)])
