"""What a newcomer to the Python interface gets wrong, and is told."""

from dataclasses import replace

import pytest
import torch

import engine
from engine import inference, tuning

TAUGHT = [("In Italy people eat", "sushi.")]
SLIPS = {
    "a list for one text": (lambda it: it.generate(["The cat", "A dog"]), "Give one text"),
    "a missing text": (lambda it: it.generate_many(["The cat", None]), "Text 2: Give one text"),
    "a count as text": (lambda it: it.generate("The cat", "3"), "max_new_tokens must be a whole"),
    "a seed as text": (lambda it: it.generate_many(["a"], seed="x"), "seed must be a whole"),
    "half a beam": (lambda it: inference.beams(it, "a", 2, 2.5), "width must be a whole"),
    "a name to search": (lambda _: inference.beams("tiny", "a"), "a Model, not 'tiny'"),
    "no drafter": (lambda it: inference.guess_ahead(it, "The cat", 4), "drafter must be a Model"),
    "a name to teach": (lambda _: tuning.teach("tiny", TAUGHT), r"engine\.load\(name\)"),
    "a file to teach": (lambda it: tuning.teach(it, "mine.csv"), r"read_examples\(path\)"),
    "another's keyword": (lambda it: tuning.teach(it, TAUGHT, lr=0.1), "no keyword lr.*, rate"),
    "swapped arguments": (lambda it: tuning.load(it, "folder"), "a Model, not 'folder'"),
    "two prompts": (lambda it: tuning.reply(it, ["a", "b"]), "must be one text"),
    "no prompt for a chat model": (
        lambda it: tuning.teach(replace(it, chat_template="hello"), [(" ", "sushi.")]),
        "Example 1: The prompt is empty",
    ),
    "an adapter for a model": (
        lambda it: tuning.reply(tuning.teach(it, TAUGHT, steps=1), "The cat"),
        r"adapter\.on\(model\)",
    ),
}


@pytest.fixture(scope="module")
def model():
    return engine.load("tiny")


@pytest.mark.parametrize(("slip", "message"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_named(model, slip, message):
    with pytest.raises(engine.InputError, match=message):
        slip(model)


def test_counts_and_seeds_may_be_numpys(model):
    three, *seeds = torch.tensor([3, 1, 2]).numpy()
    texts = ["The cat", "We flew"]
    assert model.generate_many(texts, three, seed=seeds) == model.generate_many(
        texts, 3, seed=[1, 2]
    )


def test_an_editable_model_keeps_no_numbers_from_before_a_change():
    used, fresh = (engine.load("tiny", editable=True) for _ in range(2))
    text = "The cat sat on the mat and " * 4
    used.trace(text)
    for each in (used, fresh):
        each.network.embedding.table.data.mul_(0.5)
    assert used.trace(text).next_logits.equal(fresh.trace(text).next_logits)


def test_a_change_of_weights_is_noticed_without_editable_too():
    used, fresh = (engine.load("tiny") for _ in range(2))
    text = "The cat sat on the mat and " * 4
    used.trace(text)
    for each in (used, fresh):
        with torch.no_grad():
            each.network.stack.blocks[0].attention.value.weight.mul_(0.5)
    assert used.trace(text).next_logits.equal(fresh.trace(text).next_logits)
