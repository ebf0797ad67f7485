"""Whether a label moves with time, beyond what the other columns explain."""

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from lautum.support.arrays import Array

FEWEST_DATES = 12
_LEAST_SHARE = 0.03  # of the residual variance; in a large table, tiny drifts are significant
_LONGEST_SPAN = 20 * 365  # days; dates further apart are of births, and tell an age
_MOST_CLASSES = 5


def chance_of_drift(dates: Array, labels: Array, others: Array, *, classes: bool) -> float:
    """Return the p-value of an F test for a linear or quadratic trend in the dates' ranks.

    It adjusts for `others`, which are scaled features. It is multiplied by the number of responses
    tested (Bonferroni), so it may exceed 1.
    """
    known = ~np.isnan(dates)
    dates = dates[known]
    labels = labels[known]
    others = others[known]
    if len(dates) < FEWEST_DATES or not 0 < np.ptp(np.quantile(dates, [0.2, 0.8])) < _LONGEST_SPAN:
        return 1.0
    if classes:
        names, counts = np.unique(labels, return_counts=True)
        common = np.argsort(-counts, kind="stable")[: min(len(names) - 1, _MOST_CLASSES)]
        common = common[np.minimum(counts, len(labels) - counts)[common] >= 4]
        responses = (labels[:, None] == names[common]).astype(float)
    else:
        # Ranks tame a long tail, but bend a straight relation, which would pass for noise.
        winsorised = np.clip(labels, *np.quantile(labels, [0.05, 0.95]))
        responses = np.column_stack([winsorised, rankdata(labels)])
    time = rankdata(dates) / len(dates) - 0.5
    explained = _basis(others - others.mean(axis=0))[:, : len(dates) // 3]

    def rest(values: Array) -> Array:
        """Return the residuals of the values, given an intercept and the other features."""
        values = values - values.mean(axis=0)
        return np.asarray(values - explained @ (explained.T @ values))

    trends = _basis(rest(np.column_stack([time, time**2])))
    residuals = rest(responses)
    total = (residuals**2).sum(axis=0)
    varied = total > 1e-12 * ((responses - responses.mean(axis=0)) ** 2).sum(axis=0)
    if not (trends.shape[1] and varied.any()):
        return 1.0
    share = (((trends.T @ residuals) ** 2).sum(axis=0)[varied] / total[varied]).max()
    terms = trends.shape[1]
    degrees = len(dates) - 1 - explained.shape[1] - trends.shape[1]
    f_statistic = share / terms / max(1 - share, 1e-12) * degrees
    return (
        float(fdtrc(terms, degrees, f_statistic) * varied.sum()) if share >= _LEAST_SHARE else 1.0
    )


def _basis(values: Array) -> Array:
    """Return an orthonormal basis of the columns, the direction of most variance first."""
    directions, sizes, _ = np.linalg.svd(values, full_matrices=False)
    return np.asarray(directions[:, sizes > 1e-6])
