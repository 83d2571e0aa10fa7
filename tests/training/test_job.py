"""Training in the background, on a clock where every step takes a second."""

from dataclasses import replace

import pytest
import torch

from engine import InputError
from engine.training import corpora
from engine.training.job import Rules
from engine.training.line import Line
from engine.training.loop import Trainer
from engine.training.pace import Claim, Pace
from engine.training.recipes import FAST
from engine.training.run import FIRST_STEPS, WORKING_COPIES, Run

DATA = corpora.from_text("the quick brown fox jumps over the lazy dog. " * 40, context=8)
SMALL = replace(FAST, d_model=8, n_heads=2, n_layers=1, batch_tokens=32, steps=30)
ENDLESS = replace(SMALL, steps=10**9)


class Room:
    """A line without threads. Only steps and scores take time."""

    def __init__(self, monkeypatch):
        self.now = self.worked = 0.0
        self.line = Line(lambda: self.now, lambda device: self.worked, has_threads=False)
        for name in ("step", "score"):
            monkeypatch.setattr(Trainer, name, self._timed(getattr(Trainer, name)))

    def _timed(self, work):
        def timed(*arguments):
            self.now, self.worked = self.now + 1, self.worked + 1
            return work(*arguments)

        return timed

    def start(self, recipe=SMALL, seed=0, paused=False, keep=None, **rules):
        def make():
            return [Run("run", Trainer(DATA, recipe, seed))]

        rules = Rules(**{"abandoned_seconds": 1e9} | rules)
        return self.line.start(make, rules, (recipe, seed), keep, paused, expected=1.0)

    def until(self, is_reached):
        while not is_reached():
            assert self.now < 5000
            if not self.line.turn():
                self.now += 0.5

    def ask(self, job, wish):
        self.line.ask(job, wish, patience=0)
        self.until(lambda: not job.is_working or (job.state == "running" and wish == "run"))

    def ended(self, job):
        self.until(lambda: job.state == "ended")
        return job.runs[0]


@pytest.fixture
def room(monkeypatch):
    return Room(monkeypatch)


def steps(job):
    return job.runs[0].trainer.steps


def assert_as_if_alone(run, recipe=SMALL, seed=0, count=None):
    plain = Trainer(DATA, recipe, seed)
    losses = [it.loss for _, it in zip(range(count or recipe.steps), plain.run(), strict=False)]
    assert run.losses == losses
    torch.testing.assert_close(
        run.snapshots[-1].network.state_dict(), plain.network.state_dict(), atol=0, rtol=0
    )


def test_pausing_and_stepping_on_real_threads_do_not_change_the_result():
    line = Line()
    job = line.start(lambda: [Run("run", Trainer(DATA, SMALL))], Rules(), paused=True)
    for count in (1, 2, 3):
        line.ask(job, "step", patience=30)
        assert (job.state, steps(job)) == ("paused", count)
    line.ask(job, "run")
    line.join(job, 60)
    assert_as_if_alone(job.runs[0])


def test_an_opened_step_shows_the_real_update(room):
    job = room.start(replace(SMALL, optimiser="sgd", weight_decay=0), paused=True)
    room.ask(job, "step")
    step = job.opened
    assert step.gradient.abs().max() > 0
    torch.testing.assert_close(step.after, step.before - step.rate * step.gradient)
    inputs, targets, _ = step.row(0, 8)
    assert targets[:-1] == inputs[1:]


def test_snapshots_are_bounded_and_keep_both_ends(room):
    size = Run("", Trainer(DATA, SMALL)).model_bytes
    kept = [it.steps for it in room.ended(room.start(snapshot_bytes=5 * size)).snapshots]
    assert len(kept) == 5 and (kept[0], kept[-1]) == (0, 30)


def test_a_crowd_thins_the_histories_and_keeps_every_model(room):
    size = Run("", Trainer(DATA, SMALL)).model_bytes
    memory = 2 * (DATA.nbytes + 3 * (WORKING_COPIES + 4) * size)
    jobs = [room.start(seed=seed, memory_bytes=memory) for seed in range(3)]
    room.until(lambda: min(map(steps, jobs)) == 20)
    assert room.line.nbytes() <= memory / 2
    assert [room.ended(job).snapshots[-1].steps for job in jobs] == [30] * 3


@pytest.mark.parametrize(
    ("rule", "says"), [("abandoned_seconds", "nobody was watching"), ("seconds", "limit")]
)
def test_a_run_stops_by_itself_and_keeps_its_model(room, rule, says):
    run = room.ended(job := room.start(ENDLESS, **{rule: 10}))
    assert says in job.ending and run.snapshots[-1].steps == run.trainer.steps > 0


def test_those_who_share_a_run_stay_independent(room):
    recipe, kept = replace(SMALL, dropout=0.1), [{} for _ in range(5)]
    jobs = [
        room.start(recipe, keep=lambda model, _, own=own: own.update(model=model)) for own in kept
    ]
    stays, stops, steps_once, rejoins, comes_late = jobs
    room.until(lambda: steps(stays) == 7)
    assert len(room.line.works) == 1 and room.worked <= 15
    room.ask(stops, "stop")
    room.ask(steps_once, "step")
    room.ask(rejoins, "pause")
    room.ask(comes_late, "pause")
    room.until(lambda: steps(stays) == 15)
    assert [*map(steps, jobs)] == [15, 7, 8, 7, 7] and not stays.opened
    room.ask(rejoins, "run")
    assert rejoins.work is stays.work and rejoins.joined_at == 15
    room.ended(stays)
    room.ask(comes_late, "run")
    for job, count in ((stays, 30), (stops, 7), (rejoins, 30), (comes_late, 30)):
        assert_as_if_alone(room.ended(job), recipe, count=count)
    assert [own["model"].steps for own in kept] == [30, 7, 8, 30, 30]


def test_a_pause_that_memory_cannot_hold_keeps_the_model(room):
    stays, pauses = (room.start(memory_bytes=1) for _ in range(2))
    room.until(lambda: steps(stays) == 5)
    room.ask(pauses, "pause")
    assert room.ended(pauses).snapshots[-1].steps == 5 and "no memory" in pauses.ending
    assert room.ended(stays).snapshots[-1].steps == 30


def test_newcomers_go_first_and_then_every_job_gets_an_equal_share(room):
    shared, *_ = [room.start(ENDLESS) for _ in range(3)]
    room.until(lambda: steps(shared) == 40)
    late = [room.start(ENDLESS, seed) for seed in (1, 2)]
    room.until(lambda: min(map(steps, late)) == FIRST_STEPS)
    assert steps(shared) == 40
    before = shared.work.cost
    room.until(lambda: late[0].work.cost >= 30)
    assert shared.work.cost - before == pytest.approx(3 * late[1].work.cost, rel=0.1)


def test_only_a_new_run_is_refused_by_a_full_line(room):
    first, _ = (room.start(seed=seed, most_waiting=1) for seed in (0, 1))
    with pytest.raises(InputError, match="Too many"):
        room.start(seed=2, most_waiting=1)
    assert room.start(most_waiting=1).work is first.work


@pytest.mark.parametrize("share", [1, 0.5])
def test_the_estimate_follows_the_crowd(room, share):
    shared, *_ = [room.start(cpu_share=share) for _ in range(4)]
    alone = room.line.outlook(shared).seconds
    others = [room.start(seed=seed, cpu_share=share) for seed in (1, 2)]
    promised = [room.line.outlook(job).seconds for job in (shared, others[0])]
    for job, seconds in zip((shared, others[0]), promised, strict=True):
        room.ended(job)
        assert seconds == pytest.approx(room.now, rel=0.1) and seconds > 1.3 * alone
    assert room.worked / room.now == pytest.approx(share, rel=0.1)


def test_a_slow_machine_is_believed_at_once_and_a_burst_of_pages_only_if_it_lasts():
    def wait_after(seconds, spent):
        pace = Pace()
        for at in range(seconds):
            pace.charge(0.25, spent, at, at + 1, Rules())
        return pace.wait(Claim(10, 1), [], Rules(), seconds)

    assert wait_after(2, spent=0.25) == 40
    assert wait_after(2, spent=1) < 11 and wait_after(100, spent=1) > 39


def test_a_crowded_run_takes_the_break_that_it_announced_and_can_go_on(room):
    jobs = [room.start(seed=seed, round_seconds=60) for seed in range(3)]
    said = room.line.outlook(jobs[0])
    room.until(lambda: all(job.state == "paused" for job in jobs))
    assert said.seconds == 60 == pytest.approx(room.now, abs=3) and jobs[0].on_a_break
    assert said.break_at == pytest.approx(steps(jobs[0]), abs=2)
    room.ask(jobs[1], "run")
    assert_as_if_alone(room.ended(jobs[1]), seed=1)


def test_a_run_that_is_alone_takes_no_break(room):
    job = room.start(round_seconds=10)
    assert room.line.outlook(job).break_at is None and room.ended(job).trainer.steps == 30


def test_urgent_work_is_waited_for(room):
    waiting = [False, True, True]
    job = room.start(should_yield=lambda: bool(waiting) and waiting.pop())
    room.until(lambda: steps(job) == FIRST_STEPS)
    assert not waiting


def test_divergence_keeps_the_last_good_snapshot(room):
    run = room.ended(room.start(replace(SMALL, optimiser="sgd", learning_rate=1e4)))
    assert "lower learning rate" in run.failure
    assert run.snapshots[-1].trace("the").next_logits.abs().max() < 100


def test_going_on_does_not_begin_by_undoing_what_was_learned():
    run = Run("run", Trainer(corpora.from_task("sort"), replace(FAST, steps=100)))
    while not run.is_over:
        run.step()
    run.report()
    run.retire()
    more = run.continued()
    more.step()
    more.report()
    before, after = (report.score.loss for report in more.reports[-2:])
    assert more.reports[-1].step == 101 and after < before + 0.02
