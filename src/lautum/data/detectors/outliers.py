"""Outliers: single values far from all the others, such as 99999 for "not known"."""

from collections.abc import Sequence

import numpy as np

from lautum.data.detectors.sampling import quantiles, some
from lautum.support.arrays import Array

LABEL_LEAP = 20.0
CELL_LEAP = 100.0
_FEW = 0.05  # of the values
_MANY = 0.25  # when they are all one code


def outlying_values(values: Array, leap: float, least: float = 0.0) -> Array:
    """Return the positions of a few values `leap` times further from the median than the rest.

    A long tail thins out by degrees, so it has no such leap. `least` is a distance that is
    ordinary even when the other values show none.
    """
    present = values[~np.isnan(values)]
    if len(present) < 5:
        return np.empty(0, dtype=np.intp)
    distances = np.abs(values - np.median(present))
    ordered = np.sort(distances)[: len(present)][-int(_MANY * len(present)) - 1 :]
    inner = np.maximum(ordered[:-1], least)
    if len(present) < 10:
        leap *= 5
    for cutoff in inner[(inner > 0) & (ordered[1:] > leap * inner)]:
        far = np.flatnonzero(distances > cutoff)
        if len(far) <= max(2, _FEW * len(present)) or np.ptp(values[far]) == 0:
            return far
    return np.empty(0, dtype=np.intp)


def outlying_labels(labels: Array, offset: Array, least: float) -> Array:
    """Return the positions of the outlying labels.

    With an exposure, a label must be an outlier both as it is and as a rate.
    """
    found = outlying_values(labels, LABEL_LEAP, least)
    if len(found) and offset.any():
        rates = labels / np.exp(offset - np.median(offset))
        found = np.intersect1d(found, outlying_values(rates, LABEL_LEAP, least))
    return found


def outlying_cells(
    coded: Array, is_number: Array, low: Array, high: Array, domains: Sequence[Array]
) -> dict[int, Array]:
    """Return the outliers' row positions, by column. `low` and `high` are the columns' extremes."""
    sample = coded[some(np.arange(len(coded)), 256)]
    (middle,) = quantiles(sample, 0.5)
    # A leap in a whole column shows too in a sample that has the extremes.
    ordered = np.sort(np.abs(np.vstack([sample, low, high]) - middle), axis=0)
    leaps = (ordered[:-1] > 0) & (ordered[1:] > CELL_LEAP / 2 * ordered[:-1])
    leaps &= np.arange(len(leaps))[:, None] >= (~np.isnan(sample)).sum(axis=0) // 2
    found = {}
    for column in np.flatnonzero(is_number & leaps.any(axis=0)):
        values = coded[:, column].copy()
        rows = outlying_values(values, CELL_LEAP)
        if len(rows) and not _fill_a_domain(values, rows, domains):
            found[int(column)] = rows
    return found


def _fill_a_domain(values: Array, far: Array, domains: Sequence[Array]) -> bool:
    """Return whether the `far` rows make up most of some domain's values."""
    is_far = np.zeros(len(values), dtype=bool)
    is_far[far] = True
    return any(2 * is_far[rows].sum() > max((~np.isnan(values[rows])).sum(), 2) for rows in domains)
