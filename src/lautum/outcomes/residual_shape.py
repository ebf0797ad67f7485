"""The shape of residuals, as their quantiles at fixed normal scores."""

import numpy as np
from scipy.special import ndtri

from lautum import tuning
from lautum.rows import Rows
from lautum.support.arrays import Array

SCORES = np.linspace(-5, 5, 41)
_DENSITY = np.exp(-(SCORES**2) / 2)
_ROWS_IN_A_BIN = 5  # so that no saved quantile shows one row's residual


def g_and_h(residuals: Array, rows: Rows, skew: float) -> Array:
    """Return the quantiles of Tukey's g-and-h distribution, with g = `skew` and a usual tail.

    It has the residuals' mean, and their mean absolute deviation.
    """
    lopsided = np.expm1(skew * SCORES) / skew if skew else SCORES
    shape = lopsided * np.exp(tuning.RESIDUAL_TAIL * SCORES**2 / 2)
    shape -= np.average(shape, weights=_DENSITY)
    centre = rows.mean(residuals)
    return np.asarray(centre + rows.mean(np.abs(residuals - centre)) * _of_unit_size(shape))


def skewness(values: Array, rows: Rows) -> float:
    """Return the weighted third standardised moment, or 0 if the values are all equal."""
    apart = values - rows.mean(values)
    if not (largest := np.abs(apart).max()):
        return 0.0
    apart = apart / largest
    return float(rows.mean(apart**3) / rows.mean(apart**2) ** 1.5)


def shrunk_quantiles(
    residuals: Array, rows: Rows, units: float, prior: Array, prior_worth: float
) -> Array:
    """Return quantiles at `SCORES` of the residuals over their mean absolute value.

    They are shrunk towards the `prior`'s. The rows count as `units`, and the prior as
    `prior_worth` unless the rows contradict it.
    """
    prior = _of_unit_size(prior)
    if len(residuals) < 2 * _ROWS_IN_A_BIN:
        return prior
    expected, seen = _binned_qq_plot(residuals / rows.mean(np.abs(residuals)), rows.weight, prior)
    # James and Stein's share: what the shapes' distance has beyond a generous bound on its noise.
    noise = tuning.SHAPE_NOISE / units
    distance = max(float(np.mean(np.abs(seen - expected))) ** 2, noise)
    share = max(units / (units + prior_worth), 1 - noise / distance)
    shrunk = prior + share * (_through(prior, expected, seen) - prior)
    return np.maximum.accumulate(shrunk)  # rounding may have crossed equal ones


def _of_unit_size(quantiles: Array) -> Array:
    """Return a distribution's quantiles over its mean absolute value."""
    return np.asarray(quantiles / (np.average(np.abs(quantiles), weights=_DENSITY) or 1.0))


def _binned_qq_plot(values: Array, weight: Array, prior: Array) -> tuple[Array, Array]:
    """Return the means, in bins of the sorted values, of the prior's quantiles and the values."""
    order = np.argsort(values, kind="stable")
    weight = weight[order]
    positions = (np.cumsum(weight) - weight / 2) / weight.sum()
    bins = np.arange(len(order)) * (len(order) // _ROWS_IN_A_BIN) // len(order)
    both = np.interp(ndtri(positions), SCORES, prior), values[order]
    expected, seen = (np.bincount(bins, weight * one) / np.bincount(bins, weight) for one in both)
    return expected, seen


def _through(points: Array, x: Array, y: Array) -> Array:
    """Return the values at `points` of the line through (x, y), carried on from its middle."""
    inside = points.clip(x[0], x[-1])
    runs = x[[0, -1]] - x.mean()
    slopes = np.divide(y[[0, -1]] - y.mean(), runs, out=np.ones(2), where=runs != 0)
    beyond = points - inside
    return np.asarray(np.interp(inside, x, y) + beyond * np.where(beyond < 0, *slopes.clip(0)))
