"""Columns that a model should not use."""

from collections.abc import Sequence

import numpy as np

from lautum.data.detectors.sampling import some
from lautum.features.columns import OTHER
from lautum.support.arrays import Array

FEWEST_ROWS = 10  # fewer may be empty, or in order, by chance
_MOSTLY = 0.9


def constant_columns(coded: Array, low: Array, high: Array) -> Array:
    """Those with one value and no gap: where there are gaps, they may tell something."""
    single = np.flatnonzero(low == high)
    return single[~np.isnan(coded[:, single]).any(axis=0)]


def empty_columns(coded: Array, rows: Array) -> Array:
    """Those with no value in any of the rows."""
    suspects = np.flatnonzero(np.isnan(coded[some(rows, 64)]).all(axis=0))
    return suspects[np.isnan(coded[np.ix_(rows, suspects)]).all(axis=0)]


def is_free_text(codes: Array, target: Array) -> bool:
    """Whether hardly any row of a text column, in the target or out of it, has a common value."""
    return bool((codes == OTHER).any()) and all(
        np.count_nonzero(part == OTHER) >= _MOSTLY * np.count_nonzero(~np.isnan(part))
        for part in (codes, codes[target])
    )


def row_numbers(coded: Array, is_number: Array, target: Array, sources: Sequence[Array]) -> Array:
    """Columns of whole numbers, distinct within each domain, that run in the order of the rows.

    The target's order is enough, and so is the sources': one of them may have been shuffled.
    """
    suspect = np.zeros(coded.shape[1], dtype=bool)
    for rows in (target, max(sources, key=len, default=target)):
        head = coded[rows[:FEWEST_ROWS]]
        if len(head) == FEWEST_ROWS:
            suspect |= _in_order(head) & (head == np.rint(head)).all(axis=0)
    suspects = np.flatnonzero(suspect & is_number)
    return suspects[[_numbers_rows(coded[:, i], target, sources) for i in suspects]]


def _in_order(values: Array) -> Array:
    steps = np.diff(values, axis=0)
    return np.asarray((steps > 0).all(axis=0) | (steps < 0).all(axis=0))


def _numbers_rows(values: Array, target: Array, sources: Sequence[Array]) -> bool:
    parts = [part[~np.isnan(part)] for part in (values[rows] for rows in (target, *sources))]
    if any((part != np.rint(part)).any() or len(np.unique(part)) < len(part) for part in parts):
        return False
    return any(
        sum(map(len, side)) >= FEWEST_ROWS and all(map(_in_order, side))
        for side in (parts[:1], parts[1:])
    )
