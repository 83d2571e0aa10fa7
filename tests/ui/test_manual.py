"""The manual's examples run, and what it names exists."""

import re
from unittest.mock import patch

import msgspec
import pytest

import engine
from docs import names
from tests.ui.runner import ROOT, show
from ui.server import talks
from ui.server.limits import ON_LOOPBACK, Limits
from ui.view import lesson, shared

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(rf"```{language}\n(.*?)```", read(name), re.DOTALL)[1]


def test_the_readme_example():
    scope = {}
    exec(example("README.md", "python"), scope)
    assert scope["trace"].tokens[-1] == "ate"


def test_the_by_hand_example():
    exec(example("docs/by_hand.md", "python"), scope := {})
    assert scope["done"].setup.target == 6


@pytest.mark.slow
def test_the_training_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch("builtins.print"):
        exec(example("docs/training.md", "python"), {})
    assert "".join(engine.load("adder.safetensors").generate("12+34=", 4, 0)) == "046"


def test_the_example_page(monkeypatch):
    exec(example("docs/architecture.md", "python"), scope := {})
    monkeypatch.setattr("ui.lessons.block.lesson.LESSON", scope["LESSON"])
    shown = show("block", model="tiny", text="the cat sat")
    assert "There are 3 tokens" in shown.text and "figure-first" in shown.specs


def test_the_example_talk():
    assert len(talks.read(example("docs/talks.md", "toml").encode(), "example").scenes) == 2


def test_the_listed_limits_are_the_real_ones():
    listed = re.findall(
        r"^\| `([A-Z_0-9]+)` \| (\S+) \| (\S+) \|", read("docs/hosting.md"), re.MULTILINE
    )
    public = msgspec.structs.asdict(Limits())
    real = [(name, value, ON_LOOPBACK.get(name, value)) for name, value in public.items()]
    assert listed == [
        (n.upper(), *("auto" if str(v) == "0" else str(v).lower() for v in values))
        for n, *values in real
    ]


def test_every_name_in_a_link_is_listed():
    section = read("docs/pages.md").partition("## Links")[2]
    assert all(f"`{name}`" in section for name in lesson.declared_in(shared))
    assert names.table() in section, "run python -m docs.names"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    assert text.startswith("# ")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    for target in re.findall(r"(?:^|`)make (\w+)", text, re.MULTILINE):
        assert f"\n{target}:" in read("Makefile")
