"""Fixtures that every test folder shares."""

import os
from functools import cache

import pytest


def _skip_or_fail(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def skip_or_fail():
    """For when something a test needs is missing. CI must have everything, so there it fails."""
    return _skip_or_fail


@pytest.fixture(scope="session")
def load_model():
    """`load_model(name)`, loaded once for the whole run."""
    import engine
    from engine.errors import DownloadError

    @cache
    def attempt(name):
        try:
            return engine.load(name)
        except DownloadError as error:
            return str(error)

    def load(name):
        outcome = attempt(name)
        return _skip_or_fail(outcome) if isinstance(outcome, str) else outcome

    return load


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
