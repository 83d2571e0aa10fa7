"""Getting the app to a browser quickly. It imports no torch, as the launcher needs it first.

Streamlit sends its 2.3 MB script uncompressed, after a page that is blank until that has run. It
has no setting for either, so `install` puts this in front of its own compressing step, which also
works on a server that is already running.
"""

import gzip
import inspect
import json
import re
import threading
from collections.abc import Iterator
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any

import streamlit
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from streamlit import config
from streamlit.web.server.starlette.starlette_gzip_middleware import SelectiveGZipMiddleware

from ..stages import STAGES

STREAMLITS = Path(streamlit.__file__).parent / "static"
WEB = Path(__file__).parent / "web"
WELCOME = (WEB / "welcome.html").read_text(encoding="utf-8")
_PAGES = {stage.path.removeprefix("./") for stage in STAGES.values()}
# The parts of its own that Streamlit fetches, one after another, to show any page of ours.
_CHUNKS = ("BidiComponent", "serialization", "recordbatch", "_arrayReduce", "Html", "purify")
_ONLY_IN_FILES = ("talk", "saved")
_FONT = re.compile(r'<link\s+rel="preload"\s+href="([^"]+\.woff2)"[^>]*>')
# The font waits for the script, and then comes while the server is being greeted. Streamlit would
# also fetch 375 KB of icons before anything has asked for one.
_FONTS = """<script>{ const load = document.fonts.load.bind(document.fonts);
document.fonts.load = (font, ...text) => font.includes("Material") ? Promise.resolve([])
  : load(font, ...text); }</script>
<script type="module">document.head.append(Object.assign(document.createElement("link"),
  { rel: "preload", as: "font", crossOrigin: "", href: %s }));</script>"""
# web/frame.js removes it. It must never hide a message from Streamlit.
_COVER = """<div id="gf-welcome"><style>
#gf-welcome { position: fixed; inset: 0; z-index: 1000000; overflow: auto;
  color-scheme: light dark; color: light-dark(#171b2b, #e9ecf7);
  background: light-dark(#fbfbfd, #0f1220); }
#gf-welcome > div { animation: gf-late 0s 0.5s backwards; }
@keyframes gf-late { from { visibility: hidden; } }
body:has([data-testid=stAlert], [data-testid=stException], [role=dialog]) #gf-welcome {
  display: none; }
</style>%s</div>"""

# By address. Every name under them changes with its file, so browsers may keep them for good.
_folders = {f"static/{kind}": STREAMLITS / "static" / kind for kind in ("js", "css")}
_wanted_at_once = set[str]()
_packing = threading.Lock()


def offer(address: str, folder: Path, at_once: bool) -> None:
    """`at_once` has the browser fetch all of its scripts and styles with the first page."""
    _folders[address] = folder
    if at_once:
        _wanted_at_once.add(address)


@lru_cache(16)
def _files(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(folder.iterdir()) if path.suffix in (".js", ".css")}


def _hints(folders: tuple[str, ...]) -> Iterator[str]:
    """For what the browser would otherwise learn of only one round trip at a time."""
    for address in folders:
        for name in _files(_folders[address]):
            is_ours = address in _wanted_at_once and not name.startswith(_ONLY_IN_FILES)
            if is_ours or name.partition(".")[0] in _CHUNKS:
                kind = '"modulepreload"' if name.endswith(".js") else '"preload" as="style"'
                yield f'<link rel={kind} href="./{address}/{name}">'


@lru_cache(4)
def _first_page(folders: tuple[str, ...], is_embed: bool) -> bytes:
    page = (STREAMLITS / "index.html").read_text(encoding="utf-8")
    fonts = _FONTS % json.dumps(found[1]) if (found := _FONT.search(page)) else ""
    page = _FONT.sub("", page).replace("<title>Streamlit<", "<title>Glassformer<")
    page = page.replace("</head>", f"{fonts}{''.join(_hints(folders))}</head>")
    page = page if is_embed else page.replace("</body>", f"{_COVER % WELCOME}</body>")
    return gzip.compress(page.encode())


@lru_cache(512)
def _packed(path: Path, _changed: float) -> bytes:
    return gzip.compress(path.read_bytes(), 6)


def _packed_once(path: Path) -> bytes:
    with _packing:  # a class that arrives together shares the work
        return _packed(path, path.stat().st_mtime)


async def _answer(scope: Scope) -> Response | None:
    """None for all that is left to Streamlit."""
    if scope["type"] != "http" or scope["method"] != "GET":
        return None
    root = f"/{config.get_option('server.baseUrlPath').strip('/')}/".replace("//", "/")
    takes_gzip = "gzip" in Headers(scope=scope).get("accept-encoding", "")
    if not takes_gzip or not scope["path"].startswith(root):
        return None
    address = scope["path"].removeprefix(root)
    folder, _, name = address.rpartition("/")
    if address in _PAGES:
        body = _first_page(tuple(_folders), b"only=1" in scope["query_string"].split(b"&"))
        kind, kept = "text/html", "no-cache"
    elif folder in _folders and (path := _files(_folders[folder]).get(name)):
        body = await run_in_threadpool(_packed_once, path)
        kind = "text/javascript" if path.suffix == ".js" else "text/css"
        kept = "public, immutable, max-age=31536000"
    else:
        return None
    headers = {"Content-Encoding": "gzip", "Vary": "Accept-Encoding", "Cache-Control": kept}
    return Response(body, headers=headers, media_type=kind)


def install() -> None:
    """It takes the place of any earlier one, which may be from before the code was reloaded."""
    theirs = inspect.unwrap(SelectiveGZipMiddleware.__call__)

    @wraps(theirs)
    async def ours(middleware: Any, scope: Scope, receive: Receive, send: Send) -> None:
        if response := await _answer(scope):
            await response(scope, receive, send)
        else:
            await theirs(middleware, scope, receive, send)

    SelectiveGZipMiddleware.__call__ = ours  # type: ignore[method-assign, assignment]
