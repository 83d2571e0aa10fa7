"""The wheel, installed away from the checkout."""

import os
import socket
import subprocess
import sysconfig
import time
import venv
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

ROOT = Path(__file__).parents[2]


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            port = spare.getsockname()[1]
        command = [self.scripts / "glassformer", "--server.port", str(port)]
        command += ["--server.headless", "true", "--server.scriptHealthCheckEnabled", "true"]
        server = psutil.Popen(command, cwd=self.home, env=self.env, stdin=subprocess.DEVNULL)
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            check = f"http://127.0.0.1:{port}/_stcore/script-health-check"
            with build_opener(ProxyHandler({})).open(check, timeout=120) as answer:
                assert answer.read() == b"ok"
            yield server
        finally:
            server.kill()
            server.wait()
