"""The `glassformer` command: run the app, fetch models, or train one."""

import argparse
import importlib
import os
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
USAGE = """\
See what a Transformer does to your own sentence.

usage:
  glassformer [FLAGS]          open the app; flags go to Streamlit, as in --server.port 8600
  glassformer fetch MODEL...   download models, so that they work with no network
  glassformer train FILE       train a model on your own text

`glassformer fetch --help` and `glassformer train --help` say more.
"""
# Set here because a hosting service reads config.toml too. Flags and the environment win.
SERVER_DEFAULTS = {
    "STREAMLIT_SERVER_ADDRESS": "127.0.0.1",
    "STREAMLIT_SERVER_SHOW_EMAIL_PROMPT": "false",
    "STREAMLIT_SERVER_FILE_WATCHER_TYPE": "none",
    "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
}


def import_engine_once_serving() -> None:
    """torch takes seconds to import, which can pass while the browser opens."""
    from streamlit import runtime

    while not runtime.exists() or runtime.get_instance().state == runtime.RuntimeState.INITIAL:
        time.sleep(0.02)
    importlib.import_module("engine")


def serve(flags: Sequence[str]) -> int:
    for name, value in SERVER_DEFAULTS.items():
        os.environ.setdefault(name, value)
    from streamlit.web import cli

    from ui.host import access

    access.answer_only_to_loopback_names()
    threading.Thread(target=import_engine_once_serving, daemon=True).start()
    cli.main(["run", str(FOLDER / "app.py"), *flags], prog_name="streamlit")
    return 0


def run_subcommand(name: str, arguments: Sequence[str]) -> int:
    from engine.errors import InputError

    package = {"fetch": "checkpoints", "train": "training"}[name]
    command = importlib.import_module(f"engine.{package}.command")
    parser = argparse.ArgumentParser(prog=f"glassformer {name}", description=command.__doc__)
    command.add_arguments(parser)
    try:
        return int(command.run(parser.parse_args(arguments)))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    # Pages import `engine` by that name. Importing `glassformer.engine` here would load it twice.
    if str(FOLDER) not in sys.path:
        sys.path.insert(0, str(FOLDER))
    match arguments:
        case ["fetch" | "train" as name, *rest]:
            return run_subcommand(name, rest)
        case ["-h" | "--help", *_]:
            print(USAGE, end="")
            return 0
        case [word, *_] if not word.startswith("-"):
            print(f"Unknown command {word!r}.\n\n{USAGE}", end="", file=sys.stderr)
            return 2
        case _:
            return serve(arguments)


if __name__ == "__main__":
    sys.exit(main())
