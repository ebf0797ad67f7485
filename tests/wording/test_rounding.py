import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lautum.outcomes.intervals import Estimate
from lautum.wording.rounding import as_share, as_weight, side_by_side, with_interval


@pytest.mark.parametrize(
    ("figure", "written"),
    [
        ((0.51873, 0.42112, 0.63871), "0.52 (0.42 to 0.64)"),
        ((0.62981, 0.60233, 0.65812), "0.630 (0.602 to 0.658)"),
        ((337.2, 226.1, 508.9), "340 (230 to 510)"),
        ((82.3, 51.2, 131.4), "82 (51 to 131)"),
        ((-0.0004, -0.0512, 0.0504), "0.00 (-0.05 to 0.05)"),
        ((3.217e-12, 2.1e-12, 4.9e-12), "3.2e-12 (2.1e-12 to 4.9e-12)"),
        ((3.217e15, 2.1e15, 4.9e15), "3.2e+15 (2.1e+15 to 4.9e+15)"),
        ((3.217e9, 2.1e9, 4.9e9), "3.2 billion (2.1 billion to 4.9 billion)"),
        ((0.0, 0.0, 0.173), "0.00 (0.00 to 0.17)"),
        ((2.44, 1.21, math.inf), "2.4 (1.2 to inf)"),
        ((0.0, 0.0, 0.0), "0 (0 to 0)"),
        ((math.nan, math.nan, math.nan), "-"),
    ],
)
def test_a_figure_is_rounded_by_its_error(figure, written):
    assert with_interval(side_by_side([Estimate(*figure)])[0]) == written


def test_rates_are_percentages():
    figures = [Estimate(0.2213, 0.168, 0.289), Estimate(0.0, 0.0, 0.41)]
    assert side_by_side(figures, percent=True) == [["22%", "17%", "29%"], ["0%", "0%", "41%"]]


def test_a_far_worse_baseline_keeps_its_own_digits():
    figures = [Estimate(0.52, 0.42, 0.64), Estimate(5234.567, 4211.1, 6432.1)]
    assert side_by_side(figures)[1] == ["5,200", "4,200", "6,400"]


def test_close_models_get_the_digits_that_tell_them_apart():
    figures = [Estimate(123_400, 91_000, 164_000), Estimate(121_900, 90_000, 160_000)]
    assert [ends[0] for ends in side_by_side(figures)] == ["123,000", "122,000"]
    figures[1] = Estimate(123_401, 90_000, 160_000)
    assert [ends[0] for ends in side_by_side(figures)] == ["120,000", "120,000"]


def number(text):
    return float(text.replace(",", "").replace(" billion", "e9").replace(" trillion", "e12"))


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e3, 1e3), st.floats(0.1, 10), st.floats(0.1, 10), st.integers(-40, 40))
def test_rounding_moves_a_figure_by_little_of_its_error(centre, below, above, power):
    figure = [10.0**power * end for end in (centre, centre - below, centre + above)]
    written = [number(end) for end in side_by_side([Estimate(*figure)])[0]]
    assert written == pytest.approx(figure, rel=0, abs=10.0**power * max(below, above) / 1.9)
    assert written[1] <= written[0] <= written[2]


def test_a_small_share_or_weight_is_not_written_as_none():
    shares = [0, 1e-9, 0.374, 1 - 1e-6, 1]
    assert list(map(as_share, shares)) == ["0%", "<1%", "37%", ">99%", "100%"]
    assert list(map(as_weight, [0, 1e-9, 0.5, 1, 25])) == ["0", "<0.001", "0.50", "1", "25"]
