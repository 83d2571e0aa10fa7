"""The start token that published results put before a prompt."""

import pytest
from pytest import approx

import engine
from engine import InputError
from tests.engine.small_models import save_byte_fallback_tokenizer

MARY = "When Mary and John went to the store, John gave a drink to"
END_OF_TEXT = 50256


@pytest.mark.parametrize(("bos", "lead"), [(True, 3.362), (False, 2.006)])
def test_marys_lead_is_the_published_one(load_model, bos, lead):
    model = load_model("gpt2")
    mary, john = model.encode(" Mary John")
    logits = model.trace(MARY, bos=bos).next_logits
    assert float(logits[mary] - logits[john]) == approx(lead, abs=2e-3)
    (first,) = model.generate(MARY, 1, 0, bos=bos)
    assert first.probability == approx(float(logits.softmax(dim=-1)[mary]), abs=1e-4)


def test_it_is_added_once_and_counts_towards_the_limit(load_model):
    model = load_model("gpt2")
    for prompt in ("Hey", [10814], "<|endoftext|>Hey"):
        assert model.encode(prompt, bos=True) == [END_OF_TEXT, 10814]
    with pytest.raises(InputError, match="That is 2 tokens"):
        model.encode("Hey", 1, bos=True)
    with pytest.raises(InputError, match="empty"):
        model.encode("", bos=True)


def test_a_model_that_adds_its_own_gets_no_second(published):
    folder = published("llama")
    save_byte_fallback_tokenizer(folder)
    model = engine.load(folder)
    assert model.bos_id is None
    assert model.encode("a", bos=True) == model.encode("a") == [1, 259, 100]


@pytest.mark.parametrize("name", ["tiny", "tiny-translator"])
def test_a_model_that_never_read_one_refuses_it(load_model, name):
    with pytest.raises(InputError, match="not trained with a start token"):
        load_model(name).trace("the cat", bos=True)
