"""Downloads and `glassformer fetch`, against a hub on loopback."""

import errno
import os
import socket
import threading
from pathlib import Path

import pytest
import tiktoken
import torch
from huggingface_hub import constants
from huggingface_hub.utils import WeakFileLock
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

import engine
import launch
from engine import InputError, memory
from engine.checkpoints import download
from engine.errors import DamagedFileError, DownloadError
from engine.tokenizers import BytePairTokenizer, openai_encodings
from tests import mock_hub as mock_hub_module
from tests.engine.small_models import save_published
from tests.mock_hub import XET_HASH, mock_hub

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
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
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


def partial_files():
    return list(Path(constants.HF_HUB_CACHE).rglob("*.incomplete"))


class CancelledError(InputError):
    pass


@pytest.mark.parametrize("offers_xet", [False, True])
def test_progress_can_cancel_a_download(offers_xet, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr(mock_hub_module, "BLOCK", 16_384)
    size, cancelled = 10_000_000, CancelledError("Cancelled.")
    (hub.folders[NAME] / WEIGHTS).write_bytes(bytes(size))
    hub.offers_xet, hub.bytes_per_second = offers_xet, 2_000_000

    def cancel(done, total):
        if total == size:
            assert len(partial_files()) == 1
            raise cancelled

    with pytest.raises(CancelledError) as raised:
        download.fetch(download.source_of(NAME), cancel)
    assert raised.value is cancelled
    assert (partial_files(), cached()) == ([], None)
    hub.closing.wait(0.2)
    sent = hub.sent
    hub.closing.wait(0.1)
    assert hub.sent == sent < size


def test_what_a_killed_download_left_is_removed_but_a_running_one_is_not(hub):
    blobs = download.fetch(download.source_of(NAME)).parents[1] / "blobs"
    dead, running = (blobs / f"{digit * 64}.0a1b2c3d.incomplete" for digit in "12")
    dead.touch(), running.touch()
    lock = Path(constants.HF_HUB_CACHE, ".locks", blobs.parent.name, f"{'2' * 64}.lock")
    with WeakFileLock(lock):
        assert launch.main(["fetch", NAME]) == 0
    assert partial_files() == [running]
    (cached() / WEIGHTS).unlink()
    engine.load(NAME)
    assert partial_files() == []


def test_nothing_is_listening(hub, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        point_at(f"http://127.0.0.1:{reserved.getsockname()[1]}", monkeypatch)
        with pytest.raises(
            DownloadError, match=r"GPT-2 could not be downloaded.*Check the network"
        ):
            engine.load("gpt2")
    assert engine.load("tiny").trace("the cat").tokens[-1] == "cat"


GATED = {"X-Error-Code": "GatedRepo"}
BAD_TOKEN = {"X-Error-Message": "Invalid credentials in Authorization header"}
DISABLED = {"X-Error-Message": "Access to this resource is disabled."}


@pytest.mark.parametrize(
    ("fault", "headers", "message", "may_pass_later"),
    [
        ("down", {}, "Check the network", True),
        ("silent", {}, "Check the network", True),
        (503, {}, "HTTP 503. Try again", True),
        (429, {}, "HTTP 429. Try again", True),
        (401, {}, "no such public model", False),
        (404, {}, "no such public model", False),
        (401, GATED, f"gated. Accept its terms at .*/{NAME}, then set HF_TOKEN", False),
        (403, GATED, "gated", False),
        (401, BAD_TOKEN, "refused your token", False),
        (403, DISABLED, "has disabled it", False),
        (404, {"X-Error-Code": "RevisionNotFound"}, "have its revision main", False),
        (403, {}, r"refused the request \(HTTP 403", False),
        (451, {}, r"refused the request \(HTTP 451", False),
    ],
)
def test_a_faulty_hub_is_asked_only_once_and_a_retry_works(
    fault, headers, message, may_pass_later, hub, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(DownloadError, match=message) as raised:
        hub.fault, hub.fault_headers = fault, headers
        patch.setattr(download, "PATIENCE_SECONDS", 0.2 if fault == "silent" else 30)
        engine.load(NAME)
    said = str(raised.value)
    assert raised.value.may_pass_later == may_pass_later == ("try again" in said.lower())
    assert hub.url.removeprefix("http://") in said and "huggingface.co" not in said
    assert len(hub.requests) <= 1
    hub.fault = None
    assert_loads_the_served_model(hub)


def test_something_that_is_not_a_hub_is_named_without_its_password(hub, monkeypatch):
    hub.fault = "portal"
    point_at(hub.url.replace("//", "//name:secret@"), monkeypatch)
    with pytest.raises(DownloadError, match=r": 127.0.0.1:\d+ did not answer as a model hub"):
        engine.load(NAME)


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="HF_HUB_OFFLINE") as raised:
        engine.load(NAME)
    assert not raised.value.may_pass_later


def test_a_download_cut_off_halfway(hub):
    hub.fault = "cut"
    with pytest.raises(DownloadError, match="Check the network"):
        engine.load(NAME)
    assert WEIGHTS in hub.downloaded
    assert (cached(), partial_files()) == (None, [])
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


@pytest.mark.parametrize("kept", ["linked", "through Xet", "without links"])
def test_fetch_keeps_sound_weights_and_finds_damage_that_would_still_load(kept, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", kept == "without links")
    path = download.fetch(download.source_of(NAME)) / WEIGHTS
    assert path.is_symlink() == (kept != "without links")
    if kept == "through Xet":
        publish_blob_to_shared_store(
            blob_path=str(path.resolve()),
            xet_hash=XET_HASH,
            cache_dir=constants.HF_HUB_CACHE,
            expected_size=path.stat().st_size,
        )
        assert path.resolve().name == XET_HASH
    hub.requests.clear()
    assert launch.main(["fetch", NAME]) == 0
    assert hub.downloaded == []
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:-4000] + bytes(4000))
    assert launch.main(["fetch", NAME]) == 0
    assert hub.downloaded == [WEIGHTS]
    assert path.read_bytes() == (hub.folders[NAME] / WEIGHTS).read_bytes()


def test_with_no_links_and_no_network_fetch_says_that_it_could_not_check(hub, monkeypatch, capsys):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", True)
    download.fetch(download.source_of(NAME))
    hub.fault = "down"
    assert launch.main(["fetch", NAME]) == 0
    printed = capsys.readouterr()
    assert "is ready" in printed.out and "was not checked for damage" in printed.err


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
