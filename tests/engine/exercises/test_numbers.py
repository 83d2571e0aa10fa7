"""Numbers as people type them."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from engine import InputError
from engine.exercises.numbers import readings
from engine.exercises.writing import number

MEANINGS = {
    0.25: ["0.25", ".25", "0,25", ",25", "25%", " 25 % ", "1/4", "1 / 4", "¼", "+.25", "= 0.25"],
    -0.25: ["-0.25", "−0,25", "– .25", "-1/4", "1/-4", "−25%", "≈ −0.250", "-2.5e-1", "－０．２５"],
    1.5: ["1 1/2", "1½", "3/2", "150 percent", "1,5", "0.3/0.2", "١٫٥", "1·5"],
    -1.5: ["-1 1/2", "−1½"],
    3: ["3", "3.", "03", "3.0"],
    0.125: ["0,125", "0.125", "12,5 %"],
    1234.5: ["1,234.5", "1.234,5", "1 234,5", "1'234.5", "1234.5"],
    1_000_000: ["1,000,000", "1.000.000", "1\u202f000\u202f000"],
}


@pytest.mark.parametrize("value", MEANINGS)
def test_each_way_to_write_a_number(value):
    for typed in MEANINGS[value]:
        assert readings(typed) == [approx(value)], typed


def test_what_is_ambiguous_has_both_meanings():
    assert readings("1,000") == readings("1.000") == [1, 1000]
    assert readings("1,000/4,000") == [0.25]
    assert readings("25", may_be_percent=True) == [25, 0.25]
    assert readings("0.25", may_be_percent=True) == readings("25%", may_be_percent=True) == [0.25]


NO_NUMBERS = ["", " ", "2 3", "9" * 41, "<b>1</b>", "two", "nan", "inf", "1e999", "1/0", "1/0,000"]


@pytest.mark.parametrize(
    "typed", [*NO_NUMBERS, "-", ".", "%", "1,2,3", "--1", "1.2.3", "2²", "1/2/3", "2*3", "1/."]
)
def test_what_is_no_number_is_refused(typed):
    with pytest.raises(InputError, match=r"Type a number|one number|divided by 0"):
        readings(typed)


@given(st.text("0123456789.,/-+% e½−", max_size=12))
@settings(max_examples=150, deadline=None)
def test_any_text_is_read_or_refused(typed):
    try:
        found = readings(typed)
    except InputError:
        return
    assert found and all(map(math.isfinite, found))


def test_numbers_are_written_as_at_school():
    values = 0.125, -0.125, -0.001, 2.0, 14400, 100
    assert [*map(number, values)] == ["0.13", "−0.13", "0", "2", "14,400", "100"]
