"""Intervals for a risk on new rows, from the losses of left-out rows.

Plain t intervals are too narrow for this: losses are skewed, and leaving rows out tracks the
procedure's average risk better than this one model's. Hence `WIDENING`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import norm
from scipy.special import betaincinv, ndtri, stdtrit

from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.tuning import WIDENING


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval. All three are NaN when the rows cannot support one."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan


Figures = dict[str, Estimate]  # one model's, by the name of the measure


def as_columns(name: str, figure: Estimate) -> dict[str, float]:
    """Return an estimate as the columns name, name_low and name_high."""
    return {name: figure.estimate, f"{name}_low": figure.low, f"{name}_high": figure.high}


def from_columns(name: str, record: Any) -> Estimate:
    """Return the estimate in a record's columns: the inverse of `as_columns`."""
    return Estimate(*(float(record[name + end]) for end in ("", "_low", "_high")))


def standard_error(values: Array, rows: Rows | None = None) -> float:
    """Return the mean's standard error, with each group (numbered from 0) as one unit."""
    rows = rows or _independent(values)
    sums = np.bincount(rows.group, rows.weight * (values - rows.mean(values)))
    if rows.units <= 1:
        return math.nan
    spread = float(norm(sums, check_finite=False)) / float(rows.weight.sum())
    return spread * math.sqrt(rows.units / (rows.units - 1))


def multiplier(level: float, units: float) -> float:
    """Return an interval's half-width in standard errors: a widened t quantile."""
    return WIDENING * float(stdtrit(max(units - 1, 1), (1 + level) / 2))


def mean_loss(
    losses: Array,
    level: float,
    rows: Rows | None = None,
    *,
    least_variation: float = math.sqrt(2),
    unseen_loss: float | None = None,
) -> Estimate:
    """Return the mean loss, with an interval that is symmetric on the log scale.

    A small sample seldom shows its tail, so the losses' coefficient of variation is taken to be at
    least `least_variation` (that of a squared normal error). `unseen_loss` is the loss of a kind of
    row that the sample may have missed, such as one of a rare class.
    """
    rows = rows or _independent(losses)
    units = rows.units
    mean = rows.mean(losses)
    variation = standard_error(losses, rows) / mean if mean > 0 else 0.0
    width = multiplier(level, units) * max(variation, least_variation / math.sqrt(units))
    factor = math.exp(min(width, 50))
    high = mean * factor
    if unseen_loss is not None:
        every = np.append(losses * rows.weight / rows.weight.mean(), unseen_loss)
        high = max(high, _beta_bound(every, units + 1, level))
    return Estimate(mean, mean / factor, high)


def share_of_rows(marked: Array, level: float, among: Rows | None = None) -> Estimate:
    """Return the share of rows marked, with Wilson's interval, widened."""
    among = among or _independent(marked)
    rate = among.mean(marked)
    rows = among.units
    if among.group.max() + 1 < len(among) and (error := standard_error(1.0 * marked, among)) > 0:
        rows = float(np.clip(rate * (1 - rate) / error**2, rows, len(among) * among.efficiency))
    z = WIDENING * float(ndtri((1 + level) / 2))
    centre = (rate + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * math.sqrt(rate * (1 - rate) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return Estimate(rate, min(rate, max(centre - half, 0.0)), max(rate, min(centre + half, 1.0)))


def conformal_quantile(residuals: Array, level: float, weights: Array | None = None) -> float:
    """Return the size that a new residual stays within at that level; NaN with too few."""
    if len(residuals) < rows_needed(level):
        return math.nan
    order = np.argsort(np.abs(residuals))
    ranks = np.cumsum(np.ones(len(order)) if weights is None else weights[order] / weights.mean())
    place = int(np.searchsorted(ranks, level * (len(order) + 1) - 1e-9))
    return float(np.abs(residuals[order[min(place, len(order) - 1)]]))


def rows_needed(level: float) -> int:
    """Return the fewest rows among which the ceil(level (m + 1))-th smallest residual exists."""
    return max(3, math.ceil(level / (1 - level) - 1e-9))


def _independent(values: Array) -> Rows:
    """Return a row for each value, all unweighted and ungrouped."""
    return Rows.of(np.empty((len(values), 0)))


def _beta_bound(losses: Array, units: float, level: float) -> float:
    """Return the upper end from a beta law with the mean's own mean and variance.

    For losses of 0 and 1 this is the binomial bound.
    """
    top = float(losses.max())
    mean = float(losses.mean()) / top
    variance = float(losses.var()) / top**2 / (units + 1)
    if variance <= 0:
        return top
    size = mean * (1 - mean) / variance - 1
    return top * float(betaincinv(mean * size, (1 - mean) * size, (1 + level) / 2))
