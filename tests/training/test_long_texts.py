"""A corpus is cut into tokens quickly, in parts that change nothing, and can be given up."""

import random

import pytest
import tokenizers

from engine.errors import InputError
from engine.tokenizers import corpus_trainer
from engine.tokenizers.bpe import CHUNK_PATTERN
from engine.tokenizers.bpe_trainer import learn_merges, tokenizer_from
from engine.tokenizers.corpus_trainer import train_on_corpus
from engine.training import corpora, long_texts
from tests.awkward import AWKWARD

KINDS = ["char", "word", "bpe"]


def unspaced(count, first=0x4E00):
    letters = [chr(first + number) for number in range(300)]
    chances = [1 / rank for rank in range(1, 301)]
    return "".join(random.Random(0).choices(letters, chances, k=count))


@pytest.mark.parametrize("words", ["मैं रोज़ विद्यालय जाता", "می\u200cخواهم بروم", "กินข้าว ที่นี่"])
def test_a_common_word_with_marks_becomes_one_token(words):
    text = f" {words}" * 300
    for tokenizer in (
        corpora.from_text(text, "bpe").tokenizer,
        tokenizer_from(learn_merges(text, 99)),
    ):
        tokens = [tokenizer.token(id_) for id_ in tokenizer.encode(f" {words}")]
        assert tokens == [f" {word}" for word in words.split()]


def test_it_cuts_text_as_a_byte_level_bpe_from_tokenizers_does(text):
    text += " मैं रोज़ विद्यालय जाता" * 50
    steps = tokenizers.pre_tokenizers
    reference = tokenizers.Tokenizer(tokenizers.models.BPE())
    reference.pre_tokenizer = steps.Sequence(
        [
            steps.Split(tokenizers.Regex(CHUNK_PATTERN), "isolated"),
            steps.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    alphabet = steps.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=456, initial_alphabet=alphabet)
    reference.train_from_iterator([text], trainer)
    ours = train_on_corpus(text, 200)
    assert ours.vocab_size == 456
    assert ours.decode(ours.encode(text)) == text
    # Only the order among equally common pairs may differ.
    for tokenizer in (ours, tokenizer_from(learn_merges(text, 200))):
        assert len(tokenizer.encode(text)) == pytest.approx(len(reference.encode(text)), rel=0.005)


def test_a_sample_from_all_over_a_long_text_serves_as_well_as_the_whole(monkeypatch):
    text = unspaced(40_000) + unspaced(40_000, first=0xAC00)
    whole = train_on_corpus(text, 300)
    monkeypatch.setattr(corpus_trainer, "SAMPLE_BYTES", 60_000)
    assert len("".join(corpus_trainer._sample(text)).encode()) <= 60_000
    sampled = train_on_corpus(text, 300)
    assert len(sampled.encode(text)) == pytest.approx(len(whole.encode(text)), rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_working_in_parts_changes_no_token(kind, text, monkeypatch):
    monkeypatch.setattr(long_texts, "PART", 1)
    text = "  \n".join([*AWKWARD, "猫が、鼠を。[MASK] ΟΔΟΣ isn’t", text[:3000]])
    data = corpora.from_text(text, kind, 16, "masked")
    assert data.train_ids.tolist() == data.tokenizer.encode(text[: int(len(text) * 0.9)])


def test_a_text_with_no_break_in_it_still_comes_in_parts():
    text = unspaced(50_000)
    found = list(long_texts.parts(text))
    assert "".join(found) == text
    assert list(map(len, found)) == [20_000, 20_000, 10_000]


@pytest.mark.parametrize("kind", KINDS)
def test_progress_rises_to_one_and_can_cancel(kind, text):
    shares = []
    corpora.from_text(text, kind, progress=shares.append)
    assert len(shares) > 10
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)

    def cancel(share):
        raise InputError("Cancelled.")

    with pytest.raises(InputError, match="Cancelled"):
        corpora.from_text(text, kind, progress=cancel)
