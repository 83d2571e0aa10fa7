"""The diagram of what has changed since 2017, against the models that it names."""

from itertools import pairwise
from pathlib import Path

import huggingface_hub as hub
import pytest

from engine.checkpoints import pretrained
from engine.checkpoints.assembly import count_parameters
from engine.checkpoints.catalogue import BUNDLED, DOWNLOADED
from engine.checkpoints.loading import bundled_config
from engine.figures import lineage
from engine.figures.lineage import designs
from engine.figures.lineage.designs import design_of
from tests.films import assert_fits, beats_of

BEATS = dict(zip(lineage.NAMES, beats_of(lineage.told(lambda _: None)), strict=True))


@pytest.fixture
def real_config(pytestconfig, skip_or_fail):
    def read(name):
        if name in BUNDLED:
            return bundled_config(name)
        if pytestconfig.getoption("quick"):
            pytest.skip("needs a download")
        source = DOWNLOADED[name]
        try:
            path = hub.hf_hub_download(source.repo, "config.json", revision=source.commit)
        except OSError as error:
            skip_or_fail(str(error))
        return pretrained.read_config(Path(path).parent)

    return read


@pytest.mark.parametrize(("name", "config"), designs.BY_NAME.items(), ids=designs.BY_NAME)
def test_the_written_settings_are_the_real_ones(real_config, name, config):
    assert config == real_config(name)
    assert count_parameters(config) == DOWNLOADED[name].parameters


def test_a_header_gives_the_settings_of_the_whole_file(load_model):
    assert all(bundled_config(name) == load_model(name).config for name in BUNDLED)


def test_each_models_changes_lead_to_its_design():
    last = {step.milestone.name: step for step in lineage.STEPS}.values()
    assert [step.design for step in last] == [design_of(step.milestone.config) for step in last]
    assert count_parameters(designs.PAPER) == 63_082_496


@pytest.mark.parametrize("step", lineage.STEPS, ids=lineage.NAMES)
def test_the_model_to_see_it_in_has_that_change(real_config, step):
    seen = vars(design_of(real_config(step.change.sight.model)))
    assert all(seen[it] == vars(step.design)[it] for it in step.change.choices or seen)


def test_every_change_is_real_and_marked():
    for before, after in pairwise(lineage.STEPS):
        changed = {it for it, was in vars(before.design).items() if was != vars(after.design)[it]}
        assert changed == set(after.change.choices) != set()
        for shapes in BEATS[after.change.name].frames.values():
            assert any(shape["name"].startswith("changed") for shape in shapes)
    for beat in BEATS.values():
        assert_fits(beat, lineage.SCREENS)


@pytest.mark.parametrize(("screen", "along"), [("wide", "x"), ("tall", "y")])
def test_a_norm_is_one_shape_that_moves_in_front_of_its_part(screen, along):
    def order(beat):
        names = ["attention", "attention sum", "attention norm"]
        return sorted(names, key=lambda it: beat.shapes(f"decoder {it}", "box", screen)[0][along])

    assert order(BEATS["learned"]) == ["attention", "attention sum", "attention norm"]
    assert order(BEATS["norm_first"]) == ["attention norm", "attention", "attention sum"]


def test_as_many_experts_are_lit_as_a_token_uses():
    squares = [it for it in BEATS["experts"].frames["wide"] if it["name"].startswith("expert ")]
    assert len(squares) == 32 and sum(it["fill"] == "feed_forward" for it in squares) == 8
