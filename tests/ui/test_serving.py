"""The queue, the limits, the model budget and the hosted chat service."""

import threading
from dataclasses import replace

import msgspec
import pytest
import torch
from streamlit.proto.NewSession_pb2 import NewSession

from engine import InputError
from engine.training import corpora
from engine.training.job import Rules
from engine.training.line import Line
from engine.training.loop import Trainer
from engine.training.recipes import FAST
from engine.training.run import Run
from tests.mock_chat_service import KEY, mock_chat_service
from ui.host import once
from ui.server import library, remote_chat, stock, visitors
from ui.server.limits import MB, Limits, read_limits, shared_limits
from ui.server.own_talk import OwnTalk
from ui.server.shelf import Shelf
from ui.server.worker import BusyError, Queue


def blocked_queue(most_waiting=8, asker=None):
    queue, release, started = Queue(most_waiting, 10**6), threading.Event(), threading.Event()
    queue.submit(None, lambda: (started.set(), release.wait()), asker)
    started.wait()
    return queue, release


def test_equal_requests_share_one_computation():
    (queue, release), calls = blocked_queue(), []
    jobs = [queue.submit("same", lambda: calls.append(1) or len(calls)) for _ in range(20)]
    release.set()
    assert {job.result.result(5) for job in jobs} == {1}
    assert queue.run("same", lambda: 2, lambda: None) == 1


def test_a_superseded_request_is_dropped():
    (queue, release), calls = blocked_queue(), []

    def superseded():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        queue.run("old", lambda: calls.append("old"), superseded)
    release.set()
    queue.run("new", lambda: calls.append("new"), lambda: None)
    assert calls == ["new"]


def test_overload_says_busy_and_then_recovers():
    queue, release = blocked_queue(most_waiting=2)
    waiting = queue.submit(1, lambda: 1 / 0)
    with pytest.raises(BusyError, match="busy"):
        queue.submit(2, lambda: 2)
    release.set()
    assert isinstance(waiting.result.exception(5), ZeroDivisionError)
    assert queue.run(2, lambda: 2, lambda: None) == 2


def test_results_stay_within_their_memory():
    queue = Queue(8, 10**6)
    for key in range(10):
        queue.run(key, lambda: [torch.zeros(100_000)], lambda: None)
    assert len(queue.run("huge", lambda: torch.zeros(10**6), lambda: None)) == 10**6
    assert set(queue.results) == {8, 9}


@pytest.mark.parametrize(
    ("address", "public"),
    [
        (None, True),
        ("0.0.0.0", True),
        ("example.org", True),
        ("127.0.0.1", False),
        ("::1", False),
        ("localhost", False),
    ],
)
def test_a_server_is_public_unless_it_listens_on_loopback(address, public):
    limits = read_limits(address, {}, 8000 * MB)
    assert (limits.public, limits.remote_chat, limits.upload_mb) == (
        public,
        not public,
        2 if public else 20,
    )


def test_the_operator_can_change_limits_and_hears_of_mistakes():
    limits = read_limits("127.0.0.1", {"public": "True", "prompt_tokens": "64"}, 8000 * MB)
    assert (limits.public, limits.prompt_tokens, limits.training_runs) == (True, 64, 1)
    for wrong in ("many", "-1"):
        with pytest.raises(InputError, match=r"(?i)prompt_tokens"):
            read_limits(None, {"prompt_tokens": wrong}, 8000 * MB)


def test_a_small_container_has_no_room_for_gpt2():
    small, large = (read_limits(None, {}, size * MB).model_memory_mb for size in (690, 2700))
    assert small < 475 < large


def test_models_share_one_budget(load_model, monkeypatch):
    for name in ("gpt2", "distilgpt2", "bert"):
        load_model(name)
    tight = msgspec.structs.replace(shared_limits(), model_memory_mb=450)
    monkeypatch.setattr(stock, "shared_limits", lambda: tight)
    monkeypatch.setattr(library, "_loaded", type(library._loaded)())
    monkeypatch.setattr(library, "_alive", type(library._alive)())
    in_use = [library.open_model(name) for name in ("tiny", "distilgpt2", "bert")]
    assert list(library._loaded) == ["tiny", "bert"]
    with pytest.raises(InputError, match="gpt2 needs about 498 MB"):
        library.open_model("gpt2")
    assert library.is_open("bert")
    assert library.open_model("distilgpt2") is in_use[1]  # and not a second copy


@pytest.mark.parametrize(
    ("behaviour", "says"),
    [
        (401, "refused this server's key"),
        (429, "rate limit"),
        ("silent", "did not answer"),
        (500, "HTTP 500"),
        ("nonsense", "not a chat completion"),
    ],
)
def test_a_failing_chat_service_is_explained_without_its_key(behaviour, says):
    with mock_chat_service(behaviour) as mock, pytest.raises(InputError, match=says) as raised:
        patience = 0.2 if behaviour == "silent" else 20
        remote_chat.ask(
            remote_chat.Service("m", mock.url, KEY),
            [{"role": "user", "content": "Hi"}],
            1,
            5,
            patience,
        )
    assert (
        len(mock.requests) == 1 and KEY not in repr(raised.value) and not raised.value.__context__
    )


def test_a_public_server_keeps_the_chat_service_off(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GLASSFORMER_REMOTE_MODEL", "m")
    assert remote_chat.configured() and KEY not in repr(remote_chat.configured())
    monkeypatch.setattr(remote_chat, "limits", lambda: read_limits(None, {}, 8000 * MB))
    assert remote_chat.configured() is None


def test_a_full_server_keeps_the_models_of_those_who_left(monkeypatch):
    data = corpora.from_text("abcdefg" * 50)
    shelf = Shelf("gone", None)
    monkeypatch.setattr(visitors, "training_line", line := Line())
    keep, recipe = shelf.keeper(key := shelf.new_key()), replace(FAST, steps=4)
    line.join(job := line.start(lambda: [Run("run", Trainer(data, recipe))], Rules(), keep=keep))
    gone = visitors.Visitor(
        shelf,
        OwnTalk("gone", None),
        {"run": job},
        text=visitors.OwnText("notes", "x" * 1000),
        seen=-1e9,
    )
    del job
    monkeypatch.setattr(visitors, "_visitors", {"gone": gone})
    monkeypatch.setattr(visitors, "limits", lambda: Limits(visitor_memory_mb=2))
    visitors.require_room(MB)
    assert (shelf.open(key).steps, gone.jobs, gone.text) == (4, {}, None)
    with pytest.raises(InputError, match="is taken"):
        visitors.require_room(2 * MB)
    assert shelf.open(key)


def test_the_remembered_theme_is_what_streamlit_would_send():
    for section in ("theme", "theme.light", "theme.dark", "theme.sidebar"):
        ours, theirs = NewSession(), NewSession()
        once._fill_theme(ours.custom_theme, section)
        once._their_theme(theirs.custom_theme, section)
        assert ours == theirs
        assert ours.HasField("custom_theme") == (section != "theme.sidebar")
