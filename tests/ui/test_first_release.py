"""The files in tests/first_release/ were written by 0.1.0's own code. Never rebuild them."""

import pytest

import engine
from tests.ui.runner import ROOT, tab_names
from ui.server import talks
from ui.view import lesson
from ui.view.settings import Choice

FOLDER = ROOT / "tests" / "first_release"


def test_its_checkpoint_gives_the_numbers_that_it_gave():
    model = engine.load(FOLDER / "translator.safetensors")
    trace = model.trace(model.example, output=[7, 9])
    assert (model.steps, model.without) == (5, {engine.Edit("score_scale")})
    assert trace.encoder.ids == [133, 21, 22, 133, 145, 86, 56, 133, 46]
    scores = [-1.1776, 0.2452, -0.4628, -0.6729, 0.1247, -0.1924]
    assert trace.next_logits[:6].tolist() == pytest.approx(scores, abs=2e-4)


def test_its_talk_opens_and_every_name_in_its_links_still_counts():
    """The scenes are those of its tour and its lecture, and one for each of its other tabs."""
    scenes = talks.read((FOLDER / "talk.toml").read_bytes(), "talk.toml").scenes
    assert len(scenes) == 102
    for scene in scenes:
        declared = lesson.named(scene.page).declared
        for name, value in scene.values.items():
            setting = declared[name]
            if name == "tab":
                assert value in tab_names(scene.page), scene
            elif isinstance(setting, Choice) and not callable(setting.options):
                assert value in setting.options, scene
