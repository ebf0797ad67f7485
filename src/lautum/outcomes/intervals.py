"""Intervals for a risk on new rows, from the losses of left-out rows.

Plain t intervals are too narrow for this: losses are skewed, and leaving rows out tracks the
procedure's average risk better than this one model's. Hence `WIDENING`.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm
from scipy.special import betaincinv, ndtri, stdtrit

from lautum.support.arrays import Array
from lautum.tuning import WIDENING


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval. All three are NaN when the rows cannot support one."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan


def standard_error(values: Array, groups: Array | None = None) -> float:
    """Of the mean, counting each group (numbered from 0) as one independent unit."""
    centred = values - values.mean()
    sums = centred if groups is None else np.bincount(groups, centred)
    if len(sums) < 2:
        return math.nan
    return (
        float(norm(sums, check_finite=False)) * math.sqrt(len(sums) / (len(sums) - 1)) / len(values)
    )


def multiplier(level: float, units: int) -> float:
    return WIDENING * float(stdtrit(max(units - 1, 1), (1 + level) / 2))


def mean_loss(
    losses: Array,
    level: float,
    groups: Array | None = None,
    *,
    least_variation: float = math.sqrt(2),
    unseen_loss: float | None = None,
) -> Estimate:
    """An interval that is symmetric on the log scale.

    A small sample seldom shows its tail, so the losses' coefficient of variation is taken to be at
    least `least_variation` (that of a squared normal error). `unseen_loss` is the loss of a kind of
    row that the sample may have missed, such as one of a rare class.
    """
    units, mean = _units(losses, groups), float(losses.mean())
    variation = standard_error(losses, groups) / mean if mean > 0 else 0.0
    width = multiplier(level, units) * max(variation, least_variation / math.sqrt(units))
    factor = math.exp(min(width, 50))
    high = mean * factor
    if unseen_loss is not None:
        high = max(high, _beta_bound(np.append(losses, unseen_loss), units + 1, level))
    return Estimate(mean, mean / factor, high)


def error_rate(wrong: Array, level: float, groups: Array | None = None) -> Estimate:
    """Wilson's interval, widened."""
    rate, rows = float(wrong.mean()), float(_units(wrong, groups))
    if groups is not None and (error := standard_error(wrong.astype(float), groups)) > 0:
        rows = float(np.clip(rate * (1 - rate) / error**2, rows, len(wrong)))
    z = WIDENING * float(ndtri((1 + level) / 2))
    centre = (rate + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * math.sqrt(rate * (1 - rate) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return Estimate(rate, min(rate, max(centre - half, 0.0)), max(rate, min(centre + half, 1.0)))


def conformal_quantile(residuals: Array, level: float) -> float:
    """The size that a new residual stays within, with probability `level`. NaN with too few."""
    if len(residuals) < rows_needed(level):
        return math.nan
    return float(np.sort(np.abs(residuals))[math.ceil(level * (len(residuals) + 1) - 1e-9) - 1])


def rows_needed(level: float) -> int:
    """The fewest rows among which the ceil(level (m + 1))-th smallest residual exists."""
    return max(3, math.ceil(level / (1 - level) - 1e-9))


def _units(values: Array, groups: Array | None) -> int:
    return len(values) if groups is None else int(groups.max()) + 1


def _beta_bound(losses: Array, units: int, level: float) -> float:
    """The upper end from a beta law with the mean's own mean and variance.

    For losses of 0 and 1 this is the binomial bound.
    """
    top = float(losses.max())
    mean, variance = float(losses.mean()) / top, float(losses.var()) / top**2 / (units + 1)
    if variance <= 0:
        return top
    size = mean * (1 - mean) / variance - 1
    return top * float(betaincinv(mean * size, (1 - mean) * size, (1 + level) / 2))
