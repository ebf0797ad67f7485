"""Columns that a model should not use."""

import numpy as np

from lautum.data.detectors.sampling import some
from lautum.features.columns import OTHER
from lautum.support.arrays import Array

FEWEST_ROWS = 10  # fewer may be empty by chance
_MOSTLY = 0.9


def constant_columns(coded: Array, low: Array, high: Array) -> Array:
    """Return the positions of the columns with one value and none missing.

    Which values are missing may itself be informative.
    """
    single = np.flatnonzero(low == high)
    return single[~np.isnan(coded[:, single]).any(axis=0)]


def empty_columns(coded: Array, rows: Array) -> Array:
    """Return the positions of the columns with no value in any of the rows."""
    suspects = np.flatnonzero(np.isnan(coded[some(rows, 64)]).all(axis=0))
    return suspects[np.isnan(coded[np.ix_(rows, suspects)]).all(axis=0)]


def hardly_repeats(codes: Array, target: Array) -> bool:
    """Return whether a text column has few common values, both overall and in the target."""
    return bool((codes == OTHER).any()) and all(
        np.count_nonzero(part == OTHER) >= _MOSTLY * np.count_nonzero(~np.isnan(part))
        for part in (codes, codes[target])
    )
