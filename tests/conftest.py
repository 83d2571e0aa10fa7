"""Fixtures that every test folder shares."""

import gc
import os
import tempfile
from functools import cache

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="skip slow tests, and any that needs a download"
    )


def pytest_configure(config):
    if config.getoption("quick"):  # as if nothing had been downloaded, and nothing could be
        empty = tempfile.TemporaryDirectory()
        config.add_cleanup(empty.cleanup)
        os.environ.update(HF_HUB_CACHE=empty.name, HF_HUB_OFFLINE="1")
    if hasattr(config, "workerinput"):  # the workers already fill the cores
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Python would otherwise search the million objects of torch and transformers over and over."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def _skip_or_fail(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def skip_or_fail():
    """For when something a test needs is missing. CI must have everything, so there it fails."""
    return _skip_or_fail


@pytest.fixture(scope="session")
def load_model(pytestconfig):
    """`load_model(name)`, loaded once for the whole run."""
    import engine
    from engine.checkpoints.catalogue import DOWNLOADED
    from engine.errors import DownloadError

    @cache
    def attempt(name):
        try:
            return engine.load(name)
        except DownloadError as error:
            return str(error)

    def load(name):
        if name in DOWNLOADED and pytestconfig.getoption("quick"):
            pytest.skip("needs a download")
        outcome = attempt(name)
        return _skip_or_fail(outcome) if isinstance(outcome, str) else outcome

    return load


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and item.config.getoption("quick"):
        pytest.skip("slow")
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
