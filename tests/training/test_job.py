"""Training in the background."""

import time
from dataclasses import replace

import pytest
import torch

from engine import InputError
from engine.training import corpora
from engine.training.job import Job, Line, Rules, Run
from engine.training.loop import Trainer
from engine.training.recipes import FAST

DATA = corpora.from_text("the quick brown fox jumps over the lazy dog. " * 40, context=8)
SMALL = replace(FAST, d_model=8, n_heads=2, n_layers=1, batch_tokens=32, steps=60)
ENDLESS = replace(SMALL, steps=10**9)


def started(recipe=SMALL, line=None, paused=False, **rules):
    return Job([Run("run", Trainer(DATA, recipe))], line or Line(), Rules(**rules), paused)


def ended(job):
    job.join(60)
    assert job.state == "ended"
    return job.runs[0]


def test_pausing_and_stepping_do_not_change_the_result():
    job = started(paused=True)
    for steps in (1, 2, 3):
        job.ask("step", patience=30)
        assert (job.state, job.runs[0].trainer.steps) == ("paused", steps)
    job.ask("run")
    plain = Trainer(DATA, SMALL)
    losses = [progress.loss for progress in plain.run()]
    run = ended(job)
    assert run.losses == losses
    torch.testing.assert_close(
        run.snapshots[-1].network.state_dict(), plain.network.state_dict(), atol=0, rtol=0
    )


def test_an_opened_step_shows_the_real_update():
    job = started(replace(SMALL, optimiser="sgd", weight_decay=0), paused=True)
    job.ask("step", patience=30)
    step = job.opened
    assert step.gradient.abs().max() > 0
    torch.testing.assert_close(step.after, step.before - step.rate * step.gradient)
    inputs, targets, _ = step.row(0, 8)
    assert targets[:-1] == inputs[1:]
    job.ask("stop")


def test_snapshots_are_bounded_and_keep_both_ends():
    size = started(paused=True, abandoned_seconds=0).runs[0].model_bytes
    steps = [snapshot.steps for snapshot in ended(started(snapshot_bytes=5 * size)).snapshots]
    assert len(steps) == 5 and (steps[0], steps[-1]) == (0, 60)


@pytest.mark.parametrize(
    ("rule", "says"), [("abandoned_seconds", "nobody was watching"), ("seconds", "limit")]
)
def test_a_run_stops_by_itself_and_keeps_its_model(rule, says):
    job = started(ENDLESS, **{rule: 0.3})
    run = ended(job)
    assert says in job.ending and run.snapshots[-1].steps == run.trainer.steps


def test_one_run_at_a_time_with_a_bounded_line():
    line = Line()
    first, second = (started(recipe, line, most_waiting=1) for recipe in (ENDLESS, SMALL))
    with pytest.raises(InputError, match="Too many"):
        started(SMALL, line, most_waiting=1)
    time.sleep(0.3)
    assert (second.ahead, second.runs[0].trainer.steps) == (1, 0)
    first.ask("pause")
    assert ended(second).trainer.steps == 60
    first.ask("stop")
    assert ended(first) and not line.jobs


def test_divergence_keeps_the_last_good_snapshot():
    run = ended(started(replace(SMALL, optimiser="sgd", learning_rate=1e4)))
    assert "lower learning rate" in run.failure
    assert run.snapshots[-1].trace("the").next_logits.abs().max() < 100


def test_going_on_does_not_begin_by_undoing_what_was_learned():
    first = Job(
        [Run("run", Trainer(corpora.from_task("sort"), replace(FAST, steps=100)))], Line(), Rules()
    )
    first.join()
    second = Job([first.runs[0].continued()], Line(), Rules(), paused=True)
    second.ask("step", patience=30)
    before, after = (report.score.loss for report in second.runs[0].reports[-2:])
    second.ask("stop")
    assert second.runs[0].reports[-1].step == 101 and after < before + 0.02
