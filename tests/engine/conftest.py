import json
import shutil
from functools import cache

import pytest

import engine
from engine.checkpoints import catalogue, download
from tests.engine.small_models import save_published


@pytest.fixture(scope="session")
def folder_of(load_model):
    """Where a catalogue model's files are, downloaded if need be."""

    def find(name):
        load_model(name)
        return download.cached_folder(catalogue.DOWNLOADED[name])

    return find


@pytest.fixture(scope="session")
def reference_tokenizer(folder_of):
    """What `transformers` makes of a catalogue model's tokenizer files."""
    import huggingface_hub
    import transformers

    @cache
    def load(name):
        source, folder = catalogue.DOWNLOADED[name], folder_of(name)
        for file in ("tokenizer.json", "tokenizer_config.json") if name != "sentiment" else ():
            huggingface_hub.hf_hub_download(source.repo, file, revision=source.commit)
        return transformers.AutoTokenizer.from_pretrained(folder)

    return load


@pytest.fixture(scope="session")
def _originals(tmp_path_factory):
    @cache
    def save(family):
        folder = tmp_path_factory.mktemp(family)
        save_published(folder, family)
        return folder

    return save


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """A small random model of a family, as we load it and as `transformers` has it."""

    @cache
    def both(family):
        folder = tmp_path_factory.mktemp(family)
        grouped = {"num_key_value_heads": 2} if family == "llama" else {}
        reference = save_published(folder, family, num_hidden_layers=3, **grouped)
        return engine.load(folder), reference

    return both


@pytest.fixture
def published(_originals, tmp_path):
    """A small model folder for this test to spoil. Keywords overwrite its config.json."""

    def copy(family="gpt2", **settings):
        folder = shutil.copytree(_originals(family), tmp_path / family)
        config = folder / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | settings))
        return folder

    return copy
