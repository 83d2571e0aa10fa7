import statistics

import pytest
import torch

from engine.analysis import arithmetic
from tests.engine.analysis.plain import assert_near, traced

A, B = torch.tensor([1.0, -2.0, 0.0, 4.0]), torch.tensor([3.0, 5.0, 7.0, 0.5])


def test_a_dot_product_shows_each_place_once_and_only_if_it_exists():
    found = arithmetic.dot(A, B, bias=0.25, places=(3, 1, 3, 4))
    assert found == arithmetic.Products([(4, 0.5), (-2, 5)], [3, 1], 4, 0.25, 3 - 10 + 2 + 0.25)


def test_the_largest_terms_follow_the_chosen_one_and_skip_zeros():
    assert arithmetic.largest_terms(A, B, 4, first=3) == [3, 1, 0]
    assert arithmetic.largest_terms(A, B, 2, first=2) == [2, 1]


def test_one_output_is_that_of_the_layer():
    layer, x = traced("paper").block(0).feed_forward.expand, torch.linspace(-1, 1, 32)
    assert_near(arithmetic.one_output(layer, x, 2).total, layer(x)[2])


def test_lengths_cosines_and_differences():
    assert float(arithmetic.length(torch.tensor([3e30, 4e30]))) == pytest.approx(5e30)
    assert float(arithmetic.cosine(A, B)) == pytest.approx(-5 / (21 * 83.25) ** 0.5)
    assert arithmetic.largest_difference(A, B) == 7


@pytest.mark.parametrize(
    "numbers", [[2.0], [9.0, 1.0], [3.0, 1.0, 8.0], [4.0, 1.0, torch.inf, 2.0]]
)
def test_a_median_lies_between_the_two_middles(numbers):
    assert float(arithmetic.median(torch.tensor(numbers), 0)) == statistics.median(numbers)
