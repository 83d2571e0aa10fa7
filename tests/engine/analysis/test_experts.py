"""What the pages measure in a mixture, and in the feed-forward networks of other rare designs."""

from itertools import combinations
from statistics import mean

import pytest
import torch
import torch.nn.functional as F

from engine import expert_kernels
from engine.analysis import experts, feed_forward, passages
from engine.analysis.experts import Routed
from tests.engine.analysis.plain import assert_near, model_of, traced
from tests.engine.small_models import TEXT, small_model


def test_a_closed_expert_gives_way_to_the_next_best():
    before = experts.routing(traced("experts"), 1, 5)
    first, second, third = sorted(range(6), key=lambda n: -before.scores[n])[:3]
    after = experts.routing(traced("experts", [f"expert.1.{first}"]), 1, 5)
    assert (list(before.chosen), before.closed) == ([first, second], [])
    assert (list(after.chosen), after.closed, after.favourite) == ([second, third], [first], first)
    assert_near(
        list(after.chosen.values()), torch.tensor(before.scores)[[second, third]].softmax(0)
    )


@pytest.mark.parametrize("changes", [{}, {"gated": False, "n_encoder_layers": 2}])
def test_a_token_uses_the_parameters_of_a_model_with_only_its_experts(changes):
    whole = small_model("experts", **changes)
    cut_down = small_model("experts", **changes, n_experts=2, d_ff=16)
    other_router_rows = 4 * 32 * (3 + changes.get("n_encoder_layers", 0))
    assert experts.parameters_used(whole.config) == cut_down.n_parameters + other_router_rows
    assert experts.parameters_used(model_of("rotary").config) == model_of("rotary").n_parameters


def test_a_neurons_arithmetic_comes_to_its_output():
    trace = traced("experts")
    chosen = experts.routing(trace, 1, 5).chosen
    for neuron in range(48):
        steps = feed_forward.neuron_steps(trace, 1, 5, neuron)
        assert steps.share == chosen.get(neuron // 8, 0)
        assert_near(steps.unshared * steps.share, steps.output)
    totals = trace["1.feed_forward.input"][5] @ trace.block(1).feed_forward.expand.weight.T
    firing = sum(int((totals[8 * n : 8 * n + 8] > 0).sum()) for n in chosen)
    assert_near(feed_forward.firing_share(trace, 1)[5], firing / 16)


def test_a_tokens_experts_collapse_into_one_matrix():
    edits = ["activation.1"]
    trace, bare = (small_model("experts", gated=False).trace(TEXT, it) for it in ((), edits))
    found = feed_forward.collapse(trace, 1, 5)
    assert_near(found.with_activation, trace["1.feed_forward.output"][5])
    assert_near(found.one_matrix, bare["1.feed_forward.output"][5])
    assert found.gap_without < 1e-4 < found.gap_with


def test_rounding_in_the_skipping_kernel_is_not_taken_for_mixing(monkeypatch):
    monkeypatch.setattr(expert_kernels, "SMALLEST_SKIPPED", 0)
    trace = small_model("experts", d_model=128, d_ff=768, n_layers=2).trace("the cat")
    for token in range(len(trace)):
        moved = feed_forward.influence(trace, 1, token)["feed_forward"]
        assert moved.nonzero().flatten().tolist() == [token]


@pytest.mark.parametrize("design", ["labels", "segments"])
def test_a_push_goes_through_the_last_layer(design):
    trace = traced(design)
    written = trace.block(2).feed_forward.compress.weight[:, 7]
    pushed = trace["final"][trace.predicts_at] + written
    rise = trace.model.logits(pushed[None])[0] - trace.next_logits
    found = dict(feed_forward.promoted(trace, 2, 7, 100))
    assert_near([found[id_] for id_ in range(len(rise))], rise - rise.mean())


def test_texts_read_together_are_routed_as_they_are_alone():
    model, texts = model_of("experts"), ["a cat", "the dog ran"]
    group = [tuple(model.encode(text)) for text in texts]
    found = passages.routed(model, passages.Block(2), group)
    assert found.ids == model.encode("".join(texts))
    assert_near(found.shares, torch.cat([experts.shares(model.trace(it), 2) for it in texts]))


def test_overlap_by_subject_and_by_token():
    tokens = {"a": [(1, (0, 1)), (2, (0, 2)), (1, (1, 3))], "b": [(1, (0, 1)), (3, (2, 3))]}
    subjects = {
        name: Routed(
            [id_ for id_, _ in rows],
            torch.tensor([0.7, 0.3]) @ F.one_hot(torch.tensor([to for _, to in rows]), 4).float(),
        )
        for name, rows in tokens.items()
    }
    pairs = list(combinations([(name, *row) for name in tokens for row in tokens[name]], 2))

    def common(*alike):
        kept = ((a, b) for a, b in pairs if (a[0] == b[0], a[1] == b[1]) == alike)
        return pytest.approx(mean(len({*a[2]} & {*b[2]}) for a, b in kept))

    expected = common(False, False), common(True, False), common(False, True)
    assert tuple(vars(experts.overlap(subjects)).values()) == expected
    assert experts.overlap({"a": subjects["a"]}).same_token is None
    assert experts.sent_to(subjects, 2) == {"a": [2], "b": [3]}
    assert experts.load(subjects["b"].shares).tolist() == [0.5] * 4
