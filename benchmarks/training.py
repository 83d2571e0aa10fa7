"""How much sooner "fast" reaches nanoGPT's held-out loss than nanoGPT's own recipe does.

    python -m benchmarks.training tinyshakespeare.txt [--gpu]

Both sides are timed over their training steps alone, and scored on the whole held-out tenth.
"""

import argparse
import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from engine import InputError
from engine.training import corpora
from engine.training.datasets import RunningText
from engine.training.devices import choose_device
from engine.training.loop import Trainer
from engine.training.recipes import FAST, Recipe
from engine.training.text_files import read_file

from . import plain_gpt
from .plain_gpt import Settings


@dataclass(frozen=True)
class Race:
    baseline: Settings
    recipe: Recipe
    budgets: Sequence[int]  # steps; the rate decays over a run, so each budget is a fresh run
    loss: float
    speed_up: float


ON_CPU = Race(
    Settings(layers=4, heads=4, width=128, context=64, rows=12, steps=2000, dropout=0.0),
    FAST,
    range(240, 1001, 20),
    loss=1.88,
    speed_up=15,
)
ON_GPU = Race(
    Settings(layers=6, heads=6, width=384, context=256, rows=64, steps=5000, dropout=0.2),
    replace(
        FAST,
        d_model=384,
        n_layers=6,
        n_heads=6,
        batch_tokens=64 * 256,
        learning_rate=0.035,
        weight_decay=0.6,
    ),
    range(240, 1001, 40),
    loss=1.47,
    speed_up=3,
)


def race_ours(race: Race, data: RunningText, seed: int, device: torch.device) -> float:
    """The seconds of the shortest run that reaches the loss."""
    for steps in race.budgets:
        trainer = Trainer(data, replace(race.recipe, steps=steps), seed, device)
        began = time.perf_counter()
        for _ in trainer.run():
            pass
        seconds, loss = time.perf_counter() - began, trainer.score(whole=True).loss
        if loss <= race.loss:
            print(f"fast     seed {seed}: {loss:.3f} after {steps:5} steps, {seconds:6.2f} s")
            return seconds
    print(f"fast     seed {seed}: only {loss:.3f} after {steps} steps")
    return math.inf


def race_baseline(race: Race, data: RunningText, seed: int, device: torch.device) -> float:
    """The seconds until it first reaches the loss, or of its whole run if it never does."""
    for steps, seconds, loss in plain_gpt.train(race.baseline, data, seed, device):
        if loss <= race.loss or steps == race.baseline.steps:
            print(f"baseline seed {seed}: {loss:.3f} after {steps:5} steps, {seconds:6.2f} s")
            break
    return seconds


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="Tiny Shakespeare, as one text file")
    parser.add_argument("--gpu", action="store_true", help="race nanoGPT's GPU recipe on CUDA")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--baseline-seeds", type=int, default=3, help="each takes a minute or more")
    args = parser.parse_args(argv)
    race = ON_GPU if args.gpu else ON_CPU
    try:
        device = choose_device("cuda" if args.gpu else "cpu")
        data = corpora.from_text(read_file(args.path).text, "char", race.baseline.context)
    except InputError as error:
        parser.error(str(error))
    print(f"Time to a held-out loss of {race.loss} on {device}, {torch.get_num_threads()} threads")
    ours = statistics.median(race_ours(race, data, seed, device) for seed in range(args.seeds))
    baseline = statistics.median(
        race_baseline(race, data, seed, device) for seed in range(args.baseline_seeds)
    )
    print(
        f"median: fast {ours:.2f} s, baseline {baseline:.2f} s: "
        f"{baseline / ours:.1f}x sooner (target {race.speed_up}x)"
    )


if __name__ == "__main__":
    main()
