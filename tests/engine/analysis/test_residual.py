import pytest
import torch

from engine.analysis import deep_stack, residual
from tests.engine.analysis.plain import Plain, assert_near, traced


@pytest.mark.parametrize("norm_position", ["pre", "post"])
@pytest.mark.parametrize("design", ["pre-norm", "translator"])
def test_a_block_wired_either_way(design, norm_position):
    trace = traced(design, ["head.1.2", "feed_forward.0"])
    plain, found = Plain(trace), residual.wiring(trace, 1, 4, norm_position == "pre")
    plain.block(plain.streams[1], 1, norm_position)
    assert len(found) == 5 * len(trace.sublayers)
    for name, vector in found.items():
        sublayer, point = name.replace("output", "update").split(".")
        assert_near(vector, plain.seen[1, sublayer][point][4])


def test_contributions():
    trace = traced("translator")
    plain, found = Plain(trace), residual.contributions(trace, 4)
    assert_near(found["stream"], torch.stack(plain.streams[:3])[:, 4].norm(dim=1))
    for name in ("attention", "cross_attention", "feed_forward"):
        assert_near(found[name], [plain.seen[n, name]["update"][4].norm().item() for n in range(3)])


@pytest.mark.parametrize(
    ("design", "edits"), [("paper", ()), ("pre-norm", ()), ("pre-norm", "norm")]
)
def test_the_logit_lens(design, edits):
    trace = traced(design, edits)
    plain, lens = Plain(trace), residual.logit_lens(trace, range(2, 22))
    best = plain.scores(plain.finish(torch.stack(plain.streams)[:, 2:22])).softmax(dim=-1).max(-1)
    assert lens.ids.equal(best.indices)
    assert_near(lens.chances, best.values)


def test_a_guess_settles_after_its_last_change():
    guesses = [7, 2, 7, 7], [7, 7, 7, 7], [1, 1, 1, 3]
    assert [*map(residual.settles_at, guesses)] == [2, 0, 3]


@pytest.mark.parametrize("edits", [(), ("residual",), ("head.1.0", "feed_forward.2", "norm.0")])
@pytest.mark.parametrize("design", ["paper", "encoder", "translator", "pre-norm", "rotary"])
def test_gradients_with_and_without_residuals(design, edits):
    trace, others = traced(design, edits, "the cat"), [e for e in edits if e != "residual"]
    pair, target = residual.gradient_sizes(trace, 3, deep=False), Plain(trace).logits[3].argmax()
    for ours, off in zip(pair, (others, [*others, "residual"]), strict=True):
        plain = Plain(trace, off)
        loss = torch.nn.functional.cross_entropy(plain.logits[3], target)
        expected = [gradient.norm() for gradient in torch.autograd.grad(loss, plain.streams[:3])]
        assert_near(ours, torch.stack(expected))


def test_in_a_deep_untrained_stack_only_residuals_carry_the_gradient():
    trace = traced("paper", text="abca")
    deep = deep_stack.deep_stack(trace, for_gradients=True)
    assert (deep.n_layers, deep.ids) == (32, [0, 1, 2, 0])
    assert_near(deep.logits, Plain(deep).logits)
    kept, lost = map(residual.first_over_last, residual.gradient_sizes(trace, 3, deep=True))
    assert lost < 0.1 < kept < 10


def test_steadiness_counts_a_half_as_far_off_as_a_double():
    assert residual.steadier_by(0.5, 8) == pytest.approx(4)
    assert residual.steadier_by(8, 0.5) == pytest.approx(1 / 4)
