from dataclasses import replace

import pytest
import torch
from pytest import approx

from engine import InputError
from engine.run import generation
from engine.run.sampling import Sampling
from engine.tokenizers import WordTokenizer
from tests.engine.small_models import DECODERS, TEXT, endless, small_model, with_weights


def always_predicting(id_, design="paper"):
    """The last norm ignores its input, and only one row of the output points its way."""

    def change(weights):
        weights["stack.blocks.2.feed_forward_norm.gamma"].zero_()
        weights["stack.blocks.2.feed_forward_norm.beta"].fill_(1)
        weights["output_table"].zero_()[id_] = 1

    return with_weights(small_model(design, tied_output=False), change)


@pytest.mark.parametrize("edits", [(), "mask", "head.0.1"])
@pytest.mark.parametrize("design", [*DECODERS, "translator", "relative"])
def test_each_step_is_what_a_whole_pass_predicts(design, edits):
    model, written = endless(small_model(design)), []
    prompt = model.encode(TEXT)
    for step in model.generate(TEXT, 8, temperature=2, top_k=5, seed=1, edits=edits):
        ids = prompt if model.config.n_encoder_layers else prompt + written
        chances = model.trace(ids, edits, output=written).next_logits.softmax(dim=-1)
        assert step.probability == approx(float(chances[step.id]), abs=1e-4)
        assert [id_ for id_, _ in step.rivals] == chances.topk(5).indices.tolist()
        assert step.id in dict(step.rivals)
        written.append(step.id)
    assert len(written) > 2


def test_a_seed_decides_the_text_whatever_else_draws():
    def text(seed):
        torch.rand(3)
        return "".join(small_model().generate(TEXT, 20, temperature=3, seed=seed))

    assert text(1) == text(1) != text(2)


def test_it_says_why_it_stopped():
    def stops(id_):
        return [s.stop for s in generation.Writing(always_predicting(id_), [5], 3, Sampling(0))]

    assert stops(3) == ["end"]
    assert stops(7) == [None, None, "length"]
    assert list(always_predicting(3).generate(TEXT)) == []


def test_a_translation_does_not_begin_with_a_space():
    words = WordTokenizer(f"w{n:02}" for n in range(27))
    model = replace(always_predicting(4, "translator"), tokenizer=words)
    assert "".join(model.generate("w05", 3)) == "w00 w00 w00"


def test_a_character_appears_only_when_its_last_byte_does(load_model):
    model, prompt = load_model("gpt2"), "🍕 🍕 🍕 🍕 🍕 🍕"
    steps = list(model.generate(prompt, 4, temperature=0))
    assert steps == [" ", "", "🍕", " "]


def test_it_can_fill_the_context_and_no_more():
    model = always_predicting(7)
    assert len(list(model.generate("a" * 90))) == 6
    assert list(model.generate("a", 0)) == []
    with pytest.raises(InputError, match="from 0 to 6 for this text, not 7"):
        model.generate("a" * 90, 7)
    with pytest.raises(InputError, match="fills all 96 tokens"):
        model.generate("a" * 96)
    with pytest.raises(InputError, match="is full"):
        list(generation.Writing(model, [5] * 95, 3, Sampling(0)))


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="fills in blanks"):
        small_model("encoder").generate(TEXT)
    with pytest.raises(InputError, match="seed"):
        list(small_model().generate(TEXT, seed=2**64))


@pytest.mark.parametrize("stopped_after", [1, 7])
def test_going_on_gives_what_never_stopping_would(load_model, stopped_after):
    model = load_model("tiny")
    prompt, hot = model.encode("the cat"), Sampling(2.0)
    whole = [step.id for step in generation.Writing(model, prompt, 20, hot, seed=3)]
    begun = whole[:stopped_after]
    rest = generation.Writing(model, prompt, 20 - stopped_after, hot, seed=3, written=begun)
    assert len(whole) == 20 and begun + [step.id for step in rest] == whole
