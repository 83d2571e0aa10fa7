import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from engine.checkpoints.native import to_bytes
from engine.errors import InputError
from engine.model import Probe
from engine.run.sampling import seeded
from engine.training import corpora, inspection, loop
from engine.training.datasets import IGNORED
from engine.training.loop import Trainer, TrainingStoppedError
from engine.training.recipes import FAST, PAPER, customised, paper_peak_rate, suited
from engine.training.tasks import TASKS
from tests.exhaustive import only_when_exhaustive


@pytest.mark.parametrize("tokens", ["char", only_when_exhaustive("word"), "bpe"])
def test_fast_beats_the_bigram_table(trained, tokens):
    data = corpora.from_world(tokens, context=32, count=4000)
    assert trained(data, replace(FAST, steps=120)).score().loss < data.bigram_loss - 0.2


def test_a_short_text_gets_fewer_steps_and_a_better_held_out_loss(trained, text):
    data, usual = corpora.from_text(text[:4000], "char", 32), replace(FAST, steps=200)
    shorter = suited(usual, data)
    assert trained(data, shorter).score().loss < trained(data, usual).score().loss
    assert suited(FAST, corpora.from_text(text * 10)) == FAST
    assert suited(PAPER, data) == PAPER


def test_the_papers_recipe_beats_the_bigram_table(trained, small, data):
    recipe = small(PAPER, steps=400, warm_up=100, learning_rate=paper_peak_rate(32, 100))
    assert trained(data, recipe).score().loss < data.bigram_loss


# The manual's example always trains "add".
@pytest.mark.parametrize("task", [only_when_exhaustive(it) if it == "add" else it for it in TASKS])
def test_fast_learns_to_answer_unseen_questions(trained, task):
    data = corpora.from_task(task)
    trainer = trained(data, replace(FAST, steps=400 if task == "add" else 120))
    assert trainer.score(whole=True).accuracy > 0.8
    model = trainer.snapshot()
    right = ["".join(model.generate(q, temperature=0)) == answer for q, answer in data.questions]
    assert sum(right) >= 3


@pytest.mark.parametrize("objective", ["masked", "translate"])
def test_the_other_objectives_learn(trained, small, datasets, objective):
    data = datasets[objective]
    assert trained(data, small(steps=100)).score().loss < 0.75 * data.uniform_loss


def test_a_sample_translation_stands_apart_from_its_source(small, datasets):
    data = datasets["translate"]
    (shown, _, right), *_ = inspection.samples(Trainer(data, small()).snapshot(), data)
    assert (shown.removesuffix(" → "), right) == data.questions[0] != (shown, right)


def test_a_seed_gives_the_same_model_beside_other_runs(trained, small, data):
    def model(seed):
        torch.rand(seed + 1)  # the shared generator must not matter
        return to_bytes(trained(data, small(steps=25, dropout=0.1), seed).snapshot())

    alone = model(0)
    with ThreadPoolExecutor(3) as pool:
        first, other, second = pool.map(model, [0, 1, 0])
    assert first == alone == second
    assert other != alone


def test_training_leaves_the_shared_generator_alone(trained, small, data):
    before = torch.get_rng_state()
    trained(data, small(PAPER))
    assert torch.equal(torch.get_rng_state(), before)


def test_watching_a_run_does_not_change_it(trained, small, data):
    recipe = small(dropout=0.1)
    watched = Trainer(data, recipe)
    for _ in watched.run():
        watched.score(), watched.gradient_sizes(), watched.snapshot().trace("the")
    assert to_bytes(watched.snapshot()) == to_bytes(trained(data, recipe).snapshot())


def test_paired_runs_see_the_same_batches(trained, small, data):
    one, other = trained(data, small()), trained(data, small(PAPER, n_layers=2))
    assert torch.equal(one.last_batch.inputs, other.last_batch.inputs)


def test_a_snapshot_stays_as_it_was(small, data):
    trainer = Trainer(data, small())
    snapshot = trainer.snapshot()
    before = to_bytes(snapshot)
    trainer.step(0)
    assert to_bytes(snapshot) == before != to_bytes(replace(trainer.snapshot(), steps=0))


def test_going_on_from_a_model_keeps_what_it_knew(trained, small, data):
    first = trained(data, small(steps=30))
    model = first.snapshot()
    before = to_bytes(model)
    assert Trainer(data, FAST, start=model).score().loss == pytest.approx(first.score().loss)
    second = trained(data, small(steps=60), start=model)
    assert second.score().loss < first.score().loss
    assert second.snapshot().steps == 90
    assert to_bytes(model) == before


def test_the_whole_score_counts_every_held_out_token_once(trained, small, data):
    trainer = trained(data, small())
    model, ids, total = trainer.snapshot(), data.held_out_ids.long(), 0.0
    for first in range(0, len(ids) - 1, data.context):
        window = ids[first : first + data.context + 1]
        logits = model.trace(window[:-1].tolist()).logits
        total += float(F.cross_entropy(logits, window[1:], reduction="sum"))
    assert trainer.score(whole=True).loss == pytest.approx(total / (len(ids) - 1), abs=1e-4)


@pytest.mark.parametrize("at_once", [1, loop.LOGITS_AT_ONCE])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_gradient_is_torchs_cross_entropys(small, datasets, monkeypatch, smoothing, at_once):
    monkeypatch.setattr(loop, "LOGITS_AT_ONCE", at_once)
    data, recipe = datasets["translate"], small(PAPER, dropout=0.0, label_smoothing=smoothing)
    ours, oracle, batch = Trainer(data, recipe), Trainer(data, recipe), data.batch(8, seeded(0))
    assert (batch.targets == IGNORED).any()
    losses = ours.learn(batch, rate=0.0)
    logits = oracle.logits(batch, Probe()).transpose(1, 2)
    F.cross_entropy(logits, batch.targets, label_smoothing=smoothing).backward()
    torch.testing.assert_close(losses, F.cross_entropy(logits, batch.targets, reduction="none"))
    for mine, theirs in zip(ours.network.parameters(), oracle.network.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, theirs.grad)
    blocks = [*oracle.network.encoder.blocks, *oracle.network.stack.blocks]
    sizes = [float(torch.cat([w.grad.flatten() for w in b.parameters()]).norm()) for b in blocks]
    assert ours.gradient_sizes() == pytest.approx(sizes, rel=1e-4)


def test_a_run_by_the_clock_ends_when_its_time_is_spent(small, data, monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr(loop.time, "perf_counter", lambda: next(ticks))
    reports = list(Trainer(data, small(steps=2)).run(seconds=5))
    assert [report.done for report in reports] == [0.2, 0.4, 0.6, 0.8, 1.0]
    assert reports[-1].rate < reports[0].rate


def test_an_exploding_loss_stops_the_run(trained, small, data):
    with pytest.raises(TrainingStoppedError, match=r"exploded to .* lower learning rate"):
        trained(data, small(learning_rate=50.0))


def test_numbers_that_turn_nan_stop_the_run_and_are_never_snapshotted(small, data):
    trainer = Trainer(data, small())
    trainer.network.embedding.table.data.fill_(math.nan)
    with pytest.raises(TrainingStoppedError, match="stopped being a number at step 1"):
        trainer.step(0)
    with pytest.raises(TrainingStoppedError, match="weights stopped being numbers"):
        trainer.snapshot()


@pytest.mark.parametrize("action", [lambda t: t.step(0), Trainer.score], ids=["step", "score"])
def test_running_out_of_memory_is_explained(small, data, action):
    def too_much_for_a_gpu(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    trainer = Trainer(data, small())
    for failure in (too_much_for_a_gpu, lambda *_: torch.empty(2**60, dtype=torch.uint8)):
        trainer.final_vectors = failure
        with pytest.raises(TrainingStoppedError, match="ran out of memory"):
            action(trainer)
    trainer.final_vectors = lambda *_: torch.ones(2) @ torch.ones(3)
    with pytest.raises(RuntimeError, match="size"):
        action(trainer)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"d_model": 50, "n_heads": 4}, "width of 50 can't be shared equally among 4 heads"),
        ({"d_model": 12, "n_heads": 4}, "even width"),
        ({"d_model": 2**17, "n_layers": 48}, "GB of memory"),
        ({"batch_tokens": 10**12}, "GB of memory"),
        ({"n_layers": 10**9}, "absurd"),
        ({"steps": 0}, "number of steps must be a positive"),
        ({"n_heads": -1}, "number of heads must be a positive"),
        ({"learning_rate": math.nan}, "learning rate must be a positive"),
    ],
)
def test_bad_settings_are_refused_before_a_model_is_built(data, monkeypatch, changes, cause):
    monkeypatch.setattr(loop, "untrained", lambda *_: pytest.fail("it was allocated"))
    with pytest.raises(InputError, match=cause):
        Trainer(data, customised(FAST, **changes))


def test_training_does_not_import_torchs_compiler():
    script = (
        "import sys, torch\n"
        "from engine.training import corpora, estimate, loop, recipes\n"
        "for recipe in recipes.RECIPES.values():\n"
        "    trainer = loop.Trainer(corpora.from_text('abc' * 99), recipe)\n"
        "    trainer.step(0), trainer.score(), trainer.gradient_sizes(), trainer.snapshot()\n"
        "estimate.estimate_seconds(trainer.network.config, recipe, trainer.device)\n"
        "assert 'torch._dynamo' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
