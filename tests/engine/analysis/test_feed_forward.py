import pytest
import torch

from engine.analysis import feed_forward
from tests.engine.analysis.plain import ACTIVATIONS, Plain, assert_near, traced

CASES = pytest.mark.parametrize(
    ("design", "edits"),
    [("paper", ()), ("pre-norm", ()), ("rotary", ()), ("pre-norm", ["activation.1", "norm"])],
)


@CASES
def test_one_neuron(design, edits):
    trace = traced(design, edits)
    seen, steps = Plain(trace).seen[1, "feed_forward"], feed_forward.neuron_steps(trace, 1, 5, 7)
    ours = {"expanded": steps.expanded.total, "bent": steps.activated, "neurons": steps.output}
    for name, number in ours.items():
        assert_near(number, seen[name][5, 7])
    assert_near(steps.activated * (steps.gated.total if steps.gated else 1), steps.output)
    x, y = feed_forward.activation_curve(trace, 1)
    assert_near(y, x if edits else ACTIVATIONS[trace.model.config.activation](x))


@pytest.mark.parametrize("design", ["pre-norm", "rotary"])
def test_which_neurons_fire(design):
    trace = traced(design, text="a cat")
    layers = [Plain(trace).seen[layer, "feed_forward"] for layer in range(3)]
    shares = [[sum(x > 0 for x in row) / 48 for row in s["expanded"].tolist()] for s in layers]
    assert_near(feed_forward.firing_by_layer(trace, 2)[0], [sum(row) / 5 for row in shares])
    assert_near(feed_forward.firing_by_layer(trace, 2)[1], [row[2] for row in shares])

    inputs, outputs = (layers[1][name].tolist() for name in ("expanded", "neurons"))
    firing = [n for n in range(48) if inputs[2][n] > 0]
    assert feed_forward.strongest_neuron(trace, 1, 2) == max(
        firing, key=lambda n: abs(outputs[2][n])
    )
    standing = [max(abs(row[n]) / max(map(abs, row)) for row in outputs) for n in range(48)]
    assert feed_forward.most_active(trace, 1, 9) == sorted(
        sorted(range(48), key=standing.__getitem__)[-9:]
    )
    for neuron in range(48):
        fired = [(at, outputs[at][neuron]) for at in range(5) if inputs[at][neuron] > 0]
        expected = max(fired, key=lambda pair: abs(pair[1]), default=None)
        assert feed_forward.peak(trace, 1, neuron) == pytest.approx(expected, abs=1e-4)


@CASES
def test_promoted_tokens_are_those_whose_scores_rise_most(design, edits):
    trace = traced(design, edits)
    plain = Plain(trace)
    sign = torch.tensor(feed_forward.peak(trace, 1, 7)[1]).sign()
    written = sign * plain.weights["stack.blocks.1.feed_forward.compress.weight"][:, 7]
    rise = plain.scores(plain.finish(written)) - plain.scores(plain.finish(0 * written))
    best = (rise - rise.mean()).topk(5)
    ids, pushes = zip(*feed_forward.promoted(trace, 1, 7, 5), strict=True)
    assert list(ids) == best.indices.tolist()
    assert_near(torch.tensor(pushes) / pushes[0], best.values / best.values[0])


@CASES
def test_without_its_activation_the_network_collapses(design, edits):
    trace = traced(design, edits)
    x, part = Plain(trace).seen[1, "feed_forward"]["input"][5], "stack.blocks.1.feed_forward"
    intact, found = Plain(trace, off=()), feed_forward.collapse(trace, 1, 5)
    affine = intact.linear(intact.linear(x, f"{part}.expand"), f"{part}.compress")
    assert_near(found.one_matrix, affine)
    assert_near(found.without_activation, affine)
    assert_near(found.with_activation, intact.feed_forward(x, 1))
    assert found.gap_without < 1e-4 < found.gap_with


@pytest.mark.parametrize(
    ("design", "edits", "others"),
    [
        ("rotary", (), 18),
        ("encoder", ["head.1.0"], 23),
        ("paper", [f"head.1.{head}" for head in range(4)], 0),
    ],
)
def test_only_attention_carries_one_token_to_others(design, edits, others):
    trace = traced(design, edits)
    plain, found = Plain(trace), feed_forward.influence(trace, 1, 5)
    for name, moved in found.items():
        seen = plain.seen[1, name]
        blanked = seen["input"].index_fill(0, torch.tensor(5), 0)
        assert_near(moved, (getattr(plain, name)(blanked, 1) - seen["update"]).norm(dim=1))
    assert [feed_forward.others_moved(moved, 5) for moved in found.values()] == [others, 0]
