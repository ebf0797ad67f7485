"""Counts and quartiles that rest on five subjects or more, and the cells to withhold for that."""

import math

import numpy as np

from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array

FEWEST_FOR_MEDIAN = 2 * FEWEST_ROWS_BEHIND
FEWEST_FOR_QUARTILES = 4 * FEWEST_ROWS_BEHIND


def subjects(groups: Array) -> int:
    """Return how many groups there are, counting no further than `FEWEST_FOR_QUARTILES`."""
    count = len(set(groups[:100].tolist()))  # which spares sorting a large cell
    if count < FEWEST_FOR_QUARTILES and len(groups) > 100:
        count = len(np.unique(groups))
    return min(count, FEWEST_FOR_QUARTILES)


def withheld(cells: Array) -> Array:
    """Return which cells to withhold, given their subjects, (sites, levels).

    Each site's total and each level's are taken to be known. So some levels are withheld at some
    sites, as a rectangle: its totals then fix none of its cells, and each is five or more where
    the table allows. To complete it, the last sites and levels are given up first.
    """
    small = (cells > 0) & (cells < FEWEST_ROWS_BEHIND)
    sites = np.asarray(small.any(axis=1))
    levels = np.asarray(small.any(axis=0))
    while _widened(cells[sites], levels) or _widened(cells[:, levels].T, sites):
        pass
    return np.outer(sites, levels)


def _widened(lines: Array, hidden: Array) -> bool:
    """Mark one more place as `hidden` if a line's total gives too much away; return if it did."""
    for line in lines:
        is_safe = line[hidden].sum() >= FEWEST_ROWS_BEHIND and hidden.sum() > 1
        if not is_safe and len(spare := np.flatnonzero((line > 0) & ~hidden)):
            hidden[spare[-1]] = True
            return True
    return False


def quartiles(values: Array, groups: Array) -> Array:
    """Return the lower quartile, median and upper quartile, each NaN with too few subjects.

    A quartile is exact if five subjects share it. Otherwise it is the mean of the values about it,
    of five subjects or more, rounded to between 1% and 10% of the interquartile range.
    """
    missing = np.isnan(values)
    # A few missing values must not decide what is shown, or that would count them.
    count = subjects(groups if missing.sum() < FEWEST_ROWS_BEHIND else groups[~missing])
    if count < FEWEST_FOR_MEDIAN:
        return np.full(3, np.nan)
    some = np.flatnonzero(~missing)
    order = some[np.argsort(values[some])]
    values = values[order]
    groups = groups[order]
    found = np.array([_quantile(values, groups, share) for share in (0.25, 0.5, 0.75)])
    if count < FEWEST_FOR_QUARTILES:
        found[[0, 2]] = np.nan
    return found


def _quantile(values: Array, groups: Array, share: float) -> float:
    """Return one quantile of sorted values, as `quartiles` describes it."""
    count = len(values)
    centre = share * count
    own = values[int(centre)]
    ties = slice(np.searchsorted(values, own), np.searchsorted(values, own, "right"))
    if subjects(groups[ties]) >= FEWEST_ROWS_BEHIND:
        return float(own)
    half = FEWEST_ROWS_BEHIND / 2
    while half <= min(centre, count - centre):
        near = np.arange(math.floor(centre - half), math.ceil(centre + half))
        if subjects(groups[near]) >= FEWEST_ROWS_BEHIND:
            weights = np.minimum(near + 1, centre + half) - np.maximum(near, centre - half)
            return _rounded(float(np.average(values[near], weights=weights)), values)
        half *= 1.5
    return math.nan


def _rounded(value: float, values: Array) -> float:
    """Return the value rounded by the sorted values' spread, and whole if they all are."""
    quarter = len(values) // 4
    scale = values[-1 - quarter] - values[quarter]
    if values[0] >= 0 or not scale:  # a skewed amount's lower quartile keeps two digits
        scale = min(scale or math.inf, abs(value))
    place = math.floor(math.log10(scale)) - 1 if scale else 0
    if place < 0 and (values == values.round()).all():
        place = 0
    return round(value, -place) + 0.0
