import math
import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
import torch

from engine.errors import InputError
from engine.sampling import seeded
from engine.tokenizers import WordTokenizer
from engine.training import corpora, tasks, translation
from engine.training.datasets import IGNORED
from engine.training.text_files import MOST_BYTES, decode_text, read_text

TEXTS = [
    "Hi",
    "plain words\non two lines\n",
    "café\n",
    "€5 for the blo€d orange, and my daughtßr\n",
    "“Quoted” from its first byte\n",
    "Zoë’s “naïve” café — crème brûlée, 5 €.\nÀ bientôt, señor Müller…\n",
    "Größe, Übermaß und Käse.\nÉté à Besançon.\n" * 200,
    "only one accent in a long text\n" * 2000 + "déjà\n",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_text_reads_the_same_however_it_was_saved(encoding, line_end):
    for text in TEXTS:
        assert decode_text(text.replace("\n", line_end).encode(encoding), "file") == text


def test_other_scripts_and_decomposed_accents_are_read():
    text = "猫が鼠を追いかけた。 Кошка 🐈 قطة\n"
    for encoding in ("utf-8", "utf-16"):
        assert decode_text(text.encode(encoding), "file") == text
    assert decode_text(("\ufeff" + text).encode("utf-16-be"), "file") == text
    assert decode_text("cafe\u0301".encode(), "file") == "café"


def test_utf_8_is_never_mistaken_for_windows_1252(text):
    for extra in ("巨驹临扛", "Ж", "€", "\x1b[32mgreen\x1b[0m é"):
        for mixed in (extra + text[:1500], text[:300] + extra + text[300:1500]):
            assert decode_text(mixed.encode(), "file") == mixed


def test_utf_16_without_its_mark_is_refused_rather_than_misread():
    with pytest.raises(InputError, match=r"unusual encoding\. Save it as UTF-8"):
        decode_text("un café, merci".encode("utf-16-le"), "file")


@pytest.mark.parametrize("content", [b"", b" \r\n\t", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_refused(content):
    with pytest.raises(InputError, match=r"notes\.txt is empty"):
        decode_text(content, "notes.txt")


def test_binary_files_are_refused():
    rng = random.Random(0)
    noise = [rng.randbytes(size) for size in (200, 201, 1000, 50_000) for _ in range(25)]
    headed = [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + noise[0], b"%PDF-1.7\n" + noise[-1]]
    for content in (*noise, *headed, bytes(500), bytes(range(256)) * 8, bytes(range(1, 32)) * 20):
        with pytest.raises(InputError, match="binary"):
            decode_text(content, "file")


def test_a_large_or_missing_file_is_refused(tmp_path):
    path = tmp_path / "large.txt"
    with pytest.raises(InputError, match="can't be read: No such file"):
        read_text(path)
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(InputError, match=r"too large.* 20 MB"):
        read_text(path)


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
