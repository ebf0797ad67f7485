"""Columns that nearly determine the label by themselves."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from lautum.data.detectors.sampling import some
from lautum.features.columns import OTHER
from lautum.support.arrays import Array

# The most of the label's variation that such a column leaves unexplained.
_OF_NUMBERS = 0.01
_OF_CLASSES = 0.1
_FEWEST_ROWS = 8
_UNLIKELY = -20.0  # a log probability
_SAMPLE_CELLS = 100_000


def leaking_columns(
    coded: Array, labels: Array, is_text: Array, sites: Sequence[Array], *, classes: bool
) -> list[int]:
    """Return the positions of the columns that nearly determine the label by themselves.

    One must do so in the first site, or in the second while the first does not contradict it.

    Sites are judged apart, since a column may tell them apart, and their labels may differ.
    """
    most = int(np.clip(_SAMPLE_CELLS / coded.shape[1], 200, 1000))
    rng = np.random.default_rng(0)
    # Shuffled, or ties would keep the order of a table that is sorted by its label.
    samples = [rng.permutation(some(rows, most)) for rows in sites]
    suspects = np.any([_suspects(coded[rows], labels[rows], classes) for rows in samples], axis=0)
    judge = _of_classes if classes else _of_numbers
    limit = _OF_CLASSES if classes else _OF_NUMBERS
    found = []
    for i in np.flatnonzero(suspects).tolist():
        by_site = [judge(coded[rows, i], labels[rows], bool(is_text[i])) for rows in samples]
        unexplained, margin = by_site[0]
        theirs = min((sum(one) for one in by_site[1:]), default=np.inf)
        contradicted = 1.5 * limit < theirs < np.inf
        if unexplained + margin * (3 if contradicted else 1) <= limit or (
            theirs <= limit and unexplained <= 3 * limit
        ):
            found.append(i)
    return found


def _suspects(coded: Array, labels: Array, classes: bool) -> Array:
    """Return a mask of the columns by whose order neighbouring rows have similar labels."""
    if len(labels) < _FEWEST_ROWS or np.ptp(labels) == 0:
        return np.zeros(coded.shape[1], dtype=bool)
    order = np.argsort(coded.T, axis=1)
    values = np.take_along_axis(coded.T, order, axis=1)
    if classes:
        steps = np.diff(labels[order]) != 0
        usual = _impurity(labels)
    else:
        ranks = rankdata(labels)
        steps = np.diff(ranks[order]) ** 2
        usual = 2 * float(ranks.var())
    pairs = [~np.isnan(values[:, 1:]), values[:, 1:] == values[:, :-1], np.ones(steps.shape, bool)]
    return np.any([(steps * p).sum(axis=1) < usual * p.sum(axis=1) / 2 for p in pairs], axis=0)


def _impurity(labels: Array) -> float:
    """Return the Gini impurity: the chance that two rows differ in class."""
    return float(1 - ((np.unique(labels, return_counts=True)[1] / len(labels)) ** 2).sum())


def _of_classes(values: Array, labels: Array, is_text: bool) -> tuple[float, float]:
    """Return the share of impurity that a column leaves unexplained, and a small-sample margin.

    Being missing counts as a value: a date of death is empty for the living.
    """
    order = np.argsort(values, kind="stable")
    values = np.nan_to_num(values[order], nan=np.inf)
    labels = labels[order]
    differ = np.diff(labels) != 0
    same = values[1:] == values[:-1]
    if is_text or same.sum() > 0.9 * len(same):
        # Each value's mistakes count twice, as they would among neighbours.
        _, which = np.unique(values, return_inverse=True)
        table = np.zeros((which[-1] + 1, int(labels.max()) + 1))
        np.add.at(table, (which, labels.astype(np.intp)), 1)
        missed = 2 * (len(labels) - table.max(axis=1).sum())
        pairs = same.sum()
    else:
        missed = differ.sum() - (len(np.unique(labels)) - 1)
        pairs = len(differ)
        missed = max(missed, (differ & same).sum())
        pairs -= len(np.unique(labels))
    expected = _impurity(labels) * pairs
    if expected <= 0 or np.isinf(values).all():
        return 0.0, np.inf
    return float(missed / expected), float(1 / expected)


def _of_numbers(values: Array, labels: Array, is_text: bool) -> tuple[float, float]:
    """Return the share of variance that a column leaves unexplained, and a small-sample margin.

    The label is a quantity or a count. It is explained by a line, by rank, by a curve or by
    category.
    """
    known = ~np.isnan(values) & ~(is_text & (values == OTHER))
    order = np.argsort(values[known], kind="stable")
    values = values[known][order]
    labels = labels[known][order]
    informative = len(labels) - np.unique(labels, return_counts=True)[1].max(initial=0)
    if informative < _FEWEST_ROWS / 2:
        return 0.0, np.inf
    ranks = rankdata(labels)
    same = values[1:] == values[:-1]
    steps = np.diff(ranks) ** 2 / (2 * ranks.var())
    margin = _OF_NUMBERS * (_FEWEST_ROWS / (informative + 2)) ** 2
    by_value = 0.0 if not same.any() or _are_bands(values, labels) else steps[same].mean()
    shares = np.unique(values, return_counts=True)[1] / len(values)
    log_chance = same.sum() * (shares * np.log(shares)).sum()  # of falling into those sets
    if is_text:
        return float(by_value), margin if log_chance < _UNLIKELY else np.inf
    usual = np.argsort(np.abs(labels - np.median(labels)))[:-2]  # two outliers make a line
    lines = _off_line(values[usual], labels[usual]), _off_line(rankdata(values), ranks)
    unexplained = min(*lines, steps.mean())
    if by_value < unexplained and same.mean() > 0.5:
        return float(
            by_value
        ), margin if log_chance < _UNLIKELY or unexplained < _OF_NUMBERS else np.inf
    return float(unexplained), margin


def _off_line(values: Array, labels: Array) -> float:
    """Return 1 - R^2 of a straight line, or 1 if either side is constant."""
    if np.ptp(values) == 0 or np.ptp(labels) == 0:
        return 1.0
    values = values / np.abs(values).max()
    labels = labels / np.abs(labels).max()
    return float(1 - np.corrcoef(values, labels)[0, 1] ** 2)


def _are_bands(values: Array, labels: Array) -> bool:
    """Return whether the values were made by cutting the label into bands.

    A mere large effect would leave a wide space between the labels of two values.
    """
    order = np.argsort(labels, kind="stable")
    cuts = np.diff(values[order]) != 0
    steps = np.diff(labels[order])
    if not 0 < cuts.sum() == len(np.unique(values)) - 1 or steps[cuts].min() == 0:
        return False
    return bool(np.median(steps[cuts]) <= steps[~cuts].max())
