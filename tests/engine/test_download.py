"""Downloads and `glassformer fetch`, against a hub on loopback."""

import errno
import os
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import tiktoken
import torch
from huggingface_hub import constants

import engine
import launch
from engine import InputError, memory
from engine.checkpoints import download
from engine.errors import DamagedFileError, DownloadError
from engine.tokenizers import BytePairTokenizer, openai_encodings
from tests.engine.small_models import save_published
from tests.mock_hub import mock_hub

NAME, WEIGHTS = "someone/small", "model.safetensors"


def point_at(url, monkeypatch):
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(published, tmp_path, monkeypatch):
    """The hub's client, with an empty cache and only the mock to talk to."""
    with mock_hub() as server:
        server.folders[NAME] = published()
        point_at(server.url, monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 16_384)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # its pause between attempts
        yield server


def cached():
    return download.cached_folder(download.source_of(NAME))


def assert_loads_the_served_model(hub):
    ours, served = (engine.load(name).trace("hi").logits for name in (NAME, hub.folders[NAME]))
    assert torch.equal(ours, served)


@pytest.mark.parametrize("shard", ["1GB", "20KB"])
def test_a_hub_id_is_downloaded_once_and_then_needs_no_network(shard, hub, tmp_path):
    save_published(tmp_path / "other", "llama", shard=shard)
    hub.folders[NAME] = tmp_path / "other"
    assert_loads_the_served_model(hub)
    hub.requests.clear()
    assert_loads_the_served_model(hub)
    assert launch.main(["fetch", NAME]) == 0
    assert hub.requests == []


@pytest.fixture(scope="module")
def distilgpt2(load_model):
    return load_model("distilgpt2")


def test_a_catalogue_model_arrives_at_its_pinned_commit(distilgpt2, hub, monkeypatch):
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 2**22)
    source = download.source_of("distilbert/distilgpt2")
    folder = download.fetch(source)
    assert folder.name == source.commit
    assert hub.downloaded == list(source.files)
    assert torch.equal(engine.load("distilgpt2").trace("hi").logits, distilgpt2.trace("hi").logits)
    (folder / WEIGHTS).resolve().unlink()  # too large to leave among the temporary files


def test_progress_counts_up_to_the_size_of_the_weights(hub):
    reports = []
    download.fetch(download.source_of(NAME), lambda *report: reports.append(report))
    size = (hub.folders[NAME] / WEIGHTS).stat().st_size
    done = [done for done, total in reports if total == size]
    assert len(set(done)) > 3
    assert done == sorted(done)
    assert done[-1] == size


def test_progress_never_goes_back_when_the_hub_serves_through_xet():
    from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

    reports = []
    bar = download._reporting(lambda done, total: reports.append(done))
    with XetDownloadProgressReporter(
        reconstruction_desc="", total=100, log_level=0, tqdm_class=bar
    ) as reporter:
        for received, written in ((30, 0), (60, 20), (90, 100)):
            reporter.update_progress(
                SimpleNamespace(
                    total_bytes=100,
                    total_bytes_completed=written,
                    total_transfer_bytes_completed=received,
                    total_bytes_completion_rate=1,
                    total_transfer_bytes_completion_rate=1,
                )
            )
    assert reports == sorted(reports)
    assert set(reports) == {30, 60, 100}


def test_nothing_is_listening(hub, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        point_at(f"http://127.0.0.1:{reserved.getsockname()[1]}", monkeypatch)
        with pytest.raises(
            DownloadError, match=r"GPT-2 could not be downloaded.*Check the network"
        ):
            engine.load("gpt2")
    assert engine.load("tiny").trace("the cat").tokens[-1] == "cat"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("down", "Check the network"),
        ("silent", "Check the network"),
        (503, "HTTP 503. Try again"),
        (429, "HTTP 429. Try again"),
        (401, "no such public model"),
        (404, "no such public model"),
    ],
)
def test_a_faulty_hub_is_asked_only_once_and_a_retry_works(fault, message, hub, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(DownloadError, match=message):
        hub.fault = fault
        patch.setattr(download, "PATIENCE_SECONDS", 0.2 if fault == "silent" else 30)
        engine.load(NAME)
    assert len(hub.requests) <= 1
    hub.fault = None
    assert_loads_the_served_model(hub)


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="HF_HUB_OFFLINE"):
        engine.load(NAME)


def test_a_download_cut_off_halfway(hub):
    hub.fault = "cut"
    with pytest.raises(DownloadError, match="Check the network"):
        engine.load(NAME)
    assert WEIGHTS in hub.downloaded
    assert cached() is None
    hub.fault = None
    assert_loads_the_served_model(hub)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", WEIGHTS])
def test_fetch_replaces_a_damaged_file_and_no_other(file, hub, capsys):
    path = download.fetch(download.source_of(NAME)) / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(DamagedFileError, match=f"`glassformer fetch {NAME}` replaces it"):
        engine.load(NAME)
    hub.requests.clear()
    assert launch.main(["fetch", NAME]) == 0
    assert f"{NAME} is ready" in capsys.readouterr().out
    assert hub.downloaded == [file]
    assert_loads_the_served_model(hub)


def test_fetch_finds_damage_that_would_still_load(hub):
    path = download.fetch(download.source_of(NAME)) / WEIGHTS
    path.write_bytes(path.read_bytes()[:-4000] + bytes(4000))
    assert launch.main(["fetch", NAME]) == 0
    assert path.read_bytes() == (hub.folders[NAME] / WEIGHTS).read_bytes()


def test_a_full_disk(hub, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("huggingface_hub.file_download.http_get", full)
    with pytest.raises(DownloadError, match=r"the disk that holds .*cache is full"):
        engine.load(NAME)


def test_an_unwritable_cache(hub):
    Path(constants.HF_HUB_CACHE).write_text("Permissions don't stop root, but this file does.")
    with pytest.raises(DownloadError, match=r"can't be written to. Set HF_HOME"):
        engine.load(NAME)


def test_a_model_that_cannot_run_is_refused_before_its_weights_come(hub, published, monkeypatch):
    hub.folders["someone/scaled"] = published("llama", rope_scaling={"rope_type": "yarn"})
    with pytest.raises(InputError, match="yarn"):
        engine.load("someone/scaled")
    monkeypatch.setattr(memory, "total_memory", lambda: 1000)
    with pytest.raises(InputError, match=f"{NAME} needs about"):
        engine.load(NAME)
    assert WEIGHTS not in hub.downloaded


def test_a_mirror_that_lacks_the_optional_files(hub):
    hub.is_mirror = True
    assert_loads_the_served_model(hub)


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_model_with_no_safetensors(is_mirror, hub):
    hub.is_mirror = is_mirror
    (hub.folders[NAME] / WEIGHTS).rename(hub.folders[NAME] / "pytorch_model.bin")
    with pytest.raises(DownloadError, match=r"no model.safetensors.*never pickles"):
        engine.load(NAME)


def test_fetch_checks_every_name_first(hub, capsys):
    assert launch.main(["fetch", NAME, "gtp2"]) == 2
    assert "no model, file or folder called 'gtp2'" in capsys.readouterr().err
    assert launch.main(["fetch", "tiny"]) == 0
    assert hub.requests == []


@pytest.fixture
def encoding_loader(monkeypatch, tmp_path):
    """Puts a function in place of tiktoken's downloader."""
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    return lambda loader: monkeypatch.setattr(tiktoken, "get_encoding", loader)


def test_an_openai_encoding_is_kept_in_a_lasting_folder(encoding_loader, tmp_path, capsys):
    asked = []

    def loader(name):
        asked.append((name, Path(os.environ["TIKTOKEN_CACHE_DIR"])))
        return BytePairTokenizer.from_merged([b"ab"]).encoding

    encoding_loader(loader)
    assert launch.main(["fetch", "o200k_base"]) == 0
    assert asked == [("o200k_base", tmp_path / "glassformer" / "tiktoken")]
    assert capsys.readouterr().out == "o200k_base is ready: 257 tokens.\n"


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ConnectionError(), "Check the network"),
        (PermissionError(errno.EACCES, "Permission denied", "file"), "can't be written to"),
        (None, "Check the network"),  # it hangs
    ],
)
def test_an_openai_encoding_that_cannot_be_had(error, message, encoding_loader, monkeypatch):
    released = threading.Event()

    def loader(name):
        if error is None:
            released.wait()
        raise error or ConnectionError()

    encoding_loader(loader)
    monkeypatch.setattr(openai_encodings, "PATIENCE_SECONDS", 30 if error else 0.05)
    with pytest.raises(DownloadError, match=message):
        openai_encodings.load_encoding("cl100k_base")
    released.set()
