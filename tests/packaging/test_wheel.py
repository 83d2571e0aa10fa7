"""The package installs as one folder and one command, and runs away from the checkout."""

import json
import tarfile
import tomllib
import zipfile
from email import message_from_bytes

import psutil
import pytest
from packaging.requirements import Requirement

from tests.exhaustive import only_when_exhaustive
from tests.packaging.installation import ROOT, Installation, run

# Takes the place of the app, to report what a page would find.
REPORTING_APP = """
import json, pathlib, sys, time
import streamlit as st

for _ in range(600):
    if "engine" not in sys.modules:
        time.sleep(0.1)
imported_ahead = "engine" in sys.modules
import engine

options = {name: st.get_option(name) for name in json.loads(pathlib.Path("ask.json").read_text())}
report = {"ahead": imported_ahead, "modules": list(sys.modules), "options": options}
pathlib.Path("report.json").write_text(json.dumps(report))
"""


@pytest.fixture(scope="module")
def installed_from_git(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    with tarfile.open(built[0]) as archive:
        archive.extractall(folder, filter="data")
    (source,) = folder.iterdir()
    (source / "PKG-INFO").unlink()
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run("git", *author, *step, cwd=source)
    return Installation(folder, f"git+{source.as_uri()}")


def test_the_wheel_holds_the_app_and_nothing_else(built):
    with zipfile.ZipFile(built[1]) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = [
        path for top in ("engine", "ui", "pages", "assets") for path in (ROOT / top).rglob("*")
    ]
    files += [ROOT / "app.py", ROOT / "launch.py", ROOT / ".streamlit" / "config.toml"]
    wanted = [path for path in files if path.is_file() and "__pycache__" not in path.parts]
    assert held == {f"glassformer/{path.relative_to(ROOT).as_posix()}" for path in wanted}


def test_the_wheel_asks_for_what_the_requirements_file_lists(installed):
    (metadata,) = installed.packages.glob("glassformer-*.dist-info/METADATA")
    asked = list(
        map(Requirement, message_from_bytes(metadata.read_bytes()).get_all("Requires-Dist"))
    )
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    extras = {r for r in asked if "extra" in str(r.marker)}
    assert set(asked) - extras == {Requirement(x) for x in lines if x[:1].isalpha()}
    assert [r.name for r in extras if r.marker.evaluate({"extra": "openai"})] == ["openai"]


def test_one_package_and_one_command_are_installed(installed):
    folders = {path.name.split("-")[0] for path in installed.packages.iterdir()}
    assert folders == {"glassformer", "borrowed.pth"}
    added = [p.stem for p in installed.scripts.iterdir() if "python" not in p.name]
    assert [name for name in added if not name.lower().endswith("activate")] == ["glassformer"]


@pytest.mark.parametrize("how", ["installed", only_when_exhaustive("installed_from_git")])
def test_the_engine_and_the_command_work_outside_the_checkout(how, request):
    installation = request.getfixturevalue(how)
    script = "from glassformer import engine; print(engine.load('tiny').trace('The cat').tokens)"
    assert "'the', 'cat'" in installation.run("python", "-c", script)
    assert "tiny-encoder is ready" in installation.run("glassformer", "fetch", "tiny-encoder")


def test_the_app_runs_and_listens_on_loopback_only(installed):
    with installed.serving() as server:
        listening = [c for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
    assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]


def flattened(table, prefix=""):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def test_a_page_finds_the_settings_and_one_engine_already_imported(installed_from_git):
    home = installed_from_git.home
    (installed_from_git.packages / "glassformer" / "app.py").write_text(REPORTING_APP)
    expected = dict(flattened(tomllib.loads((ROOT / ".streamlit/config.toml").read_text("utf-8"))))
    expected |= {"browser.gatherUsageStats": False, "server.showEmailPrompt": False}
    expected |= {"server.fileWatcherType": "none"}
    (home / "ask.json").write_text(json.dumps(list(expected)))
    with installed_from_git.serving():
        report = json.loads((home / "report.json").read_text())
    assert report["options"] == expected
    assert report["ahead"]
    assert "glassformer.engine" not in report["modules"]
