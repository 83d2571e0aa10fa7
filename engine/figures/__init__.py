"""Numbers in, a picture as data out: for the app, notebooks and saved files alike."""

from pathlib import Path

WEB = Path(__file__).parent / "web"  # what a browser needs to show them
