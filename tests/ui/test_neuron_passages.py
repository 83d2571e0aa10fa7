"""What is this neuron for? The passages on /feed_forward."""

import base64
import json

import pytest

from engine import save
from engine.analysis import passages
from engine.figures.markup import action
from tests.engine.small_models import small_model
from tests.ui.runner import show
from ui.server import passes

SECRET = "the okapi chased the <b>mouse</b>."


def neuron_page(**view):
    return show("feed_forward", **{"model": "tiny", "tab": "one_neuron", "layer": 2} | view)


def uploading(data, name="mine.txt"):
    file = {"name": name, "size": len(data), "data": base64.b64encode(data).decode()}
    return action("upload_passages", json.dumps([file]))


def in_lines(tokens, each):
    """That many one-character tokens, in lines that all differ."""
    signs = str.maketrans("01234567", "abcdefgh")
    lines = (f"{n:0{each}o}".translate(signs) for n in range(tokens // each + 1))
    return "\n".join(lines)[: tokens + tokens // each].strip()


@pytest.fixture
def reads(monkeypatch):
    """The groups of passages that go through the model."""
    real, groups = passages.read, []
    monkeypatch.setattr(passages, "read", lambda *given: groups.append(given) or real(*given))
    return groups


def test_another_neuron_of_the_block_needs_no_pass(reads):
    shown = neuron_page(neuron=1)
    first, count = shown.text, len(reads)
    assert count > 1 and "Neuron 1 of block 2 fires" in first and "doesn't know" not in first
    assert "Neuron 2 of block 2" in shown.set(neuron=2).text and len(reads) == count
    assert shown.set(layer=1) and len(reads) == 2 * count


def test_stopping_holds_until_the_visitor_goes_on(reads):
    shown = neuron_page()
    passes.queue().forget()
    reads.clear()
    assert "Paused at 0 of" in shown.set(stopped=1).text and not reads
    assert "of block 2 fires" in shown.press("Go on").text and "Stop" not in shown.text


def test_the_visitors_text_stays_text_and_out_of_the_link():
    shown = neuron_page(neuron=1).set(read="own", passages=SECRET)
    assert "these 13 tokens" in shown.text
    assert "doesn't know 8 of the tokens" in shown.text
    assert not {"read", "passages"} & shown.view.keys()


def test_a_file_is_read_in_its_own_encoding():
    shown = neuron_page().set(read="own").send(uploading("the cat\r\nthe dog".encode("utf-16")))
    assert shown.specs["field-passages"]["value"] == "the cat\nthe dog"
    assert "“mine.txt” was read as UTF-16" in shown.text
    assert "mine.txt" not in shown.set(passages="the owl").text


def test_too_much_is_refused_before_any_pass(reads, tmp_path):
    save(small_model(), path := tmp_path / "letters.safetensors")
    shown = neuron_page(model=path, read="own", passages="a" * 20_001)
    assert "takes 20,000 characters, and this is 20,001" in shown.text
    assert "has 10,001 tokens" in shown.set(passages=in_lines(10_001, 40)).text
    assert "has 1,001 different lines" in shown.set(passages=in_lines(4004, 4)).text
    shown.set(passages="").send(uploading(b"the cat\n" * 3000))
    assert "has 24,000 characters, and the limit is 20,000" in shown.around
    assert not reads and shown.specs["field-passages"]["value"] == ""


@pytest.mark.parametrize(("stack", "has_source"), [("decoder", True), ("encoder", False)])
def test_a_translator_shows_either_half(stack, has_source):
    own = {"read": "own", "passages": "the cat chased the white mouse in the garden"}
    text = neuron_page(model="tiny-translator", layer=1, stack=stack, **own).text
    assert "of block 1 fires" in text and ("Translating: " in text) == has_source
