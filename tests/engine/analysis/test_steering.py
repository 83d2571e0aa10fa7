"""A push gives what a forward hook on a `transformers` model gives."""

from functools import cache

import pytest
import torch
import torch.nn.functional as F
from pytest import approx

import engine
from engine import InputError
from engine.analysis import steering
from tests.engine.small_models import assert_close, save_published, small_model

TEXT, TOWARDS, AWAY = "the cat sat", "a warm sea", "ice"
# Block 1, and the module in it through which the neurons write.
MODULES = {
    "gpt2": ("transformer.h.1", "mlp.c_proj"),
    "llama": ("model.layers.1", "mlp.down_proj"),
    "bert": ("bert.encoder.layer.1", "output.dense"),
}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    @cache
    def both(family):
        folder = tmp_path_factory.mktemp(family)
        reference = save_published(folder, family, num_hidden_layers=3)
        return engine.load(folder), reference

    return both


def after_block_1(reference, ids):
    return reference(torch.tensor([ids]), output_hidden_states=True).hidden_states[2][0]


def adding(module, vector):
    return module.register_forward_hook(lambda _module, _input, output: output + vector)


@pytest.mark.parametrize("family", MODULES)
def test_a_push_between_phrases(pair, family):
    model, reference = pair(family)
    ids = model.encode(TEXT)
    towards, away = (
        F.normalize(after_block_1(reference, model.encode(f" {phrase}")), dim=-1).mean(dim=0)
        for phrase in (TOWARDS, AWAY)
    )
    typical = after_block_1(reference, ids)[1:].norm(dim=-1).median()
    direction = steering.between(model.trace(ids), TOWARDS, AWAY, 1)
    ours = steering.logits(model.trace(ids), direction, 4, [0.8])[0]
    block = reference.get_submodule(MODULES[family][0])
    with adding(block, 0.8 * typical * F.normalize(towards - away, dim=0)):
        assert_close(ours, reference(torch.tensor([ids])).logits[0, 4], 1e-4)
        if family == "bert":
            return
        sequence, chances = list(ids), []
        for _ in range(8):  # whole passes, where ours keeps a cache
            best = reference(torch.tensor([sequence])).logits[0, -1].softmax(dim=-1).max(dim=0)
            sequence.append(int(best.indices))
            chances.append(float(best.values))
    steps = list(model.generate(ids, 8, 0, edits=[direction.push(0.8)]))
    assert [step.id for step in steps] == sequence[len(ids) :]
    assert [step.probability for step in steps] == approx(chances, abs=1e-4)
    assert [step.probability for step in model.generate(ids, 8, 0)] != approx(chances, abs=1e-4)


@pytest.mark.parametrize("family", MODULES)
def test_a_neurons_push_is_that_neuron_firing_harder(pair, family):
    model, reference = pair(family)
    trace = model.trace(TEXT)
    direction = steering.of_neuron(trace, 1, 5)
    writer = reference.get_submodule(".".join(MODULES[family]))
    one = F.one_hot(torch.tensor([5]), model.config.d_ff).float()
    harder = one * direction.vector.norm() / (writer(one) - writer(0 * one)).norm()
    with writer.register_forward_pre_hook(lambda _module, given: given[0] - 0.5 * harder):
        theirs = reference(torch.tensor([trace.ids])).logits[0, -1]
    assert_close(steering.logits(trace, direction, -1, [-0.5])[0], theirs, 1e-4)


def test_gpt2s_huge_first_token_sets_neither_the_size_nor_the_way(load_model):
    model = load_model("gpt2")
    text = "She grew up in France, so she speaks fluent"
    trace, alone = model.trace(text), model.trace("She")
    assert trace.hidden(7)[0].norm() > 2000
    first, second = (steering.between(it, "Spain", "France", 6) for it in (trace, alone))
    assert 60 < first.vector.norm() < 120 and 60 < second.vector.norm() < 120
    assert next(model.generate(text, 1, 0, edits=[first.push(0.3)])) == " Spanish"


def test_a_translator_is_pushed_as_it_reads(load_model):
    model, text = load_model("tiny-translator"), "The cat chased the white mouse"
    push = steering.between(model.trace(text), "black", "white", 1).push(0.5)
    assert "shiroi" in "".join(model.generate(text, temperature=0))
    assert "kuroi" in "".join(model.generate(text, temperature=0, edits=[push]))


def test_what_moved():
    before, after = torch.tensor([[0.6, 0.3, 0.1], [0.25, 0.4, 0.35]]).log()
    found = steering.shift(before, after)
    assert (found.old.id, found.new.id, found.gainer.id) == (0, 1, 2)
    assert (*found.gainer[1:], found.largest) == approx((0.1, 0.35, 0.35))
    lines = steering.leaders([before[None], after[None]], [2], 2)
    assert [*lines] == [2, 0] and lines[0].tolist() == approx([0.6, 0.25])


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (steering.between, ("cat", "cat", 1), "reads the two phrases alike"),
        (steering.between, ("cat", " ", 1), "one is empty"),
        (steering.between, ("cat", "dog " * 30, 1), "“dog dog .* at most 96 tokens"),
        (steering.between, ("cat", "dog", 3), "layers run from 0 to 2"),
        (steering.of_neuron, (1, 48), "no neuron 48"),
        (steering.of_neuron, (3, 0, 1), "layers run from 0 to 2"),
    ],
)
def test_a_direction_that_cannot_be_made_says_why(make, arguments, message):
    with pytest.raises(InputError, match=message):
        make(small_model().trace(TEXT), *arguments)
