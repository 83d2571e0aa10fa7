"""Every tab of every page, with every kind of model, without a browser."""

import base64
import html
import json
import random
import re
import threading
import time

import numpy as np
import plotly.graph_objects as go
import pytest

from engine import InputError, Trace
from engine.analysis import head_ranking
from engine.errors import DownloadError
from engine.run.edits import PARTS
from tests.engine.small_models import save_published
from tests.exhaustive import EXHAUSTIVE, only_when_exhaustive
from tests.ui.runner import STAGE_PAGES, WITHOUT_JOBS, show, tab_names
from ui.lessons.tokenizer import bench
from ui.server import downloads, passes, talks, visitors
from ui.server.sizes import size_of
from ui.view import lesson

LONG = "the cat chased the mouse and the dog " * 32
CAT = "The cat chased the mouse and the"
TEACHER = "The teacher asked the class to read the"
SLOW_WHEN_LARGE = ("why", "inference")
VIEWS = {
    "tiny": {"model": "tiny"},
    "one token": {"model": "tiny", "text": "a"},
    "full context": {"model": "tiny", "text": LONG[: len(LONG) // 4]},
    "all off": {"model": "tiny", "off": "norm,positions,mask,activation,residual,attention"},
    "encoder": {"model": "tiny-encoder"},
    "experts": {"model": "tiny-experts"},
    "translator": {"model": "tiny-translator"},
    "its encoder": {"model": "tiny-translator", "stack": "encoder"},
    "bert": {"model": "bert"},
    "smollm2": {"model": "smollm2", "text": "The cat", "count": 3},
    "256 tokens": {"model": "distilgpt2", "text": LONG.strip()},
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_every_tab_shows_finite_numbers(load_model, view):
    if view is VIEWS["256 tokens"] and not EXHAUSTIVE:
        pytest.skip("set EXHAUSTIVE=1")
    load_model(view["model"])
    is_large = view["model"] in ("smollm2", "bert") and not EXHAUSTIVE
    for stage in (name for name in STAGE_PAGES if not (is_large and name in SLOW_WHEN_LARGE)):
        assert len(tab_names(stage)) >= 6
        for tab in tab_names(stage):
            shown = show(stage, **view, tab=tab)
            assert shown.view["model"] == view["model"] and (
                "film-overview" in shown.specs or "<h1>" in shown.markup
            )
            if guess := re.search(r'"guess": "([^"]+)', html.unescape(shown.markup)):
                shown = show(stage, **view, tab=tab, guess=guess[1])
                assert re.search(r"Right\.|Not this time", shown.text)
            assert not re.search(r"\b(nan|inf)\b", shown.text), (stage, tab)


@pytest.mark.parametrize("stage", STAGE_PAGES)
def test_figures_are_valid_plotly(stage):
    def without_names(value, key=""):
        if isinstance(value, dict):
            return {k: without_names(v, k) for k, v in value.items()}
        if isinstance(value, list):
            return [without_names(item, key) for item in value]
        return "red" if "color" in key and str(value).startswith("@") else value

    drawn = [
        spec
        for tab in tab_names(stage)
        for spec in show(stage, model="tiny", tab=tab).specs.values()
    ]
    plots = [spec for spec in drawn if spec["kind"] == "plot"]
    assert plots
    for plot in plots:
        assert plot["alt"]
        go.Figure(without_names(plot["data"]), without_names(plot["layout"]))


@pytest.mark.parametrize(
    ("stage", "name", "asked", "becomes", "says"),
    [
        ("attention", "model", "gpt9", "tiny", "“gpt9” can't be opened"),
        ("attention", "layer", "99", "3", "Layer runs from 0 to 3"),
        ("attention", "head", "-2", "0", "Head runs from 0 to 3"),
        ("attention", "token", "40", "5", "Token runs from 0 to 5"),
        ("next_token", "temperature", "nan", "1", "“nan” became 1"),
        ("next_token", "temperature", "inf", "5", "“inf” became 5"),
        ("block", "off", "head.11.3,norm", "norm", "no head 3 in block 11"),
        ("block", "off", "cross_attention", None, "no cross-attention"),
        ("block", "tab", "<b>", "contributions", "no tab “<b>”"),
    ],
)
def test_an_odd_link_opens_the_nearest_view_and_says_so(stage, name, asked, becomes, says):
    shown = show(stage, **{"model": "tiny", name: asked})
    assert says in shown.text and shown.view.get(name) == becomes
    assert len(shown.specs) > 1


@pytest.mark.slow
def test_no_link_crashes_a_page():
    rng = random.Random(0)
    values = [
        "",
        " ",
        "0",
        "1",
        "-1",
        "63",
        "1e99",
        "nan",
        "0.5",
        "3.7.9",
        "١",
        "\0",
        "🍕",
        "the",
        "encoder",
        "tour",
        *PARTS,
    ]
    for _ in range(500 if EXHAUSTIVE else 150):
        stage = rng.choice(WITHOUT_JOBS)
        view = {
            "model": rng.choice(["tiny", "tiny-encoder", "tiny-translator"]),
            "tab": rng.choice(tab_names(stage)),
        }
        names = [name for name in lesson.named(stage).declared if name not in view]
        view |= {name: rng.choice(values) for name in rng.sample(names, 8)}
        assert "frame" in show(stage, **view).specs


# The sequel needs four large models. test_sequel.py gives it with the bundled one.
@pytest.mark.parametrize("name", ["tour", "lecture", only_when_exhaustive("sequel")])
def test_every_shipped_scene_opens_as_written(load_model, name):
    for scene in talks.shipped(name).scenes:
        assert name != "tour" or "model" not in scene.values  # so it needs no download
        load_model(scene.values.get("model", "tiny"))
        shown = show(scene.page, **scene.values, present=1)
        assert scene.values.items() <= shown.view.items()
        assert not shown.state.notices


@pytest.mark.parametrize("data", ["world", "reverse", "translation", "masked"])
@pytest.mark.slow
def test_every_kind_of_run_can_be_watched_and_opened(data):
    visitor = f"{hash(data) % 2**64:032x}"
    view = {"objective": "masked"} if data == "masked" else {"data": data}
    view |= {"visitor": visitor, "steps": 12}
    show("training", **view).press("One step")
    job = visitors.named(visitor).jobs["run"]
    visitors.training_line.ask(job, "run")
    visitors.training_line.join(job)
    for tab in tab_names("training"):
        shown = show("training", **view, tab=tab)
        assert "Finished. Step 12 of 12" in shown.text and "gf-notice" not in shown.markup
    for stage in STAGE_PAGES:
        assert show(stage, visitor, model="mine").view["model"] == "mine"


def test_the_page_stays_usable_while_a_vocabulary_fails_to_download(monkeypatch):
    release = threading.Event()

    def unreachable(name):
        release.wait(30)
        raise DownloadError(f"{name} could not be downloaded")

    monkeypatch.setattr(bench, "load_encoding", unreachable)
    monkeypatch.setattr(downloads, "by_name", {})
    shown = show("tokenizer", model="tiny", tab="languages").press("Add cl100k_base")
    assert "Downloading cl100k_base" in shown.text and "figure-languages" in shown.specs
    release.set()
    while downloads.is_running("cl100k_base"):
        time.sleep(0.01)
    assert "could not be downloaded Try again" in shown.run().text


def test_the_deep_stack_shows_what_norms_and_residuals_are_for():
    def curves(stage, tab, key):
        spec = show(stage, model="tiny", tab=tab).specs[f"figure-{key}"]
        return [np.frombuffer(base64.b64decode(t["y"]["bdata"]), "f4") for t in spec["data"]]

    with_norms, without_norms = (sizes[-1] for sizes in curves("layer_norm", "no_norms", "growth"))
    assert with_norms == pytest.approx(32**0.5, rel=1e-3) and without_norms > 1000 * with_norms
    kept, lost = (sizes[0] / sizes[-1] for sizes in curves("block", "gradients", "gradients"))
    assert 0.5 < kept < 2 and lost < kept / 4


def test_the_next_scenes_pass_is_computed_ahead():
    passes.queue().forget()
    scenes = talks.shipped("lecture").scenes
    number = next(n for n, scene in enumerate(scenes) if scene.values["model"] == "tiny")
    second = scenes[number]
    show("tokenizer", model="tiny", talk="lecture", scene=number)
    passes.queue().run(None, list, list)  # waits for what is in the queue
    traces = [each for each in passes.queue().results.values() if isinstance(each, Trace)]
    assert [trace.tokens for trace in traces] == [second.values["text"].lower().split()]


def test_interrupted_work_goes_on_from_where_it_stopped(monkeypatch):
    real, layers = head_ranking.chances_without, []

    def failing_once(*arguments):
        layers.append(arguments[-1][0])
        if len(layers) == 3:
            raise InputError("interrupted")
        return real(*arguments)

    monkeypatch.setattr(head_ranking, "chances_without", failing_once)
    shown = show("attention", model="tiny", tab="switch_off", rank=1)
    assert "interrupted" in shown.text and "figure-ranking" in shown.run().specs
    assert layers == [0, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("stage", "view", "says"),
    [
        (
            "attention",
            {"model": "tiny", "text": CAT, "layer": 0},
            "the (place 6) looks most at the (place 0)",
        ),
        ("attention", {"model": "tiny", "tab": "masks"}, "and changes nothing without"),
        (
            "attention",
            {"model": "tiny-encoder", "tab": "masks"},
            "nothing with the padding mask, and moves",
        ),
        ("embeddings", {"model": "bert"}, "pizza has id"),
        (
            "embeddings",
            {"model": "gpt2", "tab": "analogies", "analogy": "pizza Italy India"},
            "this sum failed",
        ),
        (
            "feed_forward",
            {"model": "smollm2", "tab": "one_neuron", "neuron": 97, "text": TEACHER},
            "(place 7), passing on −6.3",
        ),
        (
            "embeddings",
            {"model": "tiny-encoder", "tab": "scaling", "text": "We flew to Italy and ate [MASK]"},
            "(now)pizza",
        ),
        (
            "overview",
            {"model": "tiny", "tab": "follow", "off": "positions", "text": CAT},
            "blocktimes √64−2",
        ),
        ("block", {"model": "tiny", "tab": "gradients", "through": "own"}, "its size changes less"),
        ("layer_norm", {"model": "gpt2", "tab": "no_norms"}, "and then the numbers overflow"),
        ("layer_norm", {"model": "smollm2"}, "average is not taken off"),
        ("next_token", {"model": "bert", "tab": "write"}, "can't continue a text.Use tiny"),
        ("positions", {"model": "bert"}, "which a norm turns into −0.032"),
    ],
)
def test_a_sentence_follows_the_model_on_screen(load_model, stage, view, says):
    load_model(view["model"])
    assert says in show(stage, **view).text


def test_a_remembered_part_of_the_ranking_holds_only_its_own_numbers(load_model):
    trace = load_model("tiny").trace("the cat sat")
    part = head_ranking.chances_without(trace, 2, False, head_ranking.groups(trace)[0])
    assert part.untyped_storage().nbytes() == size_of(part) == 16


@pytest.mark.parametrize("stage", STAGE_PAGES)
def test_every_click_names_a_declared_setting(stage):
    for tab in tab_names(stage):
        shown = show(stage, model="tiny-translator", tab=tab)
        drawn = html.unescape(shown.markup + json.dumps(shown.specs)).replace("\\", "")
        events = re.findall(r'"set": {([^}]*)}(?:, "page": "(\w+)")?', drawn)
        axes = re.findall(r'"meta": {("[xy]": [^}]*)}', drawn)
        named = {
            (page or stage, n) for names, page in events for n in re.findall(r'"(\w+)":', names)
        }
        named |= {(stage, name) for each in axes for name in re.findall(r'"[xy]": "(\w+)"', each)}
        assert named and not [it for it in named if it[1] not in lesson.named(it[0]).declared]


LATER_DESIGNS = {
    "side by side": ("gpt_neox", {}),
    "scaled experts": ("granitemoe", {"logits_scaling": 2.0, "attention_multiplier": 0.1}),
    "relative": ("t5", {"n_positions": 8}),
    "labels": ("distilbert", {"num_labels": 2, "id2label": {0: "<b>sad", 1: "glad"}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("design", LATER_DESIGNS)
def test_every_tab_opens_with_each_later_design(design, tmp_path):
    family, changes = LATER_DESIGNS[design]
    save_published(tmp_path, family, **changes)
    for stage in STAGE_PAGES:
        shown = show(stage, model=tmp_path, text="a cat")
        for tab in tab_names(stage):
            shown.set(tab=tab)
            assert shown.view["model"] == str(tmp_path) and not shown.state.notices
            assert not re.search(r"\b(nan|inf)\b", shown.text), (stage, tab)
            if design == "labels":  # whose ids, read as tokens, would be ! and "
                assert "<b>sad" not in shown.markup
                assert stage in ("tokenizer", "embeddings") or not re.search(
                    r'“[!"]”|gf-chip">(!|&quot;)<', html.unescape(shown.text) + shown.markup
                ), (stage, tab)
