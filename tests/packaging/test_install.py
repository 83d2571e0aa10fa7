"""install.py picks torch's build, and refuses a computer that torch has no wheel for."""

import ast
import os
import platform
import sys
import sysconfig
import threading
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from packaging.specifiers import SpecifierSet

import install
import launch


def pretend(monkeypatch, system="Linux", processor="x86_64", version="2.36", python=(3, 12)):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc" if version else "", version))
    monkeypatch.setattr(platform, "mac_ver", lambda: (version, (), processor))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: f"{system}-{processor}")
    monkeypatch.setattr(sys, "version_info", (*python, 0))


@pytest.mark.parametrize(
    ("computer", "problem"),
    [
        (("Linux", "x86_64", "2.28", (3, 11)), None),
        (("Linux", "aarch64", "2.41", (3, 14)), None),
        (("Darwin", "arm64", "14.0"), None),
        (("Darwin", "arm64", "10.16"), None),
        (("Windows", "AMD64", ""), None),
        (("Linux", "x86_64", "2.36", (3, 10)), "Python 3.11 to 3.14, and this is 3.10."),
        (("Linux", "x86_64", "2.36", (3, 15)), "Python 3.11 to 3.14, and this is 3.15."),
        (("Linux", "x86_64", "2.17"), "This is glibc 2.17."),
        (("Linux", "x86_64", ""), "without glibc"),
        (("Linux", "armv7l"), "Linux on armv7l."),
        (("Darwin", "x86_64", "15.1"), "macOS on x86_64."),
        (("Darwin", "arm64", "13.6.1"), "This is macOS 13.6."),
        (("Windows", "ARM64", ""), "Windows on ARM64."),
    ],
)
def test_a_computer_with_no_wheel_is_told_so(computer, problem, monkeypatch):
    with monkeypatch.context() as patch:
        pretend(patch, *computer)
        said = install.unsupported()
    assert problem in said if problem else said is None


def test_the_python_range_is_the_same_everywhere_and_an_old_python_can_read_it():
    project = tomllib.loads((install.FOLDER / "pyproject.toml").read_text("utf-8"))["project"]
    allowed = [(3, n) for n in range(30) if f"3.{n}" in SpecifierSet(project["requires-python"])]
    assert (allowed[0], allowed[-1]) == (install.OLDEST_PYTHON, install.NEWEST_PYTHON)
    assert allowed[0] == launch.OLDEST_PYTHON
    ast.parse((install.FOLDER / "install.py").read_bytes(), feature_version=(3, 7))


def write_wheel(folder, version):
    folder.mkdir()
    with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        about = f"torch-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}"
        wheel.writestr(f"{about}/METADATA", metadata)
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A Linux with no GPU and no pip settings, and both of torch's builds on loopback."""
    write_wheel(tmp_path / "torch", "1.0")
    write_wheel(tmp_path / "cpu", "1.0+cpu")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DRY_RUN", "1")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(install, "unsupported", lambda: None)
    monkeypatch.setattr(install, "FOLDER", tmp_path)
    monkeypatch.setattr(install, "NVIDIA_DRIVER", tmp_path / "nvidia")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        listed = f"--index-url {url}\n--find-links {url}/cpu/\ntorch==1.0\n"
        (tmp_path / "requirements.txt").write_text(listed)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield tmp_path
        server.shutdown()


@pytest.mark.parametrize(("flags", "version"), [([], "1.0+cpu"), (["--torch", "cuda"], "1.0")])
def test_pip_takes_the_cpu_build_by_default(flags, version, site, monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", ["install.py", *flags])
    assert install.main() == 0
    assert f"Would install torch-{version}" in capfd.readouterr().out.splitlines()


def test_a_gpu_keeps_the_indexs_build_unless_the_cpus_is_asked_for(site):
    (site / "nvidia").mkdir()
    assert "--find-links" not in install.requirements("auto")
    assert "--find-links" in install.requirements("cpu")


@pytest.mark.parametrize("where", ["environment", "file"])
def test_an_index_of_ones_own_is_the_only_one_used(where, site, monkeypatch):
    if where == "file":
        (site / "pip.conf").write_text(f"[global]\nindex-url = {site.as_uri()}")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(site / "pip.conf"))
    else:
        monkeypatch.setenv("PIP_FIND_LINKS", str(site))
    monkeypatch.setattr(install, "answers", lambda page: pytest.fail("the page was asked"))
    assert "--find-links" not in install.requirements("auto")


def test_a_page_that_cannot_be_reached_is_not_waited_for(site, capfd):
    (site / "cpu").rename(site / "gone")
    assert "--find-links" not in install.requirements("auto")
    assert "can't be reached, so torch comes from PyPI" in capfd.readouterr().out
