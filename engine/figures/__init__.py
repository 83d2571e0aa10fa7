"""Numbers in, a picture as data out: for the app, notebooks and saved files alike."""

from importlib.util import find_spec
from pathlib import Path

WEB = Path(__file__).parent / "web"  # what a browser needs to show them


def plotly_js() -> Path:
    """In the installed package, which is slow to import and is needed for nothing else."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    return Path(plotly.origin).parent / "package_data" / "plotly.min.js"
