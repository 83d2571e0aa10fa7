import math

import pytest
import torch
from sklearn.metrics.pairwise import cosine_similarity

from engine.analysis import positions
from engine.tokenizers import BytePairTokenizer
from tests.engine.analysis.plain import Plain, assert_near, model_of, traced, turn, wave


def test_the_table_of_waves():
    expected = [[wave(place, dimension, 16, 50) for place in range(12)] for dimension in range(16)]
    table = positions.table(12, 16, 50)
    assert_near(table, expected)
    places, curves = positions.waves(12, 16, 50, [5])
    assert_near(curves[0], [wave(place, 5, 16, 50) for place in places.tolist()])
    assert_near(wave(7 + positions.wavelength(5, 16, 50), 5, 16, 50), expected[5][7])
    assert_near(positions.one_value(7, 5, 16, 50), [50**0.25, 7 / 50**0.25, expected[5][7]])
    assert_near(positions.similarity(table), cosine_similarity(table.T))
    assert positions.likeliest_neighbour(positions.similarity(table), 0) == 1


def test_a_learned_table_is_what_the_pass_adds():
    added = traced("pre-norm")["embedding.positions"]
    assert_near(positions.learned_table(model_of("pre-norm"), 24).T, added)


def test_only_the_formula_without_parentheses_overflows():
    found = positions.formulas(512, 10_000)
    assert_near(found.log_space.log(), [-i / 256 * math.log(10_000) for i in range(256)])
    assert found.largest_divisor == pytest.approx(10_000 ** (510 / 512))
    assert found.largest_gap < 1e-5
    assert 10_000 ** (found.overflows_at - 2) < torch.finfo().max < 10_000**found.overflows_at


def test_two_orders_are_given_the_same_tokens():
    merged = [b" a", b" b"]
    found = positions.with_same_tokens(BytePairTokenizer.from_merged(merged), ("A b", "B a"))
    assert found == (" a b", " b a")


@pytest.mark.parametrize("design", ["paper", "rotary", "encoder"])
def test_order_is_lost_only_without_positions_and_mask(design):
    first, second = (traced(design, "positions", text) for text in ("abcab", "cbbaa"))
    order = positions.matching(first, second)
    assert order == [3, 1, 0, 4, 2]
    assert positions.matching(first, traced(design, text="abcaa")) is None
    found = positions.reorderings(first, second, order)
    assert len(found) == (2 if design == "encoder" else 4)
    for case in found:
        off = [
            part for part, on in (("positions", case.positions), ("mask", case.masked)) if not on
        ]
        a, b = Plain(first, off).final, Plain(second, off).final[order]
        assert_near(case.change, (a - b).norm(dim=1) / a.norm(dim=1))
        assert (case.change.max() > 1e-3) == (case.positions or case.masked)


def test_turning_both_further_keeps_their_product():
    trace = traced("rotary")
    seen, found = Plain(trace).seen[1, "attention"], positions.turned(trace, 1, 3, 6, 2, 1, 40)
    query, key = seen["query"][3, 6], seen["key"][3, 2]
    assert_near(found.before, torch.stack([query, key])[:, [1, 5]])
    assert_near(found.after, torch.stack([turn(query, 46), turn(key, 42)])[:, [1, 5]])
    assert_near(found.angles, [4.6, 4.2])
    assert_near(found.product, seen["dot_products"][3, 6, 2])
