"""A first start, failing downloads and a dying replica, each on a real server."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from tests.browser.driver import ROOT, free_port, serving, wait_for_port
from tests.exhaustive import exhaustive
from tests.mock_hub import mock_hub


def leave(user):
    user.page.goto("about:blank")  # before its server goes


@exhaustive
def test_from_no_network_to_gpt2_as_the_default(visit, load_model, tmp_path):
    load_model("gpt2")
    with mock_hub("down") as hub:
        environment = hub.environment(tmp_path)
        with serving(env=environment) as server:
            user = visit(server).open("next_token")
            assert user.view["model"] == "tiny" and not hub.requests
            user.click("Get GPT-2 (548 MB)").sees("failed. Check the network")
            assert "pizza" in user.type("We flew to Italy and ate").text

            hub.fault, hub.bytes_per_second = None, 30e6
            user.click("Try again").sees("of 548 MB")
            assert "sushi" in user.type("We flew to Japan and ate").text
            assert user.box("Model").locator(":checked").inner_text() == "tiny"
            assert user.click("Cancel").view["model"] == "tiny" and "Downloading" not in user.text
            user.click("Get GPT-2 (548 MB)").sees("of 548 MB")
            hub.fault = "down"  # cut off part of the way
            user.sees("could not be downloaded")

            hub.fault = hub.bytes_per_second = None
            user.click("Try again").page.get_by_role("button", name="·Japan", exact=True).wait_for()
            assert user.open().view["model"] == "gpt2"
            leave(user)

        weights = next(tmp_path.rglob("model.safetensors")).resolve()
        os.truncate(weights, 10**6)
        with serving(env=environment) as server:
            user = visit(server).open("next_token", model="gpt2")
            assert "is damaged" in user.text and user.figure("probabilities").count()
            user.click("Try again").page.get_by_role("button", name="·Italy").first.wait_for()
            assert "Traceback" not in server.log
            leave(user)
    shutil.rmtree(tmp_path)


def test_a_cache_folder_that_cannot_be_written(visit, load_model, tmp_path):
    load_model("gpt2")
    (tmp_path / "home").write_text("a file where the folder should be")
    with mock_hub() as hub, serving(env=hub.environment(tmp_path / "home")) as server:
        user = visit(server).open().click("Get GPT-2 (548 MB)")
        user.sees("Set HF_HOME to another folder")
        assert user.figure("overview").count()
        leave(user)


@pytest.mark.parametrize(
    ("options", "says"), [("size=20m", "is full"), ("ro", "can't be written to")]
)
def test_a_full_or_read_only_disk(visit, load_model, tmp_path, options, says):
    load_model("gpt2")
    # The small disk exists only for the server, in a mount namespace of its own.
    mounting = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
    on_disk = ("unshare", "--map-root-user", "--mount", "sh", "-c", mounting, tmp_path)
    if not shutil.which("unshare") or subprocess.run([*on_disk, "true"]).returncode:
        pytest.skip("this system lets no process mount a disk of its own")
    command = (*on_disk, sys.executable, "launch.py")
    with mock_hub() as hub, serving(env=hub.environment(tmp_path), command=command) as server:
        user = visit(server).open("next_token").click("Get GPT-2 (548 MB)")
        user.sees(says)
        assert "pizza" in user.type("We flew to Italy and ate").text
        assert "Traceback" not in server.log
        leave(user)


def test_a_public_server_fetches_gpt2_by_itself(visit, load_model, tmp_path):
    load_model("gpt2")
    with mock_hub(bytes_per_second=1e6) as hub:
        environment = hub.environment(tmp_path) | {"GLASSFORMER_PUBLIC": "true"}
        with serving(env=environment) as server:
            user = visit(server).open(model="gpt2")
            assert "Downloading GPT-2" in user.text and user.until(lambda: hub.requests)
            leave(user)


def test_two_replicas_behind_nginx_under_a_prefix(visit, skip_or_fail, tmp_path):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not nginx:
        skip_or_fail("nginx is not installed")
    settings = {
        "GLASSFORMER_PUBLIC": "true",
        "GLASSFORMER_FETCH_GPT2": "false",
        "STREAMLIT_SERVER_COOKIE_SECRET": "shared",
    }
    with ExitStack() as stack:
        ports, front = [free_port(), free_port()], free_port()
        replicas = [stack.enter_context(serving(env=settings, port=port)) for port in ports]
        site = (
            (ROOT / "docs" / "nginx.conf")
            .read_text()
            .replace("listen 80", f"listen 127.0.0.1:{front}")
        )
        site = site.replace("8501;", f"{ports[0]};").replace("8502;", f"{ports[1]};")
        temporary = "".join(
            f"{kind}_temp_path {tmp_path}/{kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {temporary}"
            f"log_format served $upstream_addr; access_log {tmp_path}/served served;\n{site} }}"
        )
        proxy = stack.enter_context(
            subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"])
        )
        stack.callback(proxy.kill)
        wait_for_port(front, proxy)

        for _ in range(12):  # with no cookie, as from a frame in another site's page
            with closing(HTTPConnection("127.0.0.1", front)) as asking:
                asking.request("GET", "/glassformer/")
                asking.getresponse().read()
        assert len(set((tmp_path / "served").read_text().split())) == 1

        user = visit(f"http://127.0.0.1:{front}/glassformer").open("attention", model="tiny")
        user.type("we flew to japan and ate").send(layer=2).go("Watch").go("Stages", "Attention")
        assert "/glassformer/attention?" in user.page.url
        with_cookie = (tmp_path / "served").read_text().split()[13:]  # the first page brought it
        (used,) = set(with_cookie) - {"-"}
        next(replica for replica in replicas if replica.url.endswith(used)).process.kill()

        user.page.get_by_role("button", name="japan", exact=True).click()
        user.page.locator(".gf-answer", has_text="japan looks most").first.wait_for()
        user.faults.clear()  # the browser reports the connection that it lost
        assert "block 2, head 0" in user.settle().text
        leave(user)
