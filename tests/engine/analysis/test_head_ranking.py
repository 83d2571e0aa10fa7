import pytest
import torch

from engine.analysis import head_ranking
from tests.engine.analysis.plain import Plain, assert_near, traced


@pytest.mark.parametrize(("design", "part"), [("pre-norm", "head"), ("translator", "cross_head")])
def test_each_heads_effect_is_that_of_a_pass_without_it(design, part, monkeypatch):
    monkeypatch.setattr(head_ranking, "TOKENS_AT_ONCE", 30)
    trace = traced(design, "head.0.1", text="the cat")
    before, top = Plain(trace).logits[4].detach().softmax(dim=0).max(dim=0)
    passes = [Plain(trace, ["head.0.1", f"{part}.{n // 4}.{n % 4}"]) for n in range(12)]
    expected = torch.stack([100 * (each.logits[4].softmax(dim=0)[top] - before) for each in passes])
    groups, cross = head_ranking.groups(trace), part == "cross_head"
    chances = [head_ranking.chances_without(trace, 4, cross, group) for group in groups]
    assert_near(head_ranking.changes(trace, chances, float(before)), expected.view(3, 4), 1e-3)


def test_effects_are_ranked_and_counted_by_size():
    effects = torch.tensor([[0.5, -3.0, 0.0], [2.0, -0.25, 1.0]])
    assert head_ranking.strongest(effects, 2) == [(0, 1, -3.0), (1, 0, 2.0)]
    assert head_ranking.count_below(effects, 1.0) == 3
