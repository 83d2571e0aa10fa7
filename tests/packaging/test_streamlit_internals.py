"""What Streamlit may change without notice is known in few files, and its version is pinned."""

import re
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]
INTERNALS = re.compile(
    r"data-testid|st-key-|\.st[A-Z]|data-stale|data-test-|dataset\.test[A-Z]|stComm|_stcore"
    r"|\bst\.(runtime|components|_)|from streamlit import|streamlit\.(?!delta_generator|js|css)\w"
)
MAY_KNOW = [
    "access.py",
    "bridge.py",
    "delivery.py",
    "once.py",
    "recorder.py",
    "serving.py",
    "web/streamlit.css",
    "web/streamlit.js",
]


def test_only_the_host_knows_streamlits_internals():
    folders = (ROOT / top for top in ("engine", "pages", "ui"))
    files = [*ROOT.glob("*.py"), *(path for folder in folders for path in folder.rglob("*"))]
    sources = (path for path in files if path.suffix in (".py", ".js", ".css", ".html"))
    knowing = {path for path in sources if INTERNALS.search(path.read_text("utf-8"))}
    assert knowing == {ROOT / "ui" / "host" / name for name in MAY_KNOW}


def test_the_version_under_test_is_the_only_minor_version_allowed():
    major, minor = map(int, version("streamlit").split(".")[:2])
    pin = f"streamlit>={major}.{minor},<{major}.{minor + 1}"
    assert pin in (ROOT / "requirements.txt").read_text().splitlines()
