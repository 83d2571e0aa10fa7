"""The wheel, installed away from the checkout."""

import os
import subprocess
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from tests.browser.driver import free_port, wait_for_port

ROOT = Path(__file__).parents[2]


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def first_page(port, process):
    wait_for_port(port, process)
    address = f"http://127.0.0.1:{port}/_stcore/script-health-check"
    with build_opener(ProxyHandler({})).open(address, timeout=120) as answer:
        return answer.read()


class Installation:
    """A new virtual environment that borrows this one's dependencies."""

    def __init__(self, folder, requirement):
        venv.create(folder / "venv", symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": folder / "venv", "platbase": folder / "venv"})
        self.scripts, self.packages = Path(paths["scripts"]), Path(paths["purelib"])
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        self.home = folder / "home"
        self.home.mkdir()
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("STREAMLIT", "PYTHONP"))
        }
        self.env = inherited | {"HOME": str(self.home), "HF_HOME": str(self.home)}
        self.env["HF_HUB_OFFLINE"] = "1"
        flags = ["--no-deps", "--no-index", "--no-build-isolation"]
        self.run("python", "-m", "pip", "install", *flags, requirement)

    def run(self, program, *arguments):
        return run(self.scripts / program, *arguments, cwd=self.home, env=self.env)

    @contextmanager
    def serving(self):
        """The server's process, once it has run the app's first page without an exception."""
        port = free_port()
        command = [self.scripts / "glassformer", "--server.port", str(port)]
        command += ["--server.headless", "true", "--server.scriptHealthCheckEnabled", "true"]
        server = psutil.Popen(command, cwd=self.home, env=self.env, stdin=subprocess.DEVNULL)
        try:
            assert first_page(port, server) == b"ok"
            yield server
        finally:
            server.kill()
            server.wait()
