"""Columns that only number the rows. The order of the rows plays no part in finding them."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from lautum.data.detectors.columns import FEWEST_ROWS
from lautum.data.detectors.sampling import some
from lautum.support.arrays import Array

_NUMBERED = (
    r"(row|record|line|case|obs|observation|entry|serial|seq|sequence|sample|respondent|patient"
    r"|subject|participant|student|employee|customer|user|account|invoice|order|ticket)"
)
_IDENTIFIER = re.compile(
    rf"(.* )?(id|identifier|uid|key|pk|mrn)|id .*|{_NUMBERED} ?(id|no|nr|num|number|index|names?)"
    r"|row|serial|index|idx|unnamed"
)
_TIME = re.compile(r"\b(t|time|year|yr|quarter|month|week|day|date|hour|minute|period|age)s?\b")
_MOSTLY_DISTINCT = 0.8
_LEAST_DENSITY = 0.25  # of the whole numbers in their range
_BY_CHANCE = 1e-3
_TREND = 2.6  # standard errors
_MOST_ROWS = 2000
_MOST_COVARIATES = 50


def row_numbers(
    coded: Array, names: Sequence[str], is_number: Array, labels: Array, sites: Sequence[Array]
) -> list[int]:
    """Return the columns of distinct whole numbers that identify rows.

    Such a column is named as an identifier is. Or it counts up, is not named for a time, and
    tells nothing of the label that a sorted table would not.
    """
    sample = coded[some(np.arange(len(coded)), 64)]
    found = []
    for i in np.flatnonzero(is_number & ~(sample % 1 > 0).any(axis=0)).tolist():
        words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", names[i])).lower()
        present = [rows[~np.isnan(coded[rows, i])] for rows in sites]
        parts = [coded[rows, i] for rows in present if len(rows)]
        if sum(map(len, parts)) < FEWEST_ROWS or any((part % 1).any() for part in parts):
            continue
        if _IDENTIFIER.fullmatch(words):
            if all(len(np.unique(part)) > _MOSTLY_DISTINCT * len(part) for part in parts):
                found.append(i)
        elif not _TIME.search(words) and _counts_up(parts):
            labelled = [rows[~np.isnan(labels[rows])] for rows in present]
            if not _has_trend(coded, i, labels, labelled):
                found.append(i)
    return found


def _counts_up(parts: Sequence[Array]) -> bool:
    """Return whether the values fill their range with no tie, at each site or overall."""
    if not all(map(_is_distinct, parts)):
        return False
    whole = np.concatenate(parts)
    return _fills_range(parts) or (_is_distinct(whole) and _fills_range([whole]))


def _is_distinct(values: Array) -> bool:
    """Return whether these whole numbers all differ."""
    return bool(np.ptp(values) + 1 >= len(values) and len(np.unique(values)) == len(values))


def _fills_range(parts: Sequence[Array]) -> bool:
    """Return whether the values are too dense in their ranges to lack a tie by chance."""
    spans = [np.ptp(part) + 1 for part in parts]
    each = zip(parts, spans, strict=True)
    no_tie = sum(np.log1p(-np.arange(len(part)) / span).sum() for part, span in each)
    densities = [len(part) / span for part, span in zip(parts, spans, strict=True) if span > 1]
    return bool(no_tie < np.log(_BY_CHANCE) and max(densities, default=0) >= _LEAST_DENSITY)


def _has_trend(coded: Array, column: int, labels: Array, sites: Sequence[Array]) -> bool:
    """Return whether the label moves with the column within sites, given the other columns.

    It tests Spearman's correlation, and the lag-1 autocorrelation, which detects seasonality.
    """
    correlations = []
    for rows in (rows for rows in sites if len(rows) >= FEWEST_ROWS // 2):
        rows = some(rows[np.argsort(coded[rows, column])], _MOST_ROWS)
        others = np.delete(coded[rows], column, axis=1)
        if not np.ptp(labels[rows]) or _is_sorted(labels[rows], others):
            continue
        ranks = rankdata(_residuals(labels[rows], others))
        ranks -= ranks.mean()
        places = np.arange(len(rows)) - (len(rows) - 1) / 2
        spearman = ranks @ places / np.sqrt((ranks @ ranks) * (places @ places))
        serial = ranks[1:] @ ranks[:-1] / (ranks @ ranks)
        correlations.append([len(rows), len(rows) * spearman, len(rows) * serial])
    if not correlations:
        return False
    count, spearman, serial = np.sum(correlations, axis=0)
    return bool(max(abs(spearman), serial) > _TREND * np.sqrt(count))


def _is_sorted(labels: Array, others: Array) -> bool:
    """Return whether these rows are sorted by their label, or by a column of many values."""
    if np.count_nonzero(np.diff(labels)) < len(np.unique(labels)) <= len(labels) / 2:
        return True  # each class stands together, however the classes are coded
    steps = np.diff(np.column_stack([labels, others]), axis=0)
    monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    return bool((monotone & ((steps != 0).mean(axis=0) > 0.5)).any())


def _residuals(labels: Array, others: Array) -> Array:
    """Return the labels less their linear fit on the complete columns, if those are few."""
    complete = others[:, ~np.isnan(others).any(axis=0)]
    if complete.shape[1] > min(len(labels) / 4, _MOST_COVARIATES):
        return labels
    centred = complete - complete.mean(axis=0)
    return np.asarray(labels - centred @ np.linalg.lstsq(centred, labels, rcond=None)[0])
