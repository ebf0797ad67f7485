"""Row numbers are told from predictors that are whole numbers, in any order of the rows."""

import numpy as np
import pytest

from lautum.data.detectors.row_numbers import row_numbers

RNG = np.random.default_rng(0)
ROWS = np.arange(120.0)
RESTARTING = np.r_[ROWS[:20], ROWS[:100]]
NOISE = RNG.normal(size=120)
OTHER = np.sort(RNG.lognormal(size=120))
AREA = RNG.choice(np.arange(500.0, 4000), 120, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "labels", "left_out"),
    [
        ("x0", ROWS, NOISE, True),
        ("x0", RESTARTING, NOISE, True),
        ("x0", 3 * RESTARTING, NOISE, True),
        ("x0", RNG.permutation(ROWS), NOISE, True),
        ("x0", np.where(ROWS < 20, ROWS, np.nan), NOISE, True),
        ("sorted by the label", ROWS, np.sort(NOISE), True),
        ("sorted by the class", ROWS, np.repeat([2.0, 0, 1], 40), True),
        ("sorted by a column", ROWS, np.log(OTHER) + NOISE / 9, True),
        ("PatientID", 1000 * AREA, NOISE, True),
        ("Unnamed: 0", AREA, NOISE, True),
        ("area", AREA, AREA + 300 * NOISE, False),
        ("area", np.sort(AREA), NOISE, False),
        ("NO2", AREA, NOISE, False),
        ("year", 1900 + RESTARTING, NOISE, False),
        ("day_index", ROWS, NOISE, False),
        ("x0", RESTARTING, RESTARTING / 30 + NOISE, False),
        ("x0", RESTARTING, 2 * np.sin(RESTARTING / 3) + NOISE, False),
        ("x0", ROWS // 2, NOISE, False),
        ("id", ROWS + 0.5, NOISE, False),
        ("id", ROWS % 30, NOISE, False),
    ],
)
def test_the_order_of_the_rows_changes_nothing(name, values, labels, left_out):
    other = OTHER if name == "sorted by a column" else np.random.default_rng(1).normal(size=120)
    table = np.column_stack([values, other])
    for order in (np.arange(120), np.argsort(values), np.random.default_rng(2).permutation(120)):
        sites = [np.flatnonzero(order < 20), np.flatnonzero(order >= 20)]
        found = row_numbers(table[order], [name, "b"], np.ones(2, bool), labels[order], sites)
        assert found == [0] * left_out
