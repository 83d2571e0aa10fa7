"""A visitor's text on the training page, and what that page leaves alone."""

import base64
import json
import secrets
import threading

import pytest

from engine.errors import DownloadError
from engine.training import corpora
from tests.ui.runner import show
from ui.server import downloads, visitors

RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю.\n" * 40


def test_an_upload_is_read_in_its_own_encoding_and_says_which():
    shown = show("training", me := secrets.token_hex(16))
    data = RUSSIAN.encode("cp1251")
    file = {"name": "notes.txt", "size": len(data), "data": base64.b64encode(data).decode()}
    shown.send({"action": "upload_text", "argument": json.dumps([file])})
    assert "read as Windows-1251" in shown.run().text
    assert visitors.named(me).text.text == RUSSIAN


def test_a_long_text_is_cut_in_the_background_and_can_be_cancelled(monkeypatch):
    stopped = threading.Event()

    def endless(*arguments):
        try:
            while not stopped.wait(0.01):
                arguments[-1](0.25)
        finally:
            stopped.set()

    shown = show("training", secrets.token_hex(16))  # its estimate of time cuts a text too
    monkeypatch.setattr(corpora, "from_text", endless)
    shown.send({"action": "paste", "argument": RUSSIAN})
    assert "25% done" in shown.text and "field-pasted" in shown.specs and not stopped.is_set()
    assert "weights to learn" in shown.press("Cancel").text and stopped.wait(5)


def test_the_training_page_does_not_probe_cuda(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: pytest.fail("CUDA was probed"))
    assert "on cpu" in show("training", secrets.token_hex(16), tab="design").text


@pytest.mark.parametrize("may_pass", [True, False])
def test_trying_again_is_offered_only_where_it_can_help(monkeypatch, may_pass):
    failed = downloads.Download(running=False, error=DownloadError("It failed.", may_pass))
    monkeypatch.setattr(downloads, "by_name", {"nobody/nothing": failed})
    text = show("block", model="nobody/nothing").text
    assert "It failed." in text and ("Try again" in text) == may_pass
