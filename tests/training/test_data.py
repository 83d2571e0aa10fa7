import math
import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
import torch

from engine.errors import InputError
from engine.run.sampling import seeded
from engine.tokenizers import WordTokenizer
from engine.training import corpora, tasks, translation
from engine.training.datasets import IGNORED


@pytest.mark.parametrize("tokens", ["char", "word", "bpe"])
@pytest.mark.parametrize("text", ["", "a", "far too short to learn from"])
def test_a_short_text_is_refused(text, tokens):
    with pytest.raises(InputError, match="too short"):
        corpora.from_text(text, tokens)


def test_a_text_that_the_tokenizer_does_not_know_is_refused(text):
    with pytest.raises(InputError, match="unknown to the tokenizer"):
        corpora.from_text(text, WordTokenizer(["zebra"]))


def test_the_last_tenth_is_held_out_and_targets_are_shifted():
    data = corpora.from_text("abc" * 300 + "xy" * 50, "char", 8)
    assert data.tokenizer.decode(data.held_out_ids.tolist()) == "xy" * 50
    batch = data.batch(2000, seeded(0))
    assert set(data.tokenizer.decode(batch.targets.flatten().tolist())) == set("abc")
    assert torch.equal(batch.inputs[:, 1:], batch.targets[:, :-1])


def test_masked_batches_hide_most_of_what_they_ask_for(datasets):
    data, generator = datasets["masked"], seeded(0)
    for _ in range(10):
        batch = data.batch(100, generator)
        asked, hidden = batch.targets != IGNORED, batch.inputs == data.tokenizer.roles["mask"]
        assert asked.any(dim=1).all()
        assert not (hidden & ~asked).any()
        assert 0.7 < hidden.sum() / asked.sum() < 0.9


def test_the_bigram_baseline_agrees_with_a_plain_count(text, data):
    cut = int(len(text) * 0.9)
    followers, alone = defaultdict(Counter), Counter(text[:cut])
    for before, after in pairwise(text[:cut]):
        followers[before][after] += 1

    def chance(before, after):
        return (followers[before][after] + alone[after] / cut) / (followers[before].total() + 1)

    losses = [-math.log(chance(*pair)) for pair in pairwise(text[cut:])]
    assert data.bigram_loss == pytest.approx(sum(losses) / len(losses), abs=0.02)


def test_the_bigram_baseline_at_its_extremes():
    coin_tosses = "".join(random.Random(0).choices("ab", k=20_000))
    assert corpora.from_text(coin_tosses).bigram_loss == pytest.approx(math.log(2), abs=0.01)
    assert corpora.from_text("abc" * 500).bigram_loss == pytest.approx(0, abs=0.001)
    assert math.isfinite(corpora.from_text("ab" * 450 + "xy" * 50).bigram_loss)


@pytest.mark.parametrize(
    ("task", "is_right"),
    [
        ("copy", lambda q, a: a == q),
        ("reverse", lambda q, a: list(a) == list(reversed(q))),
        ("sort", lambda q, a: Counter(a) == Counter(q) and all(x <= y for x, y in pairwise(a))),
        ("add", lambda q, a: int(a) == sum(map(int, q.split("+")))),
    ],
)
def test_task_answers_are_right_and_held_out_questions_unseen(task, is_right):
    seen, unseen = tasks.problems(task, 5000), tasks.problems(task, 300, held_out=True)
    assert all(is_right(question.removesuffix("="), answer) for question, answer in seen + unseen)
    assert not set(seen) & set(unseen)


def test_held_out_sentence_pairs_are_unseen_with_or_without_a_full_stop():
    def english(pairs):
        return {sentence.removesuffix(" .") for sentence, _ in pairs}

    assert not english(translation.pairs(10_000)) & english(translation.pairs(500, held_out=True))
