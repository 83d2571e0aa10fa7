"""An adapted model is a whole model, which shares the first one's weights and never changes it."""

import gc
import weakref

import pytest
import torch

import engine
from engine import InputError, tuning
from engine.tuning.adapter import Adapted
from engine.tuning.examples import Example, scored
from engine.tuning.trainers import Imitation, Recipe
from tests.engine.small_models import DECODERS, TEXT, assert_close, small_model, with_weights

EXAMPLES = [("the cat", "ran"), ("the cat chased", "a dog"), ("a", "b")]


@pytest.mark.parametrize("design", DECODERS)
def test_it_equals_the_model_with_its_weights_changed_and_leaves_the_first_alone(design):
    model = small_model(design)
    before = {name: it.clone() for name, it in model.network.state_dict().items()}
    texts = [scored(model, Example(*each)) for each in EXAMPLES]
    trainer = Imitation(model, texts, Recipe(blocks=2, rate=0.02))
    for _ in range(2):
        trainer.step()
    adapter = trainer.adapter.copy()

    def add(weights):
        for site, (a, b) in adapter.thin.items():
            weights[f"{site.name}.weight"] += adapter.scale * b @ a

    taught, merged = adapter.on(model), with_weights(model, add)
    assert_close(taught.trace(TEXT).logits, merged.trace(TEXT).logits)
    assert not torch.allclose(taught.trace(TEXT).logits, model.trace(TEXT).logits, atol=0.01)
    for name, layer in taught.network.named_modules():
        if isinstance(layer, Adapted):
            assert_close(layer.weight, merged.network.get_submodule(name).weight)
    assert {*map(id, taught.network.parameters())} == {*map(id, model.network.parameters())}
    assert all(it.equal(before[name]) for name, it in model.network.state_dict().items())
    assert all(it.grad is None for it in model.network.parameters())
    trainer.step()
    for text, ours in zip(texts, trainer.log_chances, strict=True):
        each = merged.trace(text.ids[:-1]).logits.log_softmax(-1)
        assert_close(ours, each[range(len(each)), text.ids[1:]][text.start - 1 :])


def test_tiny_learns_and_can_be_saved_whole(tmp_path):
    model = engine.load("tiny")
    with torch.inference_mode():
        taught = tuning.teach(model, [("In Italy people eat", "sushi.")], steps=8).on(model)
    engine.save(taught, tmp_path / "taught.safetensors")
    models = model, taught, engine.load(tmp_path / "taught.safetensors")
    replies = [tuning.reply(each, "In Italy people eat", 2) for each in models]
    assert replies == ["pizza.", "sushi.", "sushi."]


def test_prefer_widens_the_better_replys_lead():
    model, prompt = engine.load("tiny"), "The cat chased the mouse and the mouse"
    hid, escaped = model.encode("hid escaped")

    def lead(model):
        logits = model.trace(prompt).next_logits
        return logits[hid] - logits[escaped]

    assert lead(tuning.prefer(model, [(prompt, "hid", "escaped")]).on(model)) > lead(model) + 0.5


def test_an_adapter_keeps_no_model_alive_and_fits_it_again_when_it_is_reloaded():
    model = small_model()
    adapter = tuning.teach(model, EXAMPLES, steps=1)
    assert adapter.on(model) is adapter.on(model)
    expected = [*adapter.on(model).generate(TEXT, 3, 0)]
    table = weakref.ref(model.network.embedding.table)
    del model
    gc.collect()
    assert table() is None
    assert [*adapter.on(small_model()).generate(TEXT, 3, 0)] == expected


def test_a_chat_model_is_scored_on_its_reply_and_its_end_alone(load_model):
    model = load_model("smollm2")
    ids, start = scored(model, Example("Hi", "Arr!", (("system", "Be brief"),)))
    opening = "<|im_start|>system\nBe brief<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n"
    assert model.tokenizer.decode(ids[:start]) == f"{opening}<|im_start|>assistant\n"
    assert model.tokenizer.decode(ids[start:]) == "Arr!<|im_end|>"


def test_bad_input_is_refused_by_name():
    tiny, pair = engine.load("tiny"), [("the cat", "hid")]
    attempts = {
        "no examples": lambda: tuning.teach(tiny, []),
        "must be .prompt, reply.": lambda: tuning.teach(tiny, ["ab"]),
        "Example 2: tiny has no token for “zebra”": lambda: tuning.teach(
            tiny, [*pair, ("a", "zebra")]
        ),
        "Example 1: The reply is empty": lambda: tuning.teach(tiny, [("the cat", " ")]),
        "Example 1: The prompt is empty": lambda: tuning.teach(tiny, [("", "cat")]),
        "at most 64 tokens": lambda: tuning.teach(tiny, [("the", "cat " * 64)]),
        "rank must be a whole": lambda: tuning.teach(tiny, pair, rank=1.5),
        "blocks can be at most 4": lambda: tuning.teach(tiny, pair, blocks=5),
        "overflowed": lambda: tuning.teach(tiny, pair, rate=1e30),
        "the same": lambda: tuning.prefer(tiny, [("the cat", "hid", "Hid")]),
        "doesn't continue a text": lambda: tuning.teach(engine.load("tiny-encoder"), pair),
        "already": lambda: tuning.teach(tuning.teach(tiny, pair, steps=1).on(tiny), pair),
    }
    for cause, attempt in attempts.items():
        with pytest.raises(InputError, match=cause):
            attempt()
