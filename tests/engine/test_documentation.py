"""docs/python.md and docs/models.md say what the engine does."""

import re
from pathlib import Path

import engine
from engine.checkpoints.catalogue import DOWNLOADED, NAMES
from engine.model.names import ATTENTION_STEPS, NORM_STEPS
from engine.run.edits import PARTS
from tests.engine.small_models import DESIGNS, TEXT, small_model

DOCS = Path(__file__).parents[2] / "docs"
PYTHON = (DOCS / "python.md").read_text(encoding="utf-8")


def first_column(heading):
    """What is in backticks in the first column of the table under `heading`."""
    section = PYTHON.split(f"# {heading}\n")[1].split("\n#")[0]
    return set(re.findall(r"`(.+?)`", " ".join(re.findall(r"^\|(.+?)\|", section, re.M))))


def test_the_examples_run(load_model, monkeypatch):
    for name in re.findall(r'engine\.load\("(.+?)"\)', PYTHON):
        load_model(name)
    monkeypatch.setattr(engine, "load", load_model)
    examples, scope = re.findall(r"```python\n(.*?)```", PYTHON, re.S), {}
    assert examples
    for example in examples:
        exec(example, scope)


def test_the_tensor_names_are_the_recorded_ones():
    names = {n for design in DESIGNS for n in small_model(design).trace(TEXT, output="a").names}
    assert first_column("Tensor names") == {re.sub(r"^\d+\.\w+", "L.S", name) for name in names}


def test_the_inner_steps_are_the_declared_ones():
    assert first_column("Inner steps") == {f"L.S.{step}" for step in NORM_STEPS | ATTENTION_STEPS}


def test_every_edit_is_listed():
    assert {edit.split(".")[0] for edit in first_column("Edits")} == set(PARTS)


def test_the_catalogue_is_listed():
    page = (DOCS / "models.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| `([\w-]+)` (.+)$", page.split("\n## ")[1], re.M))
    assert tuple(rows) == NAMES
    for name, model in DOWNLOADED.items():
        assert rows[name].endswith(f"| {model.parameters:,} | {model.megabytes} MB |")
