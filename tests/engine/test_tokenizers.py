import random
import shutil
from collections import Counter
from itertools import pairwise

import pytest
import regex
import tiktoken
import tiktoken.load
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken_ext.openai_public import r50k_pat_str

from engine import InputError
from engine.checkpoints import catalogue, pretrained
from engine.tokenizers import BytePairTokenizer, CharacterTokenizer, WordTokenizer, display
from engine.tokenizers.bpe import CHUNK_PATTERN
from engine.tokenizers.bpe_trainer import learn_merges, tokenizer_from
from tests.awkward import AWKWARD
from tests.exhaustive import each_of

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
FRAGMENTS = [
    " ",
    "  ",
    "\n",
    "\u00a0",
    "'s",
    "'LL",
    "a",
    "The",
    "12",
    "é",
    "🍕",
    "東",
    ".",
    "\ufffd",
]
texts = st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join)
TRAINED = tokenizer_from(learn_merges(" ".join(AWKWARD * 2), 150))


@pytest.mark.parametrize("name", each_of(catalogue.DOWNLOADED))
def test_ids_agree_with_transformers(name, load_model, folder_of, reference_tokenizer):
    ours, reference = load_model(name).tokenizer, reference_tokenizer(name)
    # AutoTokenizer leaves out SmolLM2's rule that splits off digits, which shows in "  0".
    as_published = reference
    if name.startswith("smollm2"):
        as_published = transformers.PreTrainedTokenizerFast.from_pretrained(folder_of(name))

    @seeded
    @given(texts)
    def check(text):
        assert ours.framed(ours.encode(text)) == as_published(text).input_ids

    check()
    for text in AWKWARD:
        assert ours.framed(ours.encode(text)) == reference(text).input_ids, text


def test_gpt2_agrees_with_tiktokens_own_reading_of_the_merges(load_model, folder_of, monkeypatch):
    import huggingface_hub

    source, ours = catalogue.DOWNLOADED["gpt2"], load_model("gpt2").tokenizer
    merges = huggingface_hub.hf_hub_download(source.repo, "merges.txt", revision=source.commit)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    vocabulary = str(folder_of("gpt2") / "vocab.json")
    ranks = tiktoken.load.data_gym_to_mergeable_bpe_ranks(merges, vocabulary)
    specials = {"<|endoftext|>": 50256}
    reference = tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens=specials
    )
    assert {ours.piece(id_): id_ for id_ in range(50256)} == ranks
    for text in AWKWARD:
        assert ours.encode(text) == reference.encode(text, allowed_special="all")


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "trained"])
def test_bpe_round_trips_and_shows_any_text(name, load_model):
    tokenizer = TRAINED if name == "trained" else load_model(name).tokenizer

    def check(text):
        ids = tokenizer.encode(text)
        assert (tokenizer.decode(ids) == text) == (not tokenizer.skipped(text))
        for part in (ids, ids[1:], ids[:-1], ids[::-1]):  # also with characters broken up
            labels = display.labels(tokenizer, part)
            assert len(labels) == len(part)
            assert all(label.strip() and "\ufffd" not in label for label in labels)

    seeded(given(texts)(check))()
    for text in AWKWARD:
        assert not tokenizer.skipped(text)
        check(text)


def test_a_character_that_has_no_token_is_refused_not_dropped(load_model):
    with pytest.raises(InputError, match=r"no token for the character U\+0004"):
        load_model("smollm2").trace("end of \x04 transmission")


def test_a_million_spaces_round_trip(load_model):
    tokenizer, text = load_model("gpt2").tokenizer, "a" + " " * 1_000_000 + "b"
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_half_a_surrogate_pair_becomes_a_question_mark(load_model):
    text = "a \ud83d \ud83d"
    trained = [WordTokenizer.train(text), CharacterTokenizer.train(text)]
    trained += [tokenizer_from(learn_merges(text, 5)), load_model("bert").tokenizer]
    for tokenizer in trained:
        assert tokenizer.encode(text) == tokenizer.encode("a ? ?")


def test_wordpiece(load_model):
    model = load_model("bert")
    assert model.trace("Unaffable 🍕 [MASK]").tokens == (
        ["[CLS]", "una", "##ffa", "##ble", "[UNK]", "[MASK]", "[SEP]"]
    )
    assert model.tokenizer.unknown_text("I like 🍕 a lot") == ["🍕"]
    assert model.tokenizer.decode(model.tokenizer.encode("Unaffable cat")) == "unaffable cat"


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_an_older_folder_with_no_tokenizer_json(name, reference_tokenizer, folder_of, tmp_path):
    reference = reference_tokenizer(name)
    reference.backend_tokenizer.model.save(str(tmp_path))
    for file in ("config.json", "tokenizer_config.json"):
        shutil.copy(folder_of(name) / file, tmp_path)
    (tmp_path / "added_tokens.json").write_text(f'{{"glassformer": {len(reference)}}}')
    ours = pretrained.read_tokenizer(tmp_path, catalogue.HubModel("local"))
    for text in AWKWARD:
        assert ours.framed(ours.encode(text)) == reference(text).input_ids, text
    assert ours.encode("glassformer") == [len(reference)]


def test_the_word_tokenizer():
    tokenizer = WordTokenizer.train("The cat isn't sat. The café")
    specials = ["<PAD>", "<UNK>", "<BOS>", "<EOS>"]
    assert tokenizer.vocabulary == [*specials, ".", "café", "cat", "isn't", "sat", "the"]
    assert tokenizer.encode("THE Cat isn’t  SAT.") == [9, 6, 7, 8, 4]
    assert tokenizer.decode([9, 6, 8, 4]) == "the cat sat."
    assert tokenizer.encode("cafe\u0301 zyx <EOS>") == [5, 1, 3]
    assert tokenizer.unknown_text("the zyx 👩\u200d👧 cat") == ["zyx", "👩\u200d👧"]
    assert WordTokenizer.train("b a b c c c", most=2).entries == ["b", "c"]


def test_a_mask_is_special_only_where_there_is_one():
    assert WordTokenizer(["mask"], mask=True).encode("[MASK]") == [4]
    assert WordTokenizer(["mask"]).encode("[MASK]") == [1, 4, 1]
    assert BytePairTokenizer.from_merged([], mask=True).encode("[MASK]") == [256]


@seeded
@given(texts)
def test_characters_round_trip(text):
    tokenizer = CharacterTokenizer.train(text)
    assert tokenizer.decode(tokenizer.encode(text)) == text


def naive_merges(text, most):
    """Count everything again for each merge. Ties go to the pair that sorts first."""
    words = [[bytes([byte]) for byte in w.encode()] for w in regex.findall(CHUNK_PATTERN, text)]
    merges = []
    while len(merges) < most:
        counts = Counter(pair for word in words for pair in pairwise(word))
        best = min(counts, key=lambda pair: (-counts[pair], pair), default=None)
        if counts[best] < 2:
            break
        merges.append((*best, counts[best]))
        for word in words:
            at = 0
            while at < len(word) - 1:
                if (word[at], word[at + 1]) == best:
                    word[at : at + 2] = [b"".join(best)]
                at += 1
    return merges


@pytest.mark.parametrize("seed", range(20))
def test_the_trainer_agrees_with_a_naive_one(seed):
    draw = random.Random(seed)
    letters = draw.choice(["ab", "aab", "abcde", "aé東"])
    text = " ".join("".join(draw.choices(letters, k=draw.randint(1, 12))) for _ in range(80))
    ours = [(merge.left, merge.right, merge.count) for merge in learn_merges(text, 60)]
    assert len(ours) > 10
    assert ours == naive_merges(text, 60)


def test_the_merges_shown_end_at_the_real_tokens(load_model):
    tokenizer = load_model("gpt2").tokenizer
    for chunk in regex.findall(CHUNK_PATTERN, " ".join(AWKWARD) + " unbelievably"):
        pieces = [tokenizer.piece(id_) for id_ in tokenizer.encode(chunk)]
        assert tokenizer.merge_steps(chunk)[-1][0] == pieces


def test_bytes_are_grouped_under_their_character():
    bytes_only = BytePairTokenizer.from_merged([])
    shown = display.show(bytes_only, bytes_only.encode("a東 "))
    assert [token.label for token in shown] == ["a", "東 1/3", "東 2/3", "東 3/3", "·"]
    assert [token.hex for token in shown[1:4]] == ["E6", "9D", "B1"]
    assert display.labels(bytes_only, [0xE6, 0x9D]) == ["‹E6›", "‹9D›"]


def test_what_prints_as_nothing_is_shown():
    assert display.visible(" a\n\t\r\u200b\u202e") == "·a↵⇥␍‹U+200B›‹U+202E›"
    assert display.visible("\u0301") == "◌\u0301"


@pytest.mark.parametrize("name", ["gpt2", "bert", "smollm2"])
def test_every_token_has_a_label(name, load_model):
    model = load_model(name)
    for id_ in range(model.config.vocab_size):
        label = display.label(model.tokenizer, id_)
        assert label.strip() and "\ufffd" not in label


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("tiny-encoder", ["It’s", "Zebra", "[MASK]", "🍕", "!"]),
        ("bert", ["It", "’", "s", "Zebra", "[MASK]", "🍕", "!"]),
        ("gpt2", ["It", "’", "’", "s", " ", " Z", "ebra", " [", "MAS", "K", "]", " 🍕", *"🍕🍕!"]),
    ],
)
def test_each_token_knows_where_it_was_read(load_model, name, read):
    text = "It’s  Zebra [MASK] 🍕!"
    assert [text[a:b] for a, b in load_model(name).tokenizer.spans(text)] == read
