"""Download models and check that they load, so that they work with no network."""

import argparse
import os
import sys

from tqdm import tqdm

from ..errors import DamagedFileError, DownloadError
from ..tokenizers.openai_encodings import ENCODINGS, load_encoding
from . import cache, download
from .catalogue import BUNDLED, DOWNLOADED, NAMES, HubModel
from .loading import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join((*NAMES, *ENCODINGS))
    parser.add_argument("models", nargs="+", metavar="MODEL", help=f"{names}, or a hub id")


def run(args: argparse.Namespace) -> int:
    # Every name is checked first, so that a typo doesn't wait for a long download.
    sources = {name: _source(name) for name in args.models}
    for name, source in sources.items():
        if name in ENCODINGS:
            print(f"{name} is ready: {load_encoding(name).vocab_size:,} tokens.")
            continue
        if source:
            _download(name, source)
        try:
            model = load(name)
        except DamagedFileError:
            if source is None:
                raise
            _download(name, source, again=True)
            model = load(name)
        print(f"{name} is ready: {model.n_parameters:,} parameters.")
    return 0


def _source(name: str) -> HubModel | None:
    on_disk = name not in DOWNLOADED and os.path.exists(os.path.expanduser(name))
    return None if name in (*BUNDLED, *ENCODINGS) or on_disk else download.source_of(name)


def _download(name: str, source: HubModel, again: bool = False) -> None:
    folder = download.cached_folder(source)
    cache.remove_partial_files(source.repo)
    try:
        # A changed byte among the weights would still load, and give wrong numbers.
        if folder and not again and download.is_sound(source, folder):
            return
    except DownloadError:
        cause = "this cache keeps no checksums, and the hub gave none"
        print(f"{name} was not checked for damage: {cause}.", file=sys.stderr)
        return
    with tqdm(desc=name, unit="B", unit_scale=True, leave=False, disable=None) as bar:

        def show(done: int, total: int) -> None:
            if total != bar.total:
                bar.reset(total)
            bar.update(done - bar.n)

        download.fetch(source, show, again=True)
