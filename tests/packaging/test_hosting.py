"""Our Streamlit settings and the nginx example, with a small app in place of ours."""

import http.client
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from tests.browser.driver import free_port, wait_for_port
from tests.packaging.installation import ROOT


@contextmanager
def listening(command, port, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            wait_for_port(port, process)
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """The folder and port of an app that is started as Community Cloud does, with no launcher."""
    folder, port = tmp_path_factory.mktemp("hosted"), free_port()
    shutil.copytree(ROOT / ".streamlit", folder / ".streamlit")
    (folder / "app.py").write_text("import streamlit, words\nstreamlit.text(words.SHOWN)")
    (folder / "words.py").write_text("SHOWN = 'before'")
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    command += ["--server.address=127.0.0.1", f"--server.port={port}"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("STREAMLIT")}
    with listening(command, port, cwd=folder, env=env):
        yield folder, port


def shown(socket):
    request, text = BackMsg(), None
    request.rerun_script.SetInParent()
    socket.send(request.SerializeToString())
    while not (message := ForwardMsg.FromString(socket.recv(30))).HasField("script_finished"):
        text = message.delta.new_element.text.body or text
    return text


def test_a_pushed_change_to_a_module_is_picked_up(hosted):
    folder, port = hosted
    with connect(f"ws://127.0.0.1:{port}/_stcore/stream", proxy=None) as socket:
        assert [shown(socket), shown(socket)] == ["before", "before"]
        (folder / "words.py").write_text("SHOWN = 'afterwards'")
        deadline = time.monotonic() + 10
        while shown(socket) != "afterwards":
            assert time.monotonic() < deadline
            time.sleep(0.1)


@pytest.fixture
def front(hosted, skip_or_fail, tmp_path):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not nginx:
        skip_or_fail("nginx is not installed")
    port, site = free_port(), (ROOT / "docs" / "nginx.conf").read_text()
    for old, new in {
        "listen 80": f"listen 127.0.0.1:{port}",
        "8501": hosted[1],
        "8502": hosted[1],
    }.items():
        site = site.replace(f"{old};", f"{new};")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
        f"http {{ access_log off; {scratch}\n{site} }}"
    )
    with listening([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], port):
        yield port


@pytest.mark.parametrize(
    ("asked", "sent_to"),
    [
        ("/glassformer/attention/", "/glassformer/attention"),
        ("/glassformer/attention/?text=a%20b", "/glassformer/attention?text=a%20b"),
        ("/glassformer", "/glassformer/"),
    ],
)
def test_a_redirect_keeps_the_prefix(asked, sent_to, front):
    def answer(path):
        with closing(http.client.HTTPConnection("127.0.0.1", front, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.getheader("Location")

    assert answer(asked) == (301, sent_to)
    assert answer(sent_to) == (200, None)
