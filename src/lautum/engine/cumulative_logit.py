"""The loss of ordered classes (McCullagh's proportional odds model).

A row's grade is at most k with probability expit(cut[k] - raw), so a higher raw prediction means a
higher grade. Labels are the grades' positions, from 0.
"""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from lautum.engine.losses import Loss
from lautum.support.arrays import Array

_TABLE_POINTS = 101
_TABLE_MARGIN = 8.0  # beyond the outer cut points


def grade_probabilities(cuts: Array, raw: Array) -> Array:
    """Return (rows, grades), for rising `cuts` that are shared, or given for each row.

    It is a product and no difference, so that a small probability keeps its digits.
    """
    ends = with_infinite_ends(cuts)
    lower = ends[..., :-1]
    upper = ends[..., 1:]
    return np.asarray(expit(upper - raw) * expit(raw - lower) * -np.expm1(lower - upper))


def interval_losses(lower: Array, upper: Array, raw: Array) -> Array:
    """Return minus the log probability that raw plus a logistic error lies between the ends."""
    outside = np.logaddexp(0.0, raw - upper) + np.logaddexp(0.0, lower - raw)
    return np.asarray(outside - np.log(-np.expm1(lower - upper)))


def with_infinite_ends(cuts: Array) -> Array:
    """Return the cut points between -inf and inf, along their last axis."""
    end = np.full((*cuts.shape[:-1], 1), np.inf)
    return np.concatenate([-end, cuts, end], axis=-1)


class CumulativeLogit(Loss):
    """A grade's negative log-likelihood at fixed cut points.

    `mean` is the expected position of the grade, on a scale from 0 to 1.
    """

    name = "cumulative logit"
    link = "logit"

    def __init__(self, cuts: Array) -> None:
        self.cuts = cuts
        self._ends = with_infinite_ends(cuts)

    def __reduce__(self) -> Any:
        return CumulativeLogit, (self.cuts,)

    @property
    def link_table(self) -> Array:
        raw = np.linspace(
            self.cuts[0] - _TABLE_MARGIN, self.cuts[-1] + _TABLE_MARGIN, _TABLE_POINTS
        )
        return np.array([logit(self.mean(raw)), raw])

    def ends_of(self, labels: Array) -> tuple[Array, Array]:
        """Return the cut points below and above each row's grade."""
        places = labels.astype(np.intp)
        return self._ends[places], self._ends[places + 1]

    def mean(self, raw: Array) -> Array:
        return np.asarray(expit(raw[..., None] - self.cuts).mean(axis=-1))

    def value(self, labels: Array, raw: Array) -> Array:
        return interval_losses(*self.ends_of(labels), raw[:, 0])

    def gradient_curvature(self, labels: Array, raw: Array) -> tuple[Array, Array]:
        lower, upper = self.ends_of(labels[:, None])
        above = expit(raw - upper)
        below = expit(lower - raw)
        return above - below, above * (1 - above) + below * (1 - below)

    def least_value(self, labels: Array) -> Array:
        lower, upper = self.ends_of(labels)
        return np.asarray(-np.log(np.tanh((upper - lower) / 4)))
