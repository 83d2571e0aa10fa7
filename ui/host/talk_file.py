"""The file of a saved talk: its scenes, with the scripts, styles and font that show them."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from engine.figures import saved
from engine.figures.wire import encode

from .delivery import STREAMLITS, WEB

_STREAMLITS = STREAMLITS / "static"
_SCRIPTS = ("talk.js", "talk_scene.js", "fitting.js", "sheet.js")
_NOT_FOR_FILES = ("streamlit.css", "embed.css")
_LAST_STYLES = ("presenting.css", "talk.css")


def _inlined(font: Path) -> str:
    return f"url(data:font/woff2;base64,{base64.b64encode(font.read_bytes()).decode()})"


@cache
def _font() -> str:
    """The app's own, for which the pictures' labels were measured."""
    source = _inlined(next(_STREAMLITS.glob("media/SourceSansVF-Upright*.woff2")))
    return f'@font-face {{ font-family: "Source Sans 3"; font-weight: 200 900; src: {source}; }}'


@cache
def _formula_styles() -> str:
    """KaTeX's, with its fonts. Without a font for maths, a browser leaves out the root sign."""
    sheets = (path.read_text(encoding="utf-8") for path in sorted(_STREAMLITS.glob("css/*.css")))
    sheet = next(each for each in sheets if "KaTeX_Main" in each)
    sheet = re.sub(r"@font-face{(?![^}]*KaTeX)[^}]*}", "", sheet)  # Streamlit's own are 2 MB
    return re.sub(r"url\(\.\./(media/[^)]+)\)", lambda at: _inlined(_STREAMLITS / at[1]), sheet)


def _styles() -> list[Path]:
    """Every lesson's, so that a new page brings its looks along."""
    others = (path for path in WEB.glob("*.css") if path.name not in _NOT_FOR_FILES + _LAST_STYLES)
    shared_first = sorted(others, key=lambda path: (path.stem not in ("frame", "lessons"), path))
    return [*shared_first, *(WEB / name for name in _LAST_STYLES)]


class TalkFile:
    """What several scenes have in common, such as the story, is written once."""

    def __init__(self, title: str) -> None:
        self.title, self.nbytes = title, 0
        self.scenes: list[dict[str, Any]] = []
        self._pool: dict[bytes, int] = {}
        self._libraries: dict[str, Path] = {}

    def number(self, piece: dict[str, Any]) -> int:
        if piece.get("kind") == "formula":
            self._libraries["katex"] = next(_STREAMLITS.glob("js/katex.*.js"))
        elif "kind" in piece:
            self._libraries |= saved.libraries_for(piece)
        if (written := encode(piece)) not in self._pool:
            self.nbytes += len(written)
        return self._pool.setdefault(written, len(self._pool))

    def html(self) -> str:
        scenes, pool = msgspec.Raw(encode(self.scenes)), [*map(msgspec.Raw, self._pool)]
        content = msgspec.json.encode({"scenes": scenes, "pool": pool})
        more = [*(WEB / name for name in _SCRIPTS), *_styles()]
        styles = _font() + (_formula_styles() if "katex" in self._libraries else "")
        return saved.page(self.title, content, self._libraries, "talk.js", more, styles)
