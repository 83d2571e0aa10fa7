"""What only `EXHAUSTIVE=1` runs: large downloads, and slow twins of cases that always run."""

import os

import pytest

EXHAUSTIVE = bool(os.environ.get("EXHAUSTIVE"))
SELDOM = ("smollm2-base", "granite-moe")  # a twin of another model, and a very large one
exhaustive = pytest.mark.skipif(not EXHAUSTIVE, reason="set EXHAUSTIVE=1")


def only_when_exhaustive(*values):
    return pytest.param(*values, marks=exhaustive)


def each_of(names):
    return [only_when_exhaustive(name) if name in SELDOM else name for name in names]
