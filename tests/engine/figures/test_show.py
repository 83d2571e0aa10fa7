import base64
import html
import re
from pathlib import Path

import nbclient
import nbformat
import pytest
import torch
from pytest import approx

import engine
from tests.engine.small_models import DESIGNS, TEXT, small_model
from tests.films import beats_of

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def trace(load_model):
    return load_model("tiny").trace("We flew to Italy and ate")


def test_the_tables_hold_the_traces_numbers(trace):
    every = engine.show.attention(trace).to_pandas()
    weights = torch.stack([trace.attention(layer) for layer in range(4)])
    assert every["weight"].tolist() == weights.flatten().tolist()
    one = engine.show.attention(trace, layer=-1, head=2)
    best = one.to_pandas().query("query == 5").nlargest(1, "weight").iloc[0]
    assert (best["layer"], best["head"], best["query_token"], best["key_token"]) == (
        3,
        2,
        "ate",
        "italy",
    )
    assert beats_of(one.reel)[0].values("shares")[-6:] == approx(
        weights[3, 2, 5].tolist(), rel=6e-3
    )
    guess = engine.show.next_token(trace).to_pandas().iloc[0]
    assert (guess["token"], guess["probability"]) == ("pizza", trace.next_logits.softmax(0).max())
    lens = engine.show.lens(trace).to_pandas().query("blocks == 4")
    assert lens["guess"].tolist() == [
        *map(trace.model.tokenizer.token, trace.logits.argmax(1).tolist())
    ]


@pytest.mark.parametrize("design", DESIGNS)
def test_every_picture_is_one_file_that_fetches_nothing(design, tmp_path):
    traced = small_model(design).trace(TEXT, output="le")
    for name in ("attention", "next_token", "lens", "story"):
        picture = getattr(engine.show, name)(traced)
        picture.save(tmp_path / "picture.html")
        page = (tmp_path / "picture.html").read_text(encoding="utf-8")
        assert page == html.unescape(re.search('srcdoc="(.*?)"', picture._repr_html_(), re.S)[1])
        scripts = b"".join(map(base64.b64decode, re.findall(r'base64,([^"]+)', page))).decode()
        assert "class Player" in scripts and "fetch(" not in scripts
        assert re.findall(r'(?:src|href)="(?!data:)|url\(|@import', page) == []


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda trace: engine.show.attention(trace, layer=4), "no layer 4: they run from 0 to 3"),
        (lambda trace: engine.show.attention(trace, 0, "1"), "no head '1'"),
        (lambda trace: engine.show.attention(trace, cross=True), "has cross-attention"),
        (lambda trace: engine.show.next_token(trace, 6), "no position 6"),
        (lambda trace: engine.show.story(trace, layer=1), "both its layer and its head"),
        (lambda trace: engine.show.lens("We flew"), "This takes a trace"),
        (lambda trace: engine.show.lens(trace).save("/no/such/folder.html"), "can't be written"),
    ],
)
def test_a_mistake_is_named(trace, call, says):
    with pytest.raises(engine.InputError, match=says):
        call(trace)


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "docs" / "notebook.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", ())]
    assert sum("<iframe" in each.get("data", {}).get("text/html", "") for each in outputs) >= 7
    assert "“pizza”" in (tmp_path / "story.html").read_text(encoding="utf-8")
