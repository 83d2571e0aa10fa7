"""Pictures as one HTML file that needs nothing else, and so also as a notebook's output."""

import base64
import gzip
import html
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import WEB, fixed, plotly_js
from .wire import encode

if TYPE_CHECKING:
    import pandas

Table = list[Sequence[object]]  # its first row names the columns
# The browser itself then refuses any request. Plotly's 3D charts compile code as they run.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "style-src 'unsafe-inline'; img-src data: blob:; font-src data:"
)
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title><link rel="icon" href="data:,"><style>{styles}</style>
<script type="importmap">{modules}</script>
<body class="gf-saved"><main><h1>{title}</h1></main>
<noscript>This file draws its pictures with JavaScript, which is switched off here.</noscript>
<script type="application/json" id="content">{content}</script>
{libraries}<script type="module">import "{script}";</script>
</html>
"""


@cache
def _module(path: Path) -> str:
    """Inside the file, a script is known by its name alone."""
    source = re.sub(rb'from "\.[\w./]*/', b'from "', path.read_bytes())
    return f"data:text/javascript;base64,{base64.b64encode(source).decode()}"


@cache
def _library(name: str, path: Path) -> str:
    """As web/surroundings.js unpacks it."""
    packed = base64.b64encode(gzip.compress(path.read_bytes(), 6, mtime=0)).decode()
    return f'<script type="application/gzip" id="{name}">{packed}</script>\n'


def libraries_for(spec: Mapping[str, Any]) -> dict[str, Path]:
    return {"plotly": plotly_js()} if spec["kind"] == "plot" else {}


def page(
    title: str,
    content: bytes,
    libraries: Mapping[str, Path] | None = None,
    script: str = "saved.js",
    more: Sequence[Path] = (),
    styles: str = "",
) -> str:
    """`script` shows `content`, which is JSON. `more` are scripts and stylesheets beside web/'s."""
    files = [*sorted(WEB.iterdir()), *more]
    sheets = (path.read_text(encoding="utf-8") for path in files if path.suffix == ".css")
    modules = {path.name: _module(path) for path in files if path.suffix == ".js"}
    return _PAGE.format(
        policy=_POLICY,
        title=html.escape(title),
        styles="".join(sheets) + styles,
        modules=json.dumps({"imports": modules}),
        content=content.decode().replace("<", "\\u003c"),
        libraries="".join(_library(*each) for each in (libraries or {}).items()),
        script=script,
    )


def write(path: str | PathLike[str], text: str) -> None:
    try:
        Path(path).expanduser().write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from error


def _data_frame(table: Table) -> "pandas.DataFrame":
    import pandas  # slow to import, and needed only here

    columns, *rows = table
    return pandas.DataFrame(rows, columns=[*map(str, columns)])


class Savable:
    def html(self) -> str:
        raise NotImplementedError

    def _name(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"Picture({self._name()!r})"

    def _repr_html_(self) -> str:
        """In a frame of its own, so that its scripts and styles don't meet the notebook's."""
        style = "width:100%;height:640px;border:0;border-radius:8px"
        title, whole = html.escape(self._name()), html.escape(self.html())
        return f'<div><iframe title="{title}" style="{style}" srcdoc="{whole}"></iframe></div>'

    def save(self, path: str | PathLike[str]) -> None:
        """One HTML file, which works offline."""
        write(path, self.html())


@dataclass(frozen=True, repr=False)
class Picture(Savable):
    """A film, which may be of one beat."""

    title: str
    reel: bytes
    chapters: Sequence[tuple[str, int]] = (("", 1),)

    def _name(self) -> str:
        return self.title

    def html(self) -> str:
        return page(self.title, b'{"chapters":%s,"reel":%s}' % (encode(self.chapters), self.reel))


@dataclass(frozen=True, repr=False, kw_only=True)
class TabledPicture(Picture):
    table: Callable[[], Table]

    def to_pandas(self) -> "pandas.DataFrame":
        return _data_frame(self.table())


class Figure(Savable):
    """A plot or a drawing."""

    alt: str

    def spec(self) -> dict[str, Any]:
        raise NotImplementedError

    def table(self) -> Table:
        raise NotImplementedError

    def _name(self) -> str:
        return self.alt

    def html(self) -> str:
        spec = {"key": "figure", **fixed.figure(self.spec())}
        return page(self.alt, encode(spec), libraries_for(spec))

    def to_pandas(self) -> "pandas.DataFrame":
        return _data_frame(self.table())
