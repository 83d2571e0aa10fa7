from dataclasses import replace

import pytest

from engine.training import corpora, world
from engine.training.loop import Trainer
from engine.training.recipes import FAST


@pytest.fixture(scope="session")
def text():
    return "\n".join(world.sentences(500))


@pytest.fixture(scope="session")
def data(text):
    return corpora.from_text(text, "char", 16)


@pytest.fixture(scope="session")
def datasets(text, data):
    """One for each objective."""
    return {
        "next": data,
        "masked": corpora.from_text(text, "word", 16, "masked"),
        "translate": corpora.from_translation(count=300),
    }


@pytest.fixture(scope="session")
def small():
    """`small(recipe, **changes)` is that recipe, shrunk to take a moment."""

    def shrunk(recipe=FAST, **changes):
        sizes = {"d_model": 32, "n_layers": 1, "n_heads": 2, "batch_tokens": 256, "steps": 10}
        return replace(recipe, **sizes | changes)

    return shrunk


@pytest.fixture(scope="session")
def trained():
    def finished(*arguments, **options):
        trainer = Trainer(*arguments, **options)
        for _ in trainer.run():
            pass
        return trainer

    return finished
