"""Tests run with the developers' packages too, which would hide a missing requirement."""

import ast
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
OURS = {"engine", "ui", "pages"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.split(".")[0]


def test_everything_that_the_app_imports_is_required():
    sources = [*ROOT.glob("*.py"), *(path for top in OURS for path in (ROOT / top).rglob("*.py"))]
    modules = {module for path in sources for module in imported_by(path)}
    providers = packages_distributions()
    needed = {providers.get(m, [m])[0] for m in modules - OURS - sys.stdlib_module_names}
    files = (ROOT / "requirements.txt", ROOT / "requirements-openai.txt")
    lines = [line for file in files for line in file.read_text().splitlines()]
    listed = {Requirement(line).name for line in lines if line[:1].isalpha()}
    assert set(map(canonicalize_name, needed)) <= set(map(canonicalize_name, listed))
