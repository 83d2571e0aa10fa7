"""Every shell block in the manual runs as it is written, but for ports and long waits."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from huggingface_hub import constants

import engine
from engine.training import bundled, world
from tests.browser.driver import free_port
from tests.exhaustive import exhaustive
from tests.packaging.installation import ROOT, first_page, run

BLOCKS = {
    (page.name, number): block
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
    for number, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.S))
}
BOOK = " ".join(world.sentences(150))
TESTED = set()


def blocks(*keys):
    """Marks a test as the one that runs these blocks."""
    TESTED.update(keys)
    return pytest.mark.parametrize("block", [BLOCKS[key] for key in keys], ids=[k[0] for k in keys])


@contextmanager
def shell_serving(script, ports, **options):
    """Runs the script until each port has served the app's first page."""
    flags = {"STREAMLIT_SERVER_HEADLESS": "true"}
    flags |= {"STREAMLIT_SERVER_SCRIPT_HEALTH_CHECK_ENABLED": "true"}
    options["env"] = options["env"] | flags
    shell = subprocess.Popen(["bash", "-ec", f"{script}\nwait"], start_new_session=True, **options)
    try:
        yield [first_page(port, shell) for port in ports]
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


@pytest.fixture
def as_installed(installed):
    path = f"{installed.scripts}{os.pathsep}{os.environ['PATH']}"
    return {"cwd": installed.home, "env": installed.env | {"PATH": path}}


@pytest.fixture
def clone(tmp_path):
    """A copy of the checkout, with this environment as its .venv and nothing left to install."""
    left_out = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__")
    folder = shutil.copytree(ROOT, tmp_path / "clone", ignore=left_out)
    (folder / ".venv" / "bin").mkdir(parents=True)
    for name, module in {"python": "", "pip": "-m pip", "pytest": "-m pytest"}.items():
        program = folder / ".venv" / "bin" / name
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" {module} "$@"\n')
        program.chmod(0o755)
    path = f"{folder / '.venv' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
    return {"cwd": folder, "env": inherited | {"PATH": path, "PIP_NO_INDEX": "1"}}


@blocks(("README.md", 0))
def test_make_run_and_make_test(block, clone):
    (serve, test), port = block.splitlines(), free_port()
    clone["env"] |= {"STREAMLIT_SERVER_PORT": str(port)}
    with shell_serving(serve, [port], **clone) as pages:
        assert pages == [b"ok"]
    clone["env"] |= {"FLAGS": "tests/ui/test_talk_files.py", "WORKERS": "0"}
    assert " passed in " in run("bash", "-ec", test, **clone)


@blocks(("README.md", 1))
@exhaustive
def test_the_commands_for_windows_with_this_systems_paths(block, clone):
    lines = block.replace("\\Scripts\\", "/bin/").splitlines()
    create, install, serve, install_more, test = lines
    assert create == "py -m venv .venv"
    port = free_port()
    requirements = clone["cwd"] / "requirements.txt"  # the test may reach no download page
    requirements.write_text(requirements.read_text().replace("--find-links", "#"))
    with shell_serving(f"{install}\n{serve} --server.port {port}", [port], **clone) as pages:
        assert pages == [b"ok"]
    script = f"{install_more}\n{test} tests/ui/test_talk_files.py"
    assert " passed in " in run("bash", "-ec", script, **clone)


@blocks(("models.md", 0), ("talks.md", 0))
def test_fetching(block, as_installed, load_model):
    names = block.partition("#")[0].split()[2:]
    sizes = [f"{name} is ready: {load_model(name).n_parameters:,} parameters." for name in names]
    as_installed["env"] |= {"HF_HUB_CACHE": constants.HF_HUB_CACHE}
    assert run("bash", "-ec", block, **as_installed).splitlines() == sizes


@blocks(("talks.md", 1))
def test_saving_a_talk(block, as_installed):
    assert run("bash", "-ec", block, **as_installed).startswith("Saved tour.html: 4 scenes")
    assert "We flew to Japan and ate" in (as_installed["cwd"] / "tour.html").read_text("utf-8")


@blocks(("training.md", 0))
def test_training_and_going_on(block, as_installed):
    home = as_installed["cwd"]
    for name in ("book.txt", "more.txt"):
        (home / name).write_text(BOOK)
    printed = run("bash", "-ec", block.replace("--seconds 60", "--seconds 0.5"), **as_installed)
    first, second = map(json.loads, printed.splitlines())
    assert engine.load(home / "more.safetensors").steps == first["steps"] + second["steps"]


@blocks(("training.md", 1))
def test_the_gpu_commands_say_when_there_is_none(block, clone):
    tests, benchmark = block.splitlines()
    clone["env"] |= {"CUDA_VISIBLE_DEVICES": ""}
    assert re.search(r"\d+ skipped", run("bash", "-ec", tests, **clone))
    (clone["cwd"] / "tinyshakespeare.txt").write_text(BOOK)
    done = subprocess.run(["bash", "-ec", benchmark], text=True, capture_output=True, **clone)
    assert "no 'cuda' device" in done.stderr and "Traceback" not in done.stderr


@blocks(("training.md", 2))
def test_rebuilding_a_bundled_model(block, clone):
    source, name = clone["cwd"] / "engine" / "training" / "bundled.py", "tiny-translator"
    steps = bundled.BUILDS[name][1].steps
    source.write_text(source.read_text("utf-8").replace(f"steps={steps}", "steps=3"), "utf-8")
    run("bash", "-ec", block.replace("[NAME ...]", name), **clone)
    assert engine.load(clone["cwd"] / "assets" / "models" / f"{name}.safetensors").steps == 3


@blocks(("hosting.md", 0))
def test_two_replicas(block, as_installed):
    ports = free_port(), free_port()
    script = block.replace("8501", str(ports[0])).replace("8502", str(ports[1]))
    with shell_serving(script, ports, **as_installed) as pages:
        assert pages == [b"ok", b"ok"]


def test_no_block_is_left_out():
    assert set(BLOCKS) == TESTED
