"""A private server is private only to its own computer."""

import socket
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ui.host.access import came_from_elsewhere

CHECKPOINT = "assets/models/tiny-encoder.safetensors"


def opens_as(server, host):
    port = urlsplit(server.url).port
    with socket.create_connection(("127.0.0.1", port)) as loopback:
        try:
            with connect(f"ws://{host}:{port}/_stcore/stream", sock=loopback, proxy=None):
                return True
        except InvalidStatus:
            return False


def test_it_answers_only_to_loopback_names(server):
    assert opens_as(server, "localhost") and not opens_as(server, "app.invalid")


def test_a_forwarded_request_opens_no_path(visit, server):
    assert visit(server).open(model=CHECKPOINT).view["model"] == CHECKPOINT
    remote = visit(server, extra_http_headers={"X-Forwarded-Proto": "https"}).open(model=CHECKPOINT)
    assert "only the models in its list" in remote.text and "Hub id" not in remote.page.content()


@pytest.mark.parametrize(
    ("headers", "is_remote"),
    [
        ({"Host": "localhost:8501", "Origin": "http://localhost:8501"}, False),
        ({"Host": "[::1]:8501"}, False),
        ({"Host": "app.invalid"}, True),
        ({"Host": "127.0.0.1:8501", "Origin": "https://app.invalid"}, True),
        ({"Host": "127.0.0.1:8501", "Forwarded": "proto=https"}, True),
    ],
)
def test_what_gives_a_proxy_away(headers, is_remote):
    assert came_from_elsewhere(headers) == is_remote
