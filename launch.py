"""The `glassformer` command: run the app, fetch models, train one, or save a talk."""

from __future__ import annotations  # an old Python must get as far as being told so

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)
USAGE = """\
See what a Transformer does to your own sentence.

usage:
  glassformer [FLAGS]          open the app; flags go to Streamlit, as in --server.port 8600
  glassformer fetch MODEL...   download models, so that they work with no network
  glassformer train FILE       train a model on your own text
  glassformer save TALK        save a talk as one HTML file, which presents offline

Each of these three says more with --help.
"""
SUBCOMMANDS = {"fetch": "engine.checkpoints", "train": "engine.training", "save": "ui.shell"}


@contextmanager
def ending_on_signals(end: Callable[[int], object]) -> Iterator[None]:
    """Ctrl-C and SIGTERM call `end` with the exit status that a shell would report."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    previous = [signal.signal(number, lambda number, _: end(128 + number)) for number in numbers]
    try:
        yield
    finally:
        for index, number in enumerate(numbers):
            signal.signal(number, previous[index])


def run_subcommand(name: str, arguments: Sequence[str]) -> int:
    # Nothing needs tidying yet, and an exception inside torch's import can come out as any error.
    with ending_on_signals(os._exit):
        from engine.errors import InputError

        command = importlib.import_module(f"{SUBCOMMANDS[name]}.command")
    parser = argparse.ArgumentParser(prog=f"glassformer {name}", description=command.__doc__)
    command.add_arguments(parser)
    try:
        with ending_on_signals(sys.exit):  # which lets a download remove its partial file
            return int(command.run(parser.parse_args(arguments)))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2


def dispatch(arguments: Sequence[str]) -> int:
    first = arguments[0] if arguments else "--"
    if first in SUBCOMMANDS:
        return run_subcommand(first, arguments[1:])
    if first in ("-h", "--help"):
        print(USAGE, end="")
        return 0
    if not first.startswith("-"):
        print(f"Unknown command {first!r}.\n\n{USAGE}", end="", file=sys.stderr)
        return 2
    from ui.host.serving import serve

    serve(FOLDER / "app.py", arguments)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    if sys.version_info[:2] < OLDEST_PYTHON:
        needed, found = ("{}.{}".format(*version) for version in (OLDEST_PYTHON, sys.version_info))
        print(f"Glassformer needs Python {needed} or later, and this is {found}.", file=sys.stderr)
        return 2
    # Pages import `engine` by that name. Importing `glassformer.engine` here would load it twice.
    if str(FOLDER) not in sys.path:
        sys.path.insert(0, str(FOLDER))
    try:
        return dispatch(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        advice = "Use `make run`, or `pip install -r requirements.txt` first."
        print(f"{error.name} is not installed for {sys.executable}. {advice}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
