import random

import pytest

from engine import InputError
from tests.awkward import AWKWARD
from ui.server import talks

FORMAT_1 = '''format = 1
title = "Café talk"

[[scene]]
title = "It’s attention"
page = "attention"
notes = """Two
lines"""
view = { text = "one\\r\\ntwo", layer = 2, temperature = 0.5 }
'''


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_format_1_opens_however_it_was_saved(encoding, line_end):
    talk = talks.read(FORMAT_1.replace("\n", line_end).encode(encoding), "talk.toml")
    (scene,) = talk.scenes
    assert (talk.title, scene.title, scene.notes) == ("Café talk", "It’s attention", "Two\nlines")
    assert scene.values == {"text": "one\r\ntwo", "layer": "2", "temperature": "0.5"}


def test_a_page_can_be_named_as_the_header_writes_it():
    talk = talks.read(FORMAT_1.replace('"attention"', '"Attention"').encode(), "talk.toml")
    assert talk.scenes[0].page == "attention"


def test_any_text_survives_saving():
    talk = talks.Talk(
        "t", tuple(talks.Scene(text, "block", text, {"text": text}) for text in AWKWARD)
    )
    assert talks.read(talks.write(talk), "talk.toml") == talk


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('page = "attention"', "page = attention", "line 6"),
        ('page = "attention"', 'page = "atention"', "scene 1: there is no page 'atention'"),
        ('page = "attention"', "", "scene 1: .* `page`"),
        ("notes =", "note =", "scene 1: .* `note`"),
        ("layer = 2", "layer = [2]", "scene 1: .*view"),
        ("format = 1", "format = 2", "format 2"),
        ("format = 1", "format =\xa01", r"line 1.* reads: 'format =\\xa01'"),
        ("format = 1", "```toml\nformat = 1", "reads: '```toml'"),
        ("format = 1", "", "must begin with"),
        ("[[scene]]", "[[scenes]]", "'scenes'"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, says):
    with pytest.raises(InputError, match=says):
        talks.read(FORMAT_1.replace(old, new).encode(), "talk.toml")


def test_damaged_files_open_or_are_refused():
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        data = bytearray(FORMAT_1.encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 6)] = rng.choice(
                [b"", b"[", b'"', b"=", b"\n", b"9", b"\xff", b"{"]
            )
        try:
            outcomes.add(len(talks.read(bytes(data), "talk.toml").scenes))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {1, "refused"}
