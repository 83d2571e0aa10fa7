import copy
import json
import math
import pickle
import random
from pathlib import Path

import pytest
import safetensors.torch
import torch

import engine
from engine.checkpoints.native import HEADER_KEY, from_bytes, to_bytes
from engine.errors import InputError
from engine.run.edits import Edit
from engine.training import corpora
from engine.training.recipes import PAPER

# Written by format 1 after learning "abcdefgh" by heart. Never rebuild it: it must always open.
FORMAT_1 = Path(__file__).with_name("format_1.safetensors")
GOOD = FORMAT_1.read_bytes()
# Likewise, with BPE tokens. These ids are the ones that format 1's own code gave.
FORMAT_1_BPE = FORMAT_1.with_name("format_1_bpe.safetensors")
CUT_TEXT = "मैं रोज़ जाता ि,"
CUT_IDS = [256, 174, 268, 261, 269, 264, 266, 260, 259, 265, 259, 257, 191, 44]


def opened_up(content):
    length = int.from_bytes(content[:8], "little")
    header = json.loads(content[8 : 8 + length])["__metadata__"][HEADER_KEY]
    return safetensors.torch.load(content), json.loads(header)


def closed_up(weights, header):
    return safetensors.torch.save(weights, {HEADER_KEY: json.dumps(header)})


def test_a_format_1_file_opens_and_still_knows_its_text():
    assert "".join(engine.load(FORMAT_1).generate("cd", 6, temperature=0)) == "efghab"


def test_a_format_1_bpe_file_cuts_text_as_it_did_even_once_saved_again():
    model = engine.load(FORMAT_1_BPE)
    again = from_bytes(to_bytes(model), "file")
    assert opened_up(to_bytes(model))[1]["format"] == 2
    for opened in (model, again):
        assert opened.encode(CUT_TEXT) == CUT_IDS
        assert (opened.steps, opened.config.context) == (3, 64)
    assert torch.equal(again.trace(CUT_TEXT).logits, model.trace(CUT_TEXT).logits)


@pytest.mark.parametrize("pattern", [None, "(a+)+$", ""])
def test_a_pattern_that_is_not_ours_is_never_run(pattern):
    weights, header = opened_up(to_bytes(engine.load(FORMAT_1_BPE)))
    header["tokenizer"]["pattern"] = pattern
    with pytest.raises(InputError, match="BPE pattern"):
        from_bytes(closed_up(weights, header), "file")


@pytest.mark.parametrize("kind", ["char", "word", "bpe", "masked bpe", "masked", "translate"])
def test_a_saved_model_comes_back_the_same(trained, small, text, datasets, tmp_path, kind):
    objective = "masked" if "masked" in kind else "next"
    data = datasets.get(kind) or corpora.from_text(
        "मैं " * 9 + text + " é 猫", kind.split()[-1], 32, objective
    )
    recipe = small(PAPER, steps=2, without=frozenset({Edit("norm", 0)}))
    model = trained(data, recipe).snapshot()
    engine.save(model, tmp_path / "model.safetensors")
    again = engine.load(tmp_path / "model.safetensors")
    for field in ("config", "objective", "without", "about", "example", "steps"):
        assert getattr(again, field) == getattr(model, field)
    assert again.tokenizer.encode(text + "é猫 मैं[MASK]") == model.tokenizer.encode(
        text + "é猫 मैं[MASK]"
    )
    assert torch.equal(again.trace("the cat").logits, model.trace("the cat").logits)
    assert to_bytes(again) == to_bytes(model)


def test_a_failed_save_keeps_the_older_file(tmp_path, monkeypatch):
    def disk_full(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    target = tmp_path / "model.safetensors"
    target.write_bytes(GOOD)
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(InputError, match="can't be written: No space left"):
        engine.save(engine.load(target), target)
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == GOOD


def test_a_file_cut_anywhere_is_refused():
    for length in [*range(12), *range(12, len(GOOD), 97), len(GOOD) - 1]:
        with pytest.raises(InputError, match="cut short"):
            from_bytes(GOOD[:length], "file")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"weight": [1.0]}), "not a safetensors file"),
        (b"PK\x03\x04" + bytes(100), "not a safetensors file"),
        ((2**60).to_bytes(8, "little") + GOOD[8:], "header too large"),
        (safetensors.torch.save({"weight": torch.ones(2)}), "another program"),
        (safetensors.torch.save({"weight": torch.ones(2)}, {"format": "pt"}), "another program"),
        (safetensors.torch.save({}, {HEADER_KEY: "{"}), "damaged header"),
        (safetensors.torch.save({}, {HEADER_KEY: '{"x":' + "[" * 100_000}), "damaged header"),
        (closed_up({}, {"format": 3}), "format 3.*Upgrade"),
    ],
    ids=["pickle", "zip", "long header", "bare", "foreign", "cut json", "deep json", "newer"],
)
def test_other_files_are_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        from_bytes(content, "file")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.index_fill(0, torch.tensor([5]), math.nan), "not finite"),
        (lambda table: table.index_fill(0, torch.tensor([5]), math.inf), "not finite"),
        (lambda table: table.double() * 1e300, "not finite"),
        (lambda table: table.long(), "floats"),
        (lambda table: table[1:], "don't match the settings"),
    ],
)
def test_bad_weights_are_refused(change, cause):
    weights, header = opened_up(GOOD)
    weights["embedding.table"] = change(weights["embedding.table"])
    with pytest.raises(InputError, match=cause):
        from_bytes(closed_up(weights, header), "file")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_layers": 10**9}, "absurd"),
        ({"d_model": 2**40}, "absurd"),
        ({"context": 10**15}, "absurd"),
        ({"vocab_size": 10**400}, "absurd|damaged header"),
        ({"d_model": 2**20}, "don't match the settings"),
        ({"n_layers": 2}, "missing"),
        ({"tied_output": True}, "no use for.*output_table"),
        ({"causal": False}, "disagree"),
        ({"a_later_setting": 1}, "unknown.*a_later_setting"),
        ({"logit_factor": 1e308}, "logit_factor is absurd"),
        ({"score_factor": 1e-320}, "score_factor is absurd"),
    ],
)
def test_settings_that_the_weights_cannot_back_are_refused(settings, cause):
    weights, header = opened_up(GOOD)
    header["config"] |= settings
    with pytest.raises(InputError, match=cause):
        from_bytes(closed_up(weights, header), "file")


def places(value):
    """Every container and key in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value))
    for key in list(keys)[: None if isinstance(value, dict) else 3]:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("kind", ["next", "masked", "translate", "bpe"])
def test_a_mangled_header_is_refused_or_gives_a_model_that_runs(
    trained, small, text, datasets, kind
):
    data = datasets.get(kind) or corpora.from_text(text, "bpe", 16)
    weights, header = opened_up(to_bytes(trained(data, small(steps=1, d_model=8)).snapshot()))
    values = [
        *(None, True, False, 0, -1, 1, 2, 3, 8, 2**31, 2**63, 10**40, 0.5, 1e-320, 1e308, math.nan),
        *("", " ", "x", "ff", "<PAD>", "[MASK]", "\ud800", "\0", "x" * 2000, [], {}, [[]], [""]),
        *("next", "masked", "translate", "word", "character", "BPE", "none", "learned", "rms"),
        *(["mask"], ["norm.9"], ["head.0.1"], ["attention", "residual"]),
    ]
    rng, opened, rounds = random.Random(kind), 0, 400
    for _ in range(rounds):
        mangled = copy.deepcopy(header)
        holder, key = rng.choice(list(places(mangled)))
        if rng.random() < 0.1:
            del holder[key]
        else:
            holder[key] = rng.choice(values)
        try:
            model = from_bytes(closed_up(weights, mangled), "file")
            trace = model.trace("a", output="a") if kind == "translate" else model.trace("a")
        except InputError:
            continue
        opened += 1
        assert trace.next_logits.isfinite().all(), mangled
        assert trace.attention(0).isfinite().all(), mangled
        assert all(map(model.tokenizer.token, range(model.config.vocab_size)))
    assert 0 < opened < rounds / 2
