"""Whether each "trained without" pair shows its effect, on several seeds.

python -m benchmarks.ablations [NAME ...] [--seeds 3]
"""

import argparse
import statistics
from collections.abc import Sequence

from engine.training.ablations import ABLATIONS
from engine.training.datasets import Dataset
from engine.training.loop import Trainer, TrainingStoppedError
from engine.training.recipes import Recipe

PREFIXES = 200


def next_token_accuracy(trainer: Trainer) -> float:
    """How often it predicts a held-out token from the earlier ones alone, as writing demands."""
    model, rows = trainer.snapshot(), trainer.data.held_out[:PREFIXES]
    middle = rows.inputs.size(1) // 2
    return statistics.mean(
        int(model.trace(inputs[: middle + 1].tolist()).next_logits.argmax()) == int(targets[middle])
        for inputs, targets in zip(rows.inputs, rows.targets, strict=True)
    )


def outcome(data: Dataset, recipe: Recipe, seed: int) -> tuple[str, float]:
    trainer = Trainer(data, recipe, seed)
    try:
        for _ in trainer.run():
            pass
    except TrainingStoppedError:
        return f"exploded at step {trainer.steps}", trainer.seconds
    score = trainer.score(whole=True)
    if score.accuracy is None:
        return f"{score.loss:.3f}, {next_token_accuracy(trainer):4.0%} of tokens", trainer.seconds
    return f"{score.loss:.3f}, {score.accuracy:4.0%} of answers", trainer.seconds


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ABLATIONS))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args(argv)
    if unknown := set(args.names) - set(ABLATIONS):
        parser.error(f"there is no pair named {', '.join(sorted(unknown))}")
    print("Held-out loss, and the share that is right")
    print(f"{'without':12} seed  {'intact':24}{'broken':24}seconds for both")
    for name in args.names or ABLATIONS:
        pair = ABLATIONS[name]
        data = pair.data()
        for seed in range(args.seeds):
            intact, first = outcome(data, pair.intact, seed)
            broken, second = outcome(data, pair.broken, seed)
            print(f"{name:12} {seed:4}  {intact:24}{broken:24}{first + second:.1f}", flush=True)


if __name__ == "__main__":
    main()
