"""Rebuild the bundled models: `python -m engine.training.bundled [NAME ...]`."""

import sys
from collections.abc import Callable
from dataclasses import replace

import torch
from tqdm import tqdm

from ..checkpoints import save
from ..checkpoints.catalogue import BUNDLED_FOLDER
from . import corpora
from .datasets import Dataset
from .loop import Trainer
from .recipes import Recipe

SEED = 0
# The number of threads decides the order of sums, and so the last bits of the weights.
THREADS = {"tiny": 2, "tiny-encoder": 2, "tiny-translator": 2, "tiny-experts": 1}
# The 2017 block, trained with the faster optimiser.
# Every setting is stated, so that tuning the other recipes never changes these models.
PAPER_BLOCK = Recipe(
    d_model=64,
    n_layers=4,
    n_heads=4,
    positions="sinusoidal",
    norm_position="post",
    activation="relu",
    tied_output=True,
    bias=True,
    zero_outputs=True,
    batch_tokens=2048,
    optimiser="muon",
    learning_rate=0.008,
    adam_share=1.0,
    warm_up=50,
    decay="linear",
    betas=(0.9, 0.98),
    eps=1e-8,
    weight_decay=0.1,
    dropout=0.0,
    label_smoothing=0.0,
)
BUILDS: dict[str, tuple[Callable[[], Dataset], Recipe]] = {
    "tiny": (lambda: corpora.from_world(count=300_000), replace(PAPER_BLOCK, steps=4000)),
    "tiny-encoder": (
        lambda: corpora.from_world(objective="masked", count=300_000),
        replace(PAPER_BLOCK, steps=6000),
    ),
    "tiny-translator": (
        lambda: corpora.from_translation(count=60_000),
        replace(PAPER_BLOCK, n_layers=2, steps=1500),
    ),
    "tiny-experts": (
        lambda: corpora.from_world(count=300_000),
        replace(
            PAPER_BLOCK,
            n_experts=8,
            experts_used=2,
            balancing=0.02,
            steps=2400,
            batch_tokens=1024,
            learning_rate=0.012,
        ),
    ),
}


def build(name: str) -> None:
    make_data, recipe = BUILDS[name]
    torch.set_num_threads(THREADS[name])
    trainer = Trainer(make_data(), recipe, SEED)
    for _ in tqdm(trainer.run(), name, total=recipe.steps, disable=None):
        pass
    save(trainer.snapshot(), BUNDLED_FOLDER / f"{name}.safetensors")
    print(name, trainer.score(whole=True))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or BUILDS:
        build(chosen)
