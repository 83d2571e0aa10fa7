"""The command line, short of starting a server."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import launch

ROOT = Path(launch.__file__).parent


def test_streamlit_starts_before_torch_is_imported():
    script = (
        "import sys, time, launch\n"
        "from streamlit.web import bootstrap\n"
        "def run(app, is_hello, args, flags):\n"
        "    time.sleep(0.2)\n"
        "    print(app, flags['server_address'], flags['server_port'], 'torch' in sys.modules)\n"
        "bootstrap.run = run\n"
        "launch.main(['--server.address', 'localhost', '--server.port=8765'])"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, text=True, stdin=subprocess.DEVNULL
    )
    assert output == f"{ROOT / 'app.py'} localhost 8765 False\n"


def test_help_and_an_unknown_command(capsys):
    assert launch.main(["--help"]) == 0
    assert "glassformer fetch MODEL" in capsys.readouterr().out
    assert launch.main(["fecth", "gpt2"]) == 2
    assert "Unknown command 'fecth'" in capsys.readouterr().err


@pytest.mark.parametrize(("command", "argument"), [("fetch", "MODEL"), ("train", "FILE")])
def test_each_subcommand_has_help(command, argument, capsys):
    with pytest.raises(SystemExit, match="0"):
        launch.main([command, "--help"])
    assert argument in capsys.readouterr().out


@pytest.mark.parametrize("command", [["fetch"], ["train", "--out", "model.safetensors"]])
def test_bad_input_gets_one_line_and_status_2(command, tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "launch.py", *command, "absent.txt"],
        cwd=tmp_path,
        text=True,
        capture_output=True,
    )
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "absent.txt" in message


def launched(*arguments, before="", flags=()):
    script = f"import sys, launch\n{before}\nsys.exit(launch.main({list(arguments)!r}))"
    command = [sys.executable, *flags, "-c", script]
    return subprocess.run(command, cwd=ROOT, text=True, capture_output=True, timeout=60)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can't send Ctrl-C to one process")
@pytest.mark.parametrize(
    ("arguments", "module"),
    [(["train", "x"], "torch.nn"), (["fetch", "tiny"], "numpy"), ([], "streamlit.runtime")],
)
def test_ctrl_c_during_the_imports_ends_quietly(arguments, module):
    interrupt = (
        "import os, signal\n"
        "def hook(event, details):\n"
        f"    if event == 'import' and details[0] == {module!r}:\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "sys.addaudithook(hook)"
    )
    done = launched(*arguments, before=interrupt)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_an_old_python_is_told_so():
    ast.parse((ROOT / "launch.py").read_bytes(), feature_version=(3, 7))
    done = launched(before="sys.version_info = (3, 9, 6)")
    assert done.stderr == "Glassformer needs Python 3.11 or later, and this is 3.9.\n"


def test_missing_requirements_get_one_line():
    done = launched(flags=["-S"])  # no site-packages
    (message,) = done.stderr.splitlines()
    assert message.startswith("streamlit is not installed") and done.returncode == 2
