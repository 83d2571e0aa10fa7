import pytest
import tokenizers

from engine.analysis import tokenizing
from engine.tokenizers import BytePairTokenizer, CharacterTokenizer, WordTokenizer
from engine.tokenizers.bpe_trainer import learn_merges
from engine.tokenizers.hub import HubTokenizer

WORDS = WordTokenizer(["the", "cat", "sat"])


@pytest.mark.parametrize(
    ("tokenizer", "text", "returned", "losses"),
    [
        (BytePairTokenizer.from_merged([]), "Naïve  🙂", "Naïve  🙂", []),
        (WORDS, "The cat", "the cat", ["case"]),
        (WORDS, "the  cat", "the cat", ["spacing"]),
        (WORDS, "the dog sat", "the <UNK> sat", ["1 unknown"]),
        (CharacterTokenizer("ab "), "a bxy", "a b<UNK><UNK>", ["2 unknown"]),
    ],
)
def test_a_round_trip_names_what_was_lost(tokenizer, text, returned, losses):
    found = tokenizing.round_trip(tokenizer, text)
    assert (found.exact, found.losses) == (text == returned, losses)
    assert ["".join(side) for side in zip(*found.changes, strict=True)] == [text, returned]


def test_a_batch_is_framed_and_padded():
    rows = tokenizing.padded_batch(WORDS, ["cat", "the cat sat"])
    assert [" ".join(map(WORDS.token, row)) for row in rows] == [
        "<BOS> cat <EOS> <PAD> <PAD>",
        "<BOS> the cat sat <EOS>",
    ]


def test_each_merge_joins_the_commonest_pair():
    merges = list(learn_merges("aaab aaab ab", 2))
    tokenizer, ids = tokenizing.after_merges(merges[:1], "aaab")
    assert [tokenizer.piece(id_) for id_ in ids] == [b"aa", b"a", b"b"]


def test_chunks():
    assert tokenizing.first_chunk(" don't go") == " don"
    assert tokenizing.longest_word("a naïveté beats extraordinarily", 10) == " naïveté"


def test_the_likeliest_cut_is_the_one_that_unigram_makes():
    scores = {"<unk>": 0.0, "▁": -2.0, "a": -3.0, "b": -3.5, "▁a": -6.0, "ab": -4.0, "▁ab": -7.0}
    inner = tokenizers.Tokenizer(tokenizers.models.Unigram([*scores.items()], 0))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    inner.add_special_tokens(["<unk>"])
    tokenizer = HubTokenizer(inner, {"unk_token": "<unk>"})
    cuts = tokenizing.likeliest_cuts(" ab", tokenizer.log_chances, 3)
    assert cuts == [(-6, (" ", "ab")), (-7, (" ab",)), (-8.5, (" ", "a", "b"))]
    assert [*map(tokenizer.token, tokenizer.encode("ab"))] == [*cuts[0].pieces]
    assert not tokenizing.likeliest_cuts("<unk>", tokenizer.log_chances, 3)
