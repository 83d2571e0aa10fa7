"""What goes in front of Streamlit's own serving, and what is left to it."""

import asyncio
import gzip
import re

import pytest
from starlette.responses import Response
from streamlit.testing.v1.util import patch_config_options
from streamlit.web.server.starlette.starlette_gzip_middleware import SelectiveGZipMiddleware

from ui.host import delivery

THEIRS = b"left to Streamlit"


def get(path, query=b"", encoding=b"gzip, br", method="GET"):
    sent = []

    async def send(message):
        sent.append(message)

    delivery.install()
    scope = {"type": "http", "method": method, "path": path, "query_string": query}
    scope["headers"] = [(b"accept-encoding", encoding)]
    asyncio.run(SelectiveGZipMiddleware(Response(THEIRS))(scope, None, send))
    is_packed = (b"content-encoding", b"gzip") in sent[0]["headers"]
    return gzip.decompress(sent[1]["body"]) if is_packed else sent[1]["body"]


def test_the_first_page_has_words_and_every_file_that_it_names_comes_whole():
    delivery.offer("component/ours", delivery.WEB, at_once=True)
    page = get("/attention").decode()
    assert delivery.WELCOME in page and 'as="font"' not in page and ".woff2" in page
    assert delivery.WELCOME not in get("/attention", b"model=tiny&only=1").decode()
    named = re.findall(r'"\./((?:static|component/ours)/[^"]+\.(?:js|css))"', page)
    stems = {address.rpartition("/")[2].partition(".")[0] for address in named}
    assert stems >= {"index", "main", "lessons", *delivery._CHUNKS} and "talk" not in stems
    for address in named:
        on_disk = delivery.STREAMLITS / address.replace("component/ours", str(delivery.WEB))
        assert get(f"/{address}") == on_disk.read_bytes()


@pytest.mark.parametrize(
    "asked",
    [
        {"path": "/", "encoding": b"identity"},
        {"path": "/", "method": "POST"},
        {"path": "/attention/"},
        {"path": "/_stcore/health"},
        {"path": "/static/js/missing.js"},
        {"path": "/static/js/../../index.html"},
    ],
)
def test_all_else_is_left_to_streamlit(asked):
    assert get(**asked) == THEIRS


def test_under_a_prefix():
    with patch_config_options({"server.baseUrlPath": "~/+"}):
        assert b"gf-welcome" in get("/~/+/") and b"gf-welcome" in get("/~/+/why")
        assert get("/~/+") == get("/why") == THEIRS
