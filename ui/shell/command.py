"""Save a talk as one HTML file, which presents with no network and no Python."""

import argparse
import os
import secrets
import sys
from pathlib import Path

from tqdm import tqdm

from engine import InputError
from engine.figures import saved
from engine.figures.markup import counted
from engine.memory import readable_size

from ..server import talks
from ..view.shared import MODEL, TEXT
from . import offline
from .saving import file_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("talk", metavar="TALK", help=f"{', '.join(talks.SHIPPED)}, or a talk file")
    parser.add_argument("--out", metavar="FILE", help="by default, named after the talk's title")
    parser.add_argument("--model", help="for scenes that keep the visitor's, as the tour's do")
    parser.add_argument("--text", help="the prompt, for scenes that keep the visitor's")


def _read(name: str) -> talks.Talk:
    if name in talks.SHIPPED:
        return talks.shipped(name)
    try:
        with Path(name).expanduser().open("rb") as file:
            return talks.read(file.read(talks.MOST_BYTES + 1), name)
    except OSError as error:
        shipped = ", ".join(talks.SHIPPED)
        raise InputError(
            f"{name} can't be read: {error.strerror}. The shipped talks are {shipped}."
        ) from error


def _destination(args: argparse.Namespace, talk: talks.Talk) -> Path:
    """Checked first, so that a typo doesn't wait for the training."""
    path = Path(args.out or ".").expanduser()
    if path.is_dir():
        path /= f"{file_name(talk)}.html"
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path} can't be written: its folder is missing or read-only.")
    if path.resolve() == Path(args.talk).expanduser().resolve():
        raise InputError(f"{path} is the talk itself. Give --out another name.")
    return path


def run(args: argparse.Namespace) -> int:
    os.environ["GLASSFORMER_PUBLIC"] = "false"  # no visitor is being served
    talk = _read(args.talk)
    path, given = _destination(args, talk), {MODEL: args.model, TEXT: args.text}
    now = {setting.name: value for setting, value in given.items() if value is not None}
    for name in now:
        if not any(name in scene.keep for scene in talk.scenes):
            raise InputError(f"--{name} would change nothing: every scene has its own {name}.")
    with tqdm(total=len(talk.scenes), unit="scene", leave=False, disable=None) as bar:

        def show(share: float) -> None:
            bar.update(offline.scenes_done(talk, share) - bar.n)

        result = offline.save(talk, secrets.token_hex(16), now, show)
    saved.write(path, result.data.decode())
    print(f"Saved {path}: {counted(len(talk.scenes), 'scene')}, {readable_size(len(result.data))}.")
    if result.gaps:
        print(*result.gaps, sep="\n", file=sys.stderr)
    if any(offline.NOT_DOWNLOADED in gap for gap in result.gaps):
        print("`glassformer fetch` downloads a model.", file=sys.stderr)
    return 1 if result.gaps else 0
