"""Which models an ordinary run downloads. `EXHAUSTIVE=1` adds the rest, some 4 GB."""

import os

import pytest

SELDOM = ("smollm2-base", "granite-moe")  # a twin of another, and a very large one
EVERY_MODEL = pytest.mark.skipif(not os.environ.get("EXHAUSTIVE"), reason="set EXHAUSTIVE=1")


def only_when_exhaustive(*values):
    return pytest.param(*values, marks=EVERY_MODEL)


def each_of(names):
    return [only_when_exhaustive(name) if name in SELDOM else name for name in names]
