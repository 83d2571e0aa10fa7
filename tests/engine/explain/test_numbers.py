"""Explanations against published values, Captum, hooks on `transformers`, and whole passes."""

from functools import partial

import pytest
import torch
from captum.attr import IntegratedGradients
from pytest import approx

from engine import Add, Replace, explain
from engine.analysis.head_ranking import strongest
from engine.analysis.why import parts, sweeps, words
from engine.analysis.why.question import Question
from tests.engine.small_models import DESIGNS, assert_close, small_model

NAMES = "<|endoftext|>When Mary and John went to the store, John gave a drink to"
SWAPPED = NAMES.replace("John gave", "Mary gave")
CLEAN, CHANGED, AT = [40, 41, 42, 43, 44, 45], [40, 41, 150, 99, 44, 45], 4
# The module whose input or output is that site, in layer {}.
HOOKS = {
    "gpt2": ("transformer.h.{}", "transformer.h.{}.attn.c_proj", "transformer.h.{}.mlp"),
    "llama": ("model.layers.{}", "model.layers.{}.self_attn.o_proj", "model.layers.{}.mlp"),
    "bert": (
        "bert.encoder.layer.{}",
        "bert.encoder.layer.{}.attention.output.dense",
        "bert.encoder.layer.{}.output.dense",
    ),
}
SWITCHES = [
    [],
    ["head.1.2", "feed_forward.0"],
    ["attention.2", "activation", "positions"],
    ["norm.1", "residual.0"],
    ["norm"],
]


def by_head(table, count):
    return {(layer, head): value for layer, head, value in strongest(table, count)}


def test_the_published_direct_effects(load_model):
    found = explain.direct(load_model("gpt2").trace(NAMES), " Mary", " John")
    expected = {(10, 7): -2.25, (9, 9): 2.13, (9, 6): 2.10, (10, 0): 0.84, (11, 10): -0.80}
    assert by_head(found.heads, 5) == approx(expected, abs=0.006)
    total = found.heads.sum() + found.feed_forward.sum() + found.embedding + found.biases
    assert float(total) == approx(3.362, abs=1e-3) == found.lead


def test_the_published_patching(load_model):
    model = load_model("gpt2")
    stream = explain.patch(model, NAMES, SWAPPED, " Mary", " John")
    assert (stream.clean_lead, stream.corrupted_lead) == approx((3.362, -2.479), abs=1e-3)
    at_name = [1, 1, 1, 0.99, 0.98, 0.93, 0.93, 0.87, 0.63, 0.09, 0.03, 0.02]
    assert stream.values[:, 10].tolist() == approx(at_name, abs=0.006)
    assert stream.values[7:, 14].tolist() == approx([0.04, 0.33, 0.97, 1.02, 1], abs=0.006)
    heads = explain.patch(model, NAMES, SWAPPED, " Mary", " John", site="heads")
    expected = {(10, 7): -0.461, (8, 10): 0.253, (9, 9): 0.245, (8, 6): 0.220}
    expected |= {(11, 10): -0.181, (7, 9): 0.178, (5, 5): 0.178, (7, 3): 0.139}
    assert by_head(heads.values, 8) == approx(expected, abs=6e-4)


def lead(logits, rival):
    """Of token 7."""
    if rival is not None:
        return logits[..., 7] - logits[..., rival]
    chance = logits.double().softmax(dim=-1)[..., 7]
    return (chance / (1 - chance)).log().float()


@pytest.mark.parametrize("family", HOOKS)
@pytest.mark.parametrize(("rival", "frugal"), [(9, False), (None, True)])
def test_words_against_captum(pair, family, rival, frugal, monkeypatch):
    if frugal:  # as for a long prompt: a step at a time, and a block at a time
        monkeypatch.setattr(words, "GRADIENT_BYTES", 1)
    model, reference = pair(family)
    table = reference.get_input_embeddings().weight
    rows, erased = table[CLEAN][None], torch.zeros(1, len(CLEAN), 32)
    if family == "llama":  # it adds no positions, so zeros would leave nothing
        erased += table[model.encode("e")]

    def forward(rows):
        return lead(reference(inputs_embeds=rows).logits[:, AT], rival)

    found = explain.words(model.trace(CLEAN), 7, rival, position=AT, steps=12)
    expected = IntegratedGradients(forward).attribute(rows, erased, n_steps=12)
    assert_close(found.gradients, expected[0].sum(dim=-1).float(), 1e-4)
    one_each = torch.where(torch.eye(len(CLEAN), dtype=torch.bool)[..., None], erased, rows)
    assert_close(found.replaced, forward(rows) - forward(one_each), 1e-4)
    if family == "bert":  # in the others, what comes after the guess is left as it is
        assert found.change == approx(float(forward(rows) - forward(erased)), abs=1e-4)


@pytest.mark.parametrize("family", HOOKS)
@pytest.mark.parametrize("site", ["stream", "heads", "feed_forward"])
def test_patching_against_hooks(pair, family, site):
    model, reference = pair(family)
    path = HOOKS[family][["stream", "heads", "feed_forward"].index(site)]

    def hooked(ids, layer, change):
        module = reference.get_submodule(path.format(layer))
        if site == "feed_forward":
            hook = module.register_forward_hook(lambda _, given, x: change(x))
        else:
            hook = module.register_forward_pre_hook(lambda _, x: (change(x[0]), *x[1:]))
        with hook:
            return float(lead(reference(torch.tensor([ids])).logits[0, AT], 9))

    expected = torch.zeros(3, 4 if site == "heads" else len(CLEAN))
    for layer in range(3):
        kept = []
        clean = hooked(CLEAN, layer, lambda x, kept=kept: kept.append(x) or x)
        changed = hooked(CHANGED, layer, lambda x: x)
        for at in range(expected.size(1)):
            places = torch.arange(32) // 8 if site == "heads" else torch.arange(6)[:, None]
            patched = hooked(CHANGED, layer, partial(torch.where, places == at, kept[0]))
            expected[layer, at] = (patched - changed) / (clean - changed)
    found = explain.patch(model, CLEAN, CHANGED, 7, 9, site, position=AT)
    assert expected.abs().max() > 0.1
    assert_close(found.values, expected, 1e-3)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("off", SWITCHES, ids=str)
def test_direct_effects_add_up(design, off):
    changes = {"activation": "gelu"} if design == "segments" else {}
    trace = small_model(design, **changes).trace("the cat sat", off, output="le chat")
    at = 0 if design == "labels" else 5
    logits = trace.logits[at]
    for rival, other in ((1, logits[1]), (None, logits.mean())):
        found = explain.direct(trace, 2, rival, position=at)
        total = found.heads.sum() + found.feed_forward.sum() + found.embedding + found.biases
        assert float(total) == approx(float(logits[2] - other), rel=1e-4, abs=1e-4) == found.lead
        assert found.to_pandas()["effect"].sum() == approx(found.lead, rel=1e-4, abs=1e-4)


def test_gpt2_keeps_its_first_token_unless_a_start_mark_comes_before(load_model):
    model, text = load_model("gpt2"), "Paris is in"
    bare, marked = (explain.words(model.trace(text, bos=bos), "France", steps=12) for bos in (0, 1))
    assert bare.kept == marked.kept == [0] and bare.replaced[0] > 1 and marked.gradients[1] > 1
    assert explain.words(load_model("tiny").trace("Italy is famous for"), "hot").kept == []


def test_what_an_edit_adds_is_counted_apart():
    model, push = small_model("pre-norm"), torch.linspace(-1, 1, 32)
    trace = model.trace("the cat", Add("final.after_norm", push))
    rows = model.network.output_rows
    found = explain.direct(trace, 7, 9)
    assert found.edits == approx(float(push @ (rows[7] - rows[9])), abs=1e-4)
    assert_close(found.heads, explain.direct(model.trace("the cat"), 7, 9).heads)


@pytest.mark.parametrize(("design", "cross"), [("rotary", False), ("translator", True)])
def test_what_a_head_reads_adds_up_to_its_effect(design, cross):
    trace, question = small_model(design).trace("the cat", output="le chat"), Question(3, 7, 9)
    found = parts.reading(trace, question, 1, 2, cross)
    assert_close(found.shares, trace.attention(1, cross)[2, 3, : 7 if cross else 4])
    assert_close(found.effects.sum(), parts.shares(trace, question).heads[1, 2 + 4 * cross])


def test_a_translator_against_whole_passes(monkeypatch):
    monkeypatch.setattr(sweeps, "PART", 2e6)  # so that the parts have to be put together
    model, options = small_model("translator"), {"edits": ["head.0.1"], "output": "le"}
    clean = model.trace("a cat", **options)

    def lead_with(text, *edits):
        return float(lead(model.trace(text, ["head.0.1", *edits], output="le").logits[1], 9))

    before, after = lead_with("a cat"), lead_with("a rat")
    cells = {
        ("stream", 1, 3): ("encoder.1.attention.stream_in", {"token": 3}),
        ("stream", 4, 6): ("2.attention.stream_in", {"token": 1}),
        ("feed_forward", 3, 5): ("1.feed_forward.output", {"token": 0}),
        ("heads", 0, 2): ("encoder.0.attention.heads", {"head": 2}),
        ("heads", 3, 3): ("1.attention.heads", {"head": 3}),
        ("heads", 3, 5): ("1.cross_attention.heads", {"head": 1}),
    }
    for (site, row, column), (name, part) in cells.items():
        found = explain.patch(model, "a cat", "a rat", 7, 9, site, position=1, **options)
        expected = (lead_with("a rat", Replace(name, clean[name], **part)) - after) / (
            before - after
        )
        assert found.values[row, column] == approx(expected, abs=1e-3) and abs(expected) > 2e-3
    found = explain.words(clean, 7, 9, position=1, steps=128)
    for lane, name, token in ((2, "encoder.embedding.rows", 2), (6, "embedding.rows", 1)):
        expected = before - lead_with("a cat", Replace(name, 0, token))
        assert found.replaced[lane] == approx(expected, abs=1e-4)
    assert found.gradients.sum() == approx(found.change, rel=0.03)
    assert found.replaced[[5, 7]].tolist() == [0, 0]  # the start mark, and a word yet to come


def test_a_moved_separator_changes_the_tokens_between_from_the_start(load_model):
    clean, moved = "yes [SEP] the big [MASK]", "yes so the [SEP] [MASK]"
    found = explain.patch(load_model("bert"), clean, moved, "dog", site="stream")
    assert (found.values[0] != 0).tolist() == [False, False, True, True, True, False, False]


def test_without_the_causal_mask_a_change_reaches_back():
    model = small_model("pre-norm")
    masked, unmasked = (
        explain.patch(model, "a cat", "a rat", 7, 9, edits=off).values[1:, :2]
        for off in ([], ["mask"])
    )
    assert not masked.any() and unmasked.all()
