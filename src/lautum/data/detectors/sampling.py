"""Samples and quantiles, so that a check's cost does not grow with the table."""

import numpy as np

from lautum.support.arrays import Array

_GOLDEN = (5**0.5 - 1) / 2


def some(rows: Array, most: int) -> Array:
    """Return up to `most` of the rows, always the same ones.

    They are not evenly spaced, since a periodic table would defeat that.
    """
    if len(rows) <= most:
        return rows
    return rows[np.unique((np.arange(most) * _GOLDEN % 1 * len(rows)).astype(np.intp))]


def quantiles(values: Array, *shares: float) -> Array:
    """Return the nearest order statistics, (shares, columns), ignoring missing values.

    An empty column gives NaN.
    """
    ordered = np.sort(values, axis=0)
    present = (~np.isnan(values)).sum(axis=0)
    places = np.rint(np.outer(shares, np.maximum(present - 1, 0))).astype(np.intp)
    return np.take_along_axis(ordered, places, axis=0)
