"""Passages that are read in one batch get the numbers that each would get alone."""

from copy import copy
from dataclasses import replace

import pytest
import torch
from pytest import approx

from engine import Edit, InputError
from engine.analysis import feed_forward, passages
from engine.analysis.passages import Block
from tests.engine.small_models import DESIGNS, assert_close, small_model

TEXT = "the cat\na dog sat on the mat\nhi\nthe cat"


def alone(model, block, ids):
    whole = model.trace(ids, block.off)
    trace = whole.encoder if block.encoder else whole
    totals, outputs = (feed_forward.stage(trace, 1, it) for it in ("expanded", "activated"))
    return outputs if block.off else outputs * (totals > 0)


@pytest.mark.parametrize(
    ("design", "block"),
    [
        *((design, Block(1)) for design in DESIGNS),
        ("translator", Block(1, encoder=True)),
        ("rotary", Block(1, off=frozenset({Edit("activation", 1), Edit("mask")}))),
    ],
)
def test_a_batch_is_read_as_its_passages_are_alone(design, block):
    model = small_model(design, context=24)
    (group,) = passages.groups(passages.cut(model, TEXT))
    expected = torch.cat([alone(model, block, ids) for ids in group])
    assert len(group) == 3
    assert_close(passages.read(model, block, group).outputs, expected, 1e-4)


def test_a_decoder_answers_the_source_as_it_would_a_prompt():
    """With the mark that ends a source, and with none added to its own text."""
    model = small_model("relative", context=12)
    model = replace(model, tokenizer=copy(model.tokenizer))
    model.tokenizer.framed = lambda ids: [*ids, 9]
    reading = passages.read(model, Block(1), [tuple(model.own_tokens("a cat"))])
    trace = model.trace("a cat", output=reading.texts[0][1:])
    assert trace.encoder.ids[-1] == 9
    totals, outputs = (feed_forward.stage(trace, 1, it) for it in ("expanded", "activated"))
    assert_close(reading.outputs, outputs * (totals > 0), 1e-4)


def test_it_stops_at_the_block_that_is_asked_for():
    model = small_model()
    model.network.stack.blocks[2].register_forward_pre_hook(lambda *_: pytest.fail("too deep"))
    assert passages.strongest(model, TEXT, 1, 3)


def test_nothing_is_lost_in_cutting(load_model):
    model = load_model("gpt2")
    text = "Dr. Who came. He left!\r\n\n" + " ".join(map(str, range(100)))
    cut = passages.cut(model, text)
    assert [model.tokenizer.decode(ids) for ids in cut[:2]] == ["Dr. Who came.", "He left!"]
    assert [len(ids) for ids in cut[2:]] == [40, 40, 20]
    assert model.tokenizer.decode(sum(cut[2:], ())) == text.split("\n")[-1]
    with pytest.raises(InputError, match="no words"):
        passages.cut(model, " \n ")


def test_gpt2s_neuron_for_countries(load_model):
    model, italy = load_model("gpt2"), "We flew to Italy and ate pizza in Rome"
    first, *rest = passages.strongest(model, f"I am so happy\n{italy}\nTwo plus two", 10, 182)
    assert model.tokenizer.decode(first.ids) == italy and first.strength == approx(2.68, abs=0.01)
    assert all(passage.strength < 1 for passage in rest)
    (marked,) = passages.strongest(model, italy, Block(10, bos=True), 182)
    expected = feed_forward.stage(model.trace(italy, bos=True), 10, "activated")[1:, 182]
    assert marked.outputs == approx(expected.clamp(min=0).tolist(), abs=1e-3)


def test_the_marks_that_bert_adds_are_read_but_not_shown(load_model):
    model = load_model("bert")
    (group,) = passages.groups(passages.cut(model, "a cat\nwho? [SEP] the big dog"))
    expected = torch.cat(
        [alone(model, Block(1), model.tokenizer.framed([*ids]))[1:-1] for ids in group]
    )
    assert_close(passages.read(model, Block(1), group).outputs, expected, 1e-3)
