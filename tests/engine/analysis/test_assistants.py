import pytest
import torch
from pytest import approx

from engine import InputError, tuning
from engine.analysis import assistants
from engine.run.branching import Scored


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_chances_are_those_of_transformers(pair, family):
    model, reference = pair(family)
    texts = [Scored((5, 9, 2, 7), 2), Scored((5, 9, 3, 8, 8, 1), 3), Scored((4, 6), 1)]
    for (ids, start), ours in zip(texts, assistants.chances(model, texts), strict=True):
        labels = torch.tensor([[-100] * start + [*ids[start:]]])
        with torch.no_grad():
            loss = reference(torch.tensor([ids]), labels=labels).loss
        assert assistants.typical(ours) == approx(float((-loss).exp()), rel=1e-4)
        assert assistants.all_of(ours) == approx(float((-loss * len(ours)).exp()), rel=1e-3)


def test_gaps_count_in_both_directions():
    assert assistants.widest_gaps([0.5, 0.9, 0.1], [0.6, 0.2, 0.5]) == [1, 2, 0]


def test_an_answer_is_all_of_its_tokens(load_model):
    tiny = load_model("tiny")
    ids, start = assistants.with_answer(tiny, "italy is famous for", "hot pizza")
    assert tiny.tokenizer.decode(ids[start:]).split() == ["hot", "pizza"]
    with pytest.raises(InputError, match="no token"):
        assistants.with_answer(tiny, "italy", " ")


def test_the_change_of_the_weights_is_the_adapters(load_model):
    tiny = load_model("tiny")
    adapter = tuning.teach(tiny, [("in italy people eat", "sushi .")], steps=2)
    blocks = [assistants.squares(tiny, adapter.on(tiny), at) for at in range(tiny.config.n_layers)]
    changes = torch.cat([(adapter.scale * b @ a).flatten() for a, b in adapter.thin.values()])
    matrices = [it.flatten() for it in tiny.network.stack.blocks.parameters() if it.dim() == 2]
    wanted = changes.norm() / torch.cat(matrices).norm()
    assert assistants.relative_change(blocks) == approx(float(wanted), rel=1e-3)


def test_the_head_that_finds_a_fact_reads_it_and_is_missed(load_model):
    tiny, text = load_model("tiny"), "zorbi comes from peru and zorbi comes from"
    trace, (peru,) = tiny.trace(text), tiny.encode("peru")
    found = assistants.finding(trace, range(3, 4), peru)
    assert found.on_fact == approx(float(trace.attention(found.layer)[found.head, -1, 3]))
    assert found.on_fact == max(found.shares)
    without = tiny.trace(text, [f"head.{found.layer}.{found.head}"])
    assert without.next_logits.softmax(0)[peru] < 0.8 * trace.next_logits.softmax(0)[peru]
