import statistics

import numpy as np
import pytest
import torch

from engine import Replace
from engine.analysis import attention
from engine.run.sampling import seeded
from tests.engine.analysis.plain import Plain, assert_near, model_of, traced

CASES = [("pre-norm", (), False), ("rotary", ["score_scale.1"], False), ("translator", (), True)]


@pytest.mark.parametrize(("design", "edits", "cross"), CASES)
def test_one_heads_arithmetic(design, edits, cross):
    trace = traced(design, edits)
    seen = Plain(trace).seen[1, "cross_attention" if cross else "attention"]
    head, weights = attention.head_steps(trace, 1, 3, cross), seen["weights"][3]
    for name in ("dot_products", "scores", "weights", "output"):
        assert_near(getattr(head, name), seen[name][3])
    assert head.scaled == (not edits)
    for name in ("query", "key", "value"):
        assert_near(attention.projection(trace, 1, 3, cross, name, 4, 5).total, seen[name][3, 4, 5])

    cell = attention.cell(head, 6, 2)
    assert_near(cell.product.total, seen["dot_products"][3, 6, 2])
    assert_near([np.exp(cell.below_top) / cell.total, cell.weight], [float(weights[6, 2])] * 2)
    assert_near(cell.below_top, (weights[6, 2] / weights[6].max()).log())
    assert (cell.visible, attention.cell(head, 2, 6).visible) == (True, cross)
    assert_near(attention.row_and_column_totals(head, 6, 2), [1, float(weights[:, 2].sum())])

    average = attention.weighted_sum(head, 6, 2, 5)
    assert_near(average.total, seen["output"][3, 6, 5])
    assert average.places[0] == 2
    assert int(weights[6].argmax()) in average.places[:2]
    joined, projected = attention.merged_heads(trace, 1, cross)
    assert_near(joined, torch.cat(list(seen["output"]), dim=1))
    assert_near(projected, seen["update"])
    assert_near(attention.blended(trace, 1, cross, 6, 9, 7).total, seen["update"][6, 7])


def test_a_heads_steps_show_an_edit_to_its_scores():
    head = attention.head_steps(traced("paper", Replace("1.attention.scores", 0, head=2)), 1, 2)
    assert_near(head.weights[3, :5], [0.25, 0.25, 0.25, 0.25, 0])


def test_the_busiest_keys():
    weights = torch.tensor([[0.9, 0, 0, 0.1, 0], [0, 0.3, 0.6, 0.1, 0], [0, 0.5, 0.1, 0.4, 0]])
    assert attention.busiest_keys(weights, range(1, 3), 3, always=4) == [1, 2, 4]
    assert attention.busiest_keys(weights, range(1), 9, always=0) == [0, 3]


def test_a_thumbnail_keeps_each_patchs_largest_weight():
    trace = traced("encoder")
    weights, starts = Plain(trace).seen[2, "attention"]["weights"][1], range(0, 24, 5)
    expected = [[float(weights[q : q + 5, k : k + 5].max()) for k in starts] for q in starts]
    assert_near(attention.thumbnails(trace, False, 5)[2, 1], expected)


@pytest.mark.parametrize(("heads", "expected"), [(5, False), (6, True)])
def test_half_of_the_heads_must_park_on_the_first_token(heads, expected):
    first, even = torch.eye(24)[0], torch.full([24], 1 / 24)
    rows = [first if number < heads else even for number in range(12)]
    edits = [Replace(f"{n // 4}.attention.weights", row, -1, n % 4) for n, row in enumerate(rows)]
    assert attention.many_park_on_first(traced("paper", edits)) == expected


def test_behaviours():
    trace = traced("pre-norm")
    ids, weights = trace.ids, Plain(trace).seen[1, "attention"]["weights"][2].numpy()
    copies = [[k for k in range(q) if ids[k] == ids[q]] for q in range(24)]
    expected = {
        "previous": [weights[q, q - 1] for q in range(1, 24)],
        "first": weights[1:, 0],
        "duplicate": [sum(weights[q, k] for k in keys) for q, keys in enumerate(copies) if keys],
        "induction": [sum(weights[q, k + 1] for k in ks) for q, ks in enumerate(copies) if ks],
        "entropy": [-sum(w * np.log2(w) for w in row if w) for row in weights],
    }
    found = attention.behaviours(trace)
    for name, values in expected.items():
        assert_near(found[name][1, 2], np.mean(values))
    assert set(attention.behaviours(traced("paper", text="abc"))) == {
        "previous",
        "first",
        "entropy",
    }


def test_repeated_tokens_are_distinct_ordinary_ones_twice():
    model = model_of("paper")
    ids = attention.repeated_tokens(model)
    assert ids[:25] == ids[25:]
    assert len(set(ids) - model.tokenizer.special_ids) == 25


@pytest.mark.parametrize("design", ["paper", "encoder", "translator"])
def test_filler_leaks_only_with_neither_mask(design):
    trace = traced(design).encoder or traced(design)
    found = attention.masks(trace, 3)
    leak = (Plain(trace, ids=[*trace.ids, 0, 0, 0]).final[:24] - Plain(trace).final).abs().max()
    assert_near([found.change_with_mask, found.change_without], [0, leak.item()])
    assert (leak > 0.01) == (design != "paper")
    used = [[k < 24 and (k <= q or design != "paper") for k in range(27)] for q in range(27)]
    assert found.used.tolist() == used


def test_saturation_is_the_size_of_the_softmaxs_jacobian():
    generator = seeded(0)
    q, k = (torch.randn(6, n, 64, generator=generator) for n in (1, 10))
    (found,) = attention.saturation([64], trials=6)
    for ours, divisor in zip(found.gradients, (8, 1), strict=True):
        rows = (q @ k.mT)[:, 0] / divisor
        jacobians = [torch.autograd.functional.jacobian(lambda x: x.softmax(0), x) for x in rows]
        assert_near(ours, statistics.median(float(each.norm()) for each in jacobians))


@pytest.mark.parametrize("edits", [(), ["head.1.0", "head.1.2"]])
def test_departure_from_linear(edits):
    trace = traced("pre-norm", edits)
    plain = Plain(trace)
    x = plain.seen[1, "attention"]["input"]
    at_0, at_1, at_2 = (plain.attention(n * x, 1) for n in range(3))
    expected = ((at_2 - at_1) - (at_1 - at_0)).norm() / (at_1 - at_0).norm()
    assert_near(attention.departure_from_linear(trace, 1), expected)
