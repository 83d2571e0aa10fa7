"""Other people's tokenizers give the ids and texts that `transformers` does, or are refused."""

import json
import random
from string import ascii_letters

import pytest
import tokenizers
import transformers

import engine
from engine import InputError
from engine.checkpoints import catalogue, pretrained
from engine.run import generation
from engine.run.sampling import Sampling
from tests.engine.small_models import save_byte_fallback_tokenizer

TEXTS = ["Hello, Café 東京", "a <s> b</s>  <X> c <x> <|endoftext|>", "[CLS] [MASK] a <new>  b<NEW>"]
STRIPPING = {"content": "<X>", "lstrip": True, "rstrip": True, "normalized": False}


@pytest.fixture
def byte_fallback(published):
    folder = published("llama")
    reference = save_byte_fallback_tokenizer(folder)
    return engine.load(folder), reference


def written(model, prompt, ids, monkeypatch):
    """The steps of a generation that is made to choose `ids`."""
    chosen = iter(ids)
    monkeypatch.setattr(generation, "one_draw", lambda *_: next(chosen))
    return list(generation.Writing(model, model.encode(prompt), len(ids), Sampling()))


@pytest.mark.parametrize("prompt", ["a", "é"])
@pytest.mark.parametrize("text", ["é€", "東京 🍕🍕 a", "\ufffdé"])
def test_generated_bytes_join_up_to_the_decoded_text(prompt, text, byte_fallback, monkeypatch):
    model, reference = byte_fallback
    ids = reference(prompt + text).input_ids
    steps = written(model, prompt, ids[len(model.encode(prompt)) :], monkeypatch)
    assert "".join(steps) == text
    assert model.tokenizer.decode(ids) == reference.decode(ids)


def test_loose_bytes_spoil_no_other_character(byte_fallback, monkeypatch):
    model, reference = byte_fallback
    rng = random.Random(0)
    for _ in range(10):
        data = bytes(rng.choices("aé€🍕".encode(), k=30))
        ids = reference.convert_tokens_to_ids([f"<0x{byte:02X}>" for byte in data])
        assert "".join(written(model, "a", ids, monkeypatch)) == data.decode(errors="ignore")


def older_folder(published, family, vocabulary, files):
    folder = published(family)
    (folder / "tokenizer.json").unlink()
    if vocabulary == "bpe":
        entries = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), "He", "<s>", "</s>"]
        numbered = {entry: id_ for id_, entry in enumerate([*entries, "<|endoftext|>"])}
        files = {"vocab.json": numbered, **files}
        (folder / "merges.txt").write_text("#version: 0.2\nH e\n")
    else:
        entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<s>", "</s>", "東", "##é"]
        entries += [*ascii_letters, *(f"##{letter}" for letter in ascii_letters)]
        (folder / "vocab.txt").write_text("\n".join(entries), encoding="utf-8")
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


SETTINGS, SPECIALS = "tokenizer_config.json", "special_tokens_map.json"
EITHER_KIND = [
    {},
    {SETTINGS: {"add_bos_token": True}},
    {SETTINGS: {"add_bos_token": True, "add_eos_token": True}, SPECIALS: {"bos_token": "<s>"}},
    {SETTINGS: {"eos_token": "<s>"}, SPECIALS: {"eos_token": "</s>", "mask_token": STRIPPING}},
    {SPECIALS: {"additional_special_tokens": ["<X>", "<new>"]}},
    {SETTINGS: {"additional_special_tokens": ["<X>"], "image_token": "<new>"}},
    {SPECIALS: {"cls_token": "<s>", "sep_token": "</s>", "unk_token": "[PAD]"}},
    {SPECIALS: {"pad_token": "<X>"}, "added_tokens.json": {"<X>": 301, "<new>": 300}},
    {SETTINGS: {"added_tokens_decoder": {"300": STRIPPING}}, SPECIALS: {"pad_token": "<new>"}},
    {SETTINGS: {"add_prefix_space": True, "do_lower_case": False, "tokenize_chinese_chars": False}},
    {SETTINGS: {"split_special_tokens": True, "strip_accents": False}},
]


@pytest.mark.parametrize(
    ("family", "vocabulary", "files"),
    [
        *(("gpt2", "bpe", files) for files in EITHER_KIND),
        *(("bert", "words", files) for files in EITHER_KIND),
        ("gpt2", "words", {SETTINGS: {"tokenizer_class": "BertTokenizer"}}),
        ("bert", "words", {SETTINGS: {"tokenizer_class": "DistilBertTokenizer"}}),
        ("bert", "words", {SETTINGS: {"tokenizer_class": "ElectraTokenizer"}}),
        ("llama", "bpe", {SETTINGS: {"tokenizer_class": "GPT2TokenizerFast"}}),
    ],
)
def test_a_folder_with_no_tokenizer_json_agrees(family, vocabulary, files, published):
    folder = older_folder(published, family, vocabulary, files)
    ours = pretrained.read_tokenizer(folder, catalogue.HubModel("local"))
    reference = transformers.AutoTokenizer.from_pretrained(folder)
    for text in TEXTS:
        assert ours.framed(ours.encode(text)) == reference(text).input_ids, text
    assert ours.named_tokens == reference.special_tokens_map


@pytest.mark.parametrize(
    ("family", "vocabulary", "settings", "message"),
    [
        ("bert", "words", {"tokenizer_class": "BertJapaneseTokenizer"}, "a BertJapaneseTokenizer"),
        ("bert", "bpe", {"tokenizer_class": "RobertaTokenizer"}, "a RobertaTokenizer"),
        ("llama", "bpe", {}, "a LlamaTokenizer"),
        ("gpt2", "bpe", {"auto_map": {"AutoTokenizer": ["a.B", None]}}, "remote code"),
        ("gpt2", "words", {}, "GPT2Tokenizer, but it has no vocab.json"),
    ],
)
def test_a_class_whose_rules_are_not_in_its_files(family, vocabulary, settings, message, published):
    with pytest.raises(InputError, match=message):
        engine.load(older_folder(published, family, vocabulary, {SETTINGS: settings}))
