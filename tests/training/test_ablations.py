"""One shortened run of each pair. benchmarks/ablations.py runs them whole, on several seeds."""

from dataclasses import replace

import pytest

from engine.training.ablations import ABLATIONS
from engine.training.loop import TrainingStoppedError
from tests.exhaustive import only_when_exhaustive


@pytest.mark.parametrize("name", ABLATIONS)
def test_a_pair_differs_in_one_setting(name):
    intact, broken = vars(ABLATIONS[name].intact), vars(ABLATIONS[name].broken)
    differences = [setting for setting in intact if intact[setting] != broken[setting]]
    assert differences == [{"one_head": "n_heads", "warm_up": "warm_up"}.get(name, "without")]
    assert all(edit.part == name for edit in broken["without"])


@pytest.mark.parametrize(
    ("name", "steps"),
    [("positions", 100), only_when_exhaustive("residual", 80), ("score_scale", 100)],
)
def test_the_intact_model_learns_far_more(trained, name, steps):
    pair = ABLATIONS[name]
    data = pair.data()
    intact, broken = (trained(data, replace(r, steps=steps)) for r in (pair.intact, pair.broken))
    assert intact.score().loss < broken.score().loss - 0.5


def test_without_norms_the_loss_explodes(trained):
    pair = ABLATIONS["norm"]
    data = pair.data()
    assert trained(data, replace(pair.intact, steps=30)).score().loss < data.uniform_loss
    with pytest.raises(TrainingStoppedError, match="exploded"):
        trained(data, replace(pair.broken, steps=30))


def test_without_the_mask_the_loss_collapses_only_while_the_answer_is_visible(trained):
    pair = ABLATIONS["mask"]
    data = pair.data()
    trainer = trained(data, replace(pair.broken, steps=150))
    assert trainer.score().loss < 0.5
    model, rows = trainer.snapshot(), data.held_out[:60]
    blind = [
        -model.trace(inputs[:8].tolist()).next_logits.log_softmax(-1)[targets[7]]
        for inputs, targets in zip(rows.inputs, rows.targets, strict=True)
    ]
    assert sum(blind) / len(blind) > data.bigram_loss
