"""Install Glassformer's requirements, with the build of torch that suits this computer.

It runs before anything is installed, and on Pythons too old for the rest.
"""

from __future__ import annotations

import argparse
import http.client
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
# Where the pinned torch, and everything else, has wheels.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
PROCESSORS = {"Linux": ("x86_64", "aarch64"), "Darwin": ("arm64",), "Windows": ("AMD64",)}
OLDEST_SYSTEM = {"Linux": (2, 28), "Darwin": (14,)}  # glibc, and macOS
PLATFORMS = (
    "64-bit Linux with glibc 2.28 or later (x86-64 or ARM), macOS 14 or later on Apple silicon, "
    "and 64-bit Windows on x86-64"
)
NVIDIA_DRIVER = Path("/proc/driver/nvidia")
PATIENCE_SECONDS = 5  # for PyTorch's page; pip itself would retry for minutes
_CPU_PAGE = re.compile(r"^--find-links (\S+)\n", re.MULTILINE)
_OWN_INDEX = re.compile(r"^\S+\.(index-url|extra-index-url|find-links|no-index)=", re.MULTILINE)
PIP = [sys.executable, "-m", "pip"]


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def system_version() -> tuple[str, tuple[int, ...]]:
    """What a wheel's tag is matched against: the C library, or macOS."""
    if platform.system() == "Darwin":
        name, version = "macOS", platform.mac_ver()[0]
    else:
        name, version = platform.libc_ver()
    return name, tuple(map(int, re.findall(r"\d+", version)[:2]))


def unsupported() -> str | None:
    """Why the requirements can't be installed here, if they can't."""
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        return (
            f"Glassformer needs Python {dotted(OLDEST_PYTHON)} to {dotted(NEWEST_PYTHON)}, and "
            f"this is {dotted(sys.version_info[:2])}. Name another: make run PYTHON=python3.12"
        )
    system, processor = platform.system(), platform.machine()
    if sysconfig.get_platform() == "win-amd64":  # which Windows also runs on ARM
        processor = "AMD64"
    name, version = system_version()
    hidden = (name, version) == ("macOS", (10, 16))  # what every later macOS tells some Pythons
    if sys.maxsize < 2**32:
        found = "a 32-bit Python"
    elif processor not in PROCESSORS.get(system, ()):
        found = f"a Python for {system.replace('Darwin', 'macOS')} on {processor}"
    elif system == "Linux" and name != "glibc":
        found = "a Linux without glibc, such as Alpine"
    elif version < OLDEST_SYSTEM.get(system, ()) and not hidden:
        found = f"{name} {dotted(version)}"
    else:
        return None
    return f"The torch that Glassformer needs is built for {PLATFORMS}. This is {found}."


def has_nvidia_gpu() -> bool:
    return NVIDIA_DRIVER.exists() or shutil.which("nvidia-smi") is not None  # WSL has only that


def has_own_index() -> bool:
    """Whoever has told pip where packages come from wants none from elsewhere."""
    settings = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True).stdout
    return _OWN_INDEX.search(settings) is not None


def answers(page: str) -> bool:
    try:
        urllib.request.urlopen(page, timeout=PATIENCE_SECONDS).close()
    except (OSError, http.client.HTTPException):
        return False
    return True


def wants_cpu_page(build: str, page: str) -> bool:
    """PyPI's torch for Linux brings several GB of CUDA. Elsewhere it has none."""
    if build != "auto":
        return build == "cpu"
    if platform.system() != "Linux" or has_nvidia_gpu() or has_own_index():
        return False
    if not answers(page):
        print(f"{page} can't be reached, so torch comes from PyPI, with several GB of CUDA.")
        return False
    print("There is no NVIDIA GPU here, so torch's CPU build is used. TORCH=cuda takes PyPI's.")
    return True


def requirements(build: str) -> str:
    listed = (FOLDER / "requirements.txt").read_text(encoding="utf-8")
    page = _CPU_PAGE.search(listed)
    return listed if page and wants_cpu_page(build, page[1]) else _CPU_PAGE.sub("", listed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only check Python and the platform")
    parser.add_argument("--dev", action="store_true", help="add what tests and checks need")
    parser.add_argument("--torch", choices=["auto", "cpu", "cuda"], default="auto")
    args = parser.parse_args()
    problem = unsupported()
    if problem:
        print(problem, file=sys.stderr)
        return 2
    if args.check:
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        chosen = Path(scratch) / "requirements.txt"
        chosen.write_text(requirements(args.torch), encoding="utf-8")
        more = ["-r", str(FOLDER / "requirements-dev.txt")] if args.dev else []
        sys.stdout.flush()
        return subprocess.call([*PIP, "install", "-r", str(chosen), *more])


if __name__ == "__main__":
    sys.exit(main())
