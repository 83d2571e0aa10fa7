"""Train a Transformer on a text file, holding out its last tenth, and save it."""

import argparse
import contextlib
import json
import math
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from tqdm import tqdm

from ..checkpoints import native
from ..errors import InputError
from ..language_model import Model
from . import corpora
from .datasets import Dataset
from .devices import choose_device
from .loop import Trainer, TrainingStoppedError
from .recipes import RECIPES, Recipe, customised, suited
from .text_files import read_file

SECONDS_BETWEEN_SNAPSHOTS = 2.0
FIXED_BY_CHECKPOINT = ("tokens", "context", "width", "layers", "heads", "experts", "experts_used")
DIVERGED, SIGNALLED = 1, 128  # exit codes; the second has the signal's number added


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a plain text file")
    add("--out", type=Path, required=True, metavar="MODEL.safetensors", help="where to save it")
    add("--encoding", metavar="NAME", help="of the file, such as cp1251 (default: detected)")
    add("--recipe", choices=RECIPES, default="fast", help="default: fast")
    add("--tokens", choices=get_args(corpora.Tokens), help="default: char")
    add("--context", type=int, metavar="N", help="tokens read at once (default: 64)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--steps", type=int, metavar="N", help="default: to suit the recipe and text"
    )
    length.add_argument("--seconds", type=float, metavar="S", help="train for this long")
    add("--device", default="auto", metavar="D", help="auto (default), cpu, cuda, cuda:N or mps")
    add("--seed", type=int, default=0, metavar="K", help="default: 0")
    add("--resume", type=Path, metavar="CHECKPOINT", help="go on training this model")
    add = parser.add_argument_group("changes to the recipe").add_argument
    add("--width", type=int, metavar="N", help="numbers per token")
    add("--layers", type=int, metavar="N", help="blocks")
    add("--heads", type=int, metavar="N", help="attention heads in each block")
    add("--experts", type=int, metavar="N", help="a mixture, with this many in each block")
    add("--experts-used", type=int, metavar="K", help="by each token (default: 2)")
    add("--batch-tokens", type=int, metavar="N", help="tokens read in each step")
    add("--learning-rate", type=float, metavar="R", help="at its peak")


def run(args: argparse.Namespace) -> int:
    if args.seconds is not None and not 0 < args.seconds < math.inf:
        raise InputError(f"--seconds must be a positive number, not {args.seconds:g}.")
    recipe, device = _recipe(args), choose_device(args.device)
    read = read_file(args.file, args.encoding)
    _require_writable(args.out, args.file)
    start = _checkpoint(args) if args.resume else None
    print(f"Read {args.file} as {read.encoding}.", file=sys.stderr)
    data = _data(read.text, args, start)
    recipe = recipe if args.steps else suited(recipe, data)
    trainer = Trainer(data, recipe, args.seed, device, start)
    with _interruption() as signals:
        model, code = _train(trainer, args.seconds, signals)
        native.save(model, args.out)
    print(f"Saved {args.out} after {model.steps:,} steps.", file=sys.stderr)
    if code == DIVERGED:
        loss = Trainer(data, recipe, start=model).score(whole=True).loss
    else:
        loss = trainer.score(whole=True).loss
    report = {
        "steps": model.steps - trainer.earlier_steps,
        "train_seconds": round(trainer.seconds, 3),
        "val_loss": round(loss, 4),
    }
    print(json.dumps(report))
    return code


def _recipe(args: argparse.Namespace) -> Recipe:
    if args.experts_used is not None and not args.experts and not args.resume:
        raise InputError("--experts-used needs --experts, as in --experts 8 --experts-used 2.")
    changes = {
        "steps": args.steps,
        "d_model": args.width,
        "n_layers": args.layers,
        "n_heads": args.heads,
        "n_experts": args.experts,
        "experts_used": args.experts_used,
        "batch_tokens": args.batch_tokens,
        "learning_rate": args.learning_rate,
    }
    given = {name: value for name, value in changes.items() if value is not None}
    return customised(RECIPES[args.recipe], **given)


def _require_writable(out: Path, text_file: Path) -> None:
    try:
        if out.is_dir():
            raise InputError(f"{out} is a folder. Name a file, as in {out / 'model.safetensors'}.")
        if out.exists() and out.samefile(text_file):
            raise InputError(f"Saving to {out} would overwrite the text. Choose another name.")
        if out.exists() and not out.is_file():
            raise InputError(f"{out} is not an ordinary file. Choose another name.")
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"{out} can't be written: {error.strerror}.") from error


def _checkpoint(args: argparse.Namespace) -> Model:
    for option in FIXED_BY_CHECKPOINT:
        if getattr(args, option) is not None:
            flag = f"--{option.replace('_', '-')}"
            raise InputError(f"{flag} can't be used with --resume: the checkpoint fixes it.")
    model = native.read(args.resume)
    if model.objective == "translate":
        raise InputError(f"{args.resume} is a translator, which can't learn from running text.")
    return model


def _data(text: str, args: argparse.Namespace, start: Model | None) -> Dataset:
    if start is None:
        context = 64 if args.context is None else args.context
        return corpora.from_text(text, args.tokens or "char", context)
    data = corpora.from_text(text, start.tokenizer, start.config.context, start.objective)
    if unknown := int((data.train_ids == start.tokenizer.roles.get("unk", -1)).sum()):
        print(f"{unknown:,} tokens are new to this model and are read as UNK.", file=sys.stderr)
    return data


@contextlib.contextmanager
def _interruption() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM are only noted, so that neither an update nor the save is cut in half."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _train(trainer: Trainer, seconds: float | None, signals: list[int]) -> tuple[Model, int]:
    """The model to save, and the exit code."""
    good, checked_at = trainer.snapshot(), 0.0
    worst_good_loss = max(trainer.score().loss, 2 * trainer.data.uniform_loss)
    title = f"{good.n_parameters:,} parameters on {trainer.device}"
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    try:
        with tqdm(desc=title, total=1.0, bar_format=layout) as bar:
            for progress in trainer.run(seconds):
                bar.set_postfix_str(f"step {progress.step}, loss {progress.loss:.3f}", False)
                bar.update(progress.done - bar.n)
                if signals:
                    break
                if progress.seconds - checked_at >= SECONDS_BETWEEN_SNAPSHOTS:
                    checked_at = progress.seconds
                    if trainer.score().loss <= worst_good_loss:
                        good = trainer.snapshot()
        trainer.require_sound(trainer.score().loss)  # no step has tried the last update
        return trainer.snapshot(), SIGNALLED + signals[0] if signals else 0
    except TrainingStoppedError as error:
        print(f"{error} Keeping the last good snapshot.", file=sys.stderr)
        return good, DIVERGED
