"""Texts that share a pass get what each would get alone."""

import random

import pytest
import torch
from pytest import approx

from engine import InputError
from engine.errors import NumbersOverflowedError
from engine.run import shared_pass, together
from engine.run.generation import Writing
from engine.run.sampling import Sampling
from tests.engine.small_models import DECODERS, DESIGNS, endless, small_model, with_weights


def texts_for(model, dice, count):
    """Of all lengths, some equal and some with a long beginning in common."""
    ids = range(5, model.config.vocab_size)
    shared = dice.choices(ids, k=12)
    texts = [shared * (n % 2) + dice.choices(ids, k=dice.randint(1, 30)) for n in range(count - 2)]
    return [*texts, shared, shared]


def assert_same(ours, alone):
    assert [(it, it.id, it.stop) for it in ours] == [(it, it.id, it.stop) for it in alone]
    assert [it.probability for it in ours] == approx([it.probability for it in alone], abs=1e-4)


@pytest.mark.parametrize("design", [*DECODERS, "translator"])
def test_many_texts_are_each_what_generate_gives(design, monkeypatch):
    monkeypatch.setattr(together, "MOST_TEXTS", 5)
    model = small_model(design)
    texts = texts_for(model, random.Random(1), 8)
    many = model.generate_many(texts, 6, 1.5, top_k=20, seed=range(8))
    assert sum(map(len, many)) > 16
    for seed, (text, steps) in enumerate(zip(texts, many, strict=True)):
        assert_same(steps, list(model.generate(text, 6, 1.5, top_k=20, seed=seed)))


def test_edits_apply_to_every_text():
    model, texts = small_model("rotary"), [[5, 6, 7], [8, 9]]
    many = model.generate_many(texts, 4, 0, edits=iter(["head.0.1"]))
    for text, steps in zip(texts, many, strict=True):
        assert_same(steps, list(model.generate(text, 4, 0, edits="head.0.1")))


@pytest.mark.parametrize("seed", range(3))
def test_a_text_does_not_depend_on_who_comes_and_goes(seed):
    model, dice = endless(small_model("rotary")), random.Random(seed)
    begun = [(model, text, dice.randint(1, 12), Sampling()) for text in texts_for(model, dice, 9)]
    texts = {Writing(*each, seed=n): [] for n, each in enumerate(begun)}
    batch = together.Batch(model, max(map(together.length_needed, texts)))
    while any(text.left for text in texts):
        for text, step in batch.step([it for it in texts if dice.random() < 0.8]).items():
            texts[text].append(step)
    for n, steps in enumerate(texts.values()):
        assert_same(steps, list(Writing(*begun[n], seed=n)))


def test_a_text_may_fill_the_context():
    model = small_model("pre-norm")
    texts = [[5] * (model.config.context - 1), [6] * (model.config.context - 9), [7]]
    for text, steps in zip(texts, model.generate_many(texts, None, 0), strict=True):
        assert_same(steps, list(model.generate(text, None, 0)))


def test_an_overflow_stays_in_its_own_text_and_does_not_linger_in_its_row():
    model = with_weights(
        small_model("pre-norm", tied_output=False),
        lambda it: it["embedding.table"][9].fill_(torch.inf),
    )
    model = endless(model)
    broken, long, late = (Writing(model, it, 4, Sampling(0)) for it in ([9] * 8, [5] * 8, [6]))
    batch = together.Batch(model, 16)
    first = batch.step([long, broken])
    assert isinstance(first[broken], NumbersOverflowedError) and first[long].probability > 0
    steps = [batch.step([long, late])[late] for _ in range(2)]
    assert_same(steps, list(Writing(model, [6], 4, Sampling(0)))[:2])


@pytest.mark.parametrize(
    ("texts", "options", "says"),
    [
        ("one text", {}, "list of texts"),
        ([[5], []], {}, "Text 2: "),
        ([[5], [6]], {"seed": [1]}, "2 texts and 1 seeds"),
    ],
)
def test_a_refusal_names_its_cause(texts, options, says):
    with pytest.raises(InputError, match=says):
        small_model("pre-norm").generate_many(texts, **options)


@pytest.mark.parametrize("design", [it for it in DESIGNS if "n_encoder_layers" not in DESIGNS[it]])
def test_traces_of_one_pass_are_those_of_their_own(design):
    model = small_model(design)
    texts = texts_for(model, random.Random(2), 4)
    for text, trace in zip(texts, shared_pass.record(model, texts), strict=True):
        model.forget()
        alone = model.trace(text)
        assert trace.names == alone.names and trace.nbytes <= 1.1 * alone.nbytes
        for name in alone.names:
            torch.testing.assert_close(trace[name], alone[name], atol=2e-4, rtol=1e-4)
        torch.testing.assert_close(trace.next_logits, alone.next_logits, atol=2e-4, rtol=1e-4)


def test_one_traces_overflow_is_no_others():
    model = with_weights(
        small_model("pre-norm", tied_output=False),
        lambda weights: weights["embedding.table"][9].fill_(torch.inf),
    )
    broken, whole = shared_pass.record(model, [[5, 9], [5, 6]])
    assert broken["final"].isnan().any()
    torch.testing.assert_close(whole["final"], model.trace([5, 6])["final"])
