"""The distribution of a new label about its prediction: a scale for each row, and one shape."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lautum import tuning
from lautum.outcomes.residual_shape import SCORES, g_and_h, shrunk_quantiles, skewness
from lautum.rows import Rows
from lautum.support.arrays import Array

_RELATIVE_MEANS = (0.3, 10.0)  # what is added to a relative prediction, and the most it may be
_SYMMETRIC_ROWS = 10  # imagined ones, which shrink a skewness towards 0
_PRIOR_FREEDOM = 3  # of Student's t, whose tails let a target overrule its sources


@dataclass(frozen=True)
class ResidualDistribution:
    """residual = the trees' scale ^ trees_power x the relative prediction ^ mean_power x shape."""

    quantiles: Array  # of the shape, at `SCORES`
    trees_power: float
    mean_power: float
    origin: float  # a prediction is relative to this, as 0,
    typical: float  # and to this, as 1
    is_whole: bool  # whether every label was a whole number

    def at(self, scores: Array, mean: Array, log_scales: Array | float) -> Array:
        """Return the residuals' quantiles at these normal scores, (rows, scores)."""
        logs = self.trees_power * log_scales + self.mean_power * self.log_relative(mean)
        return np.outer(np.exp(logs), np.interp(scores, SCORES, self.quantiles))

    def log_relative(self, mean: Array) -> Array:
        """Return the logarithm of each relative prediction, held away from 0 and infinity."""
        added, most = _RELATIVE_MEANS
        relative = (mean - self.origin) / ((self.typical - self.origin) or 1.0)
        return np.asarray(np.log(added + relative.clip(0, most)))


class LeftOut(NamedTuple):
    """Labelled rows, with what a model that lacked each one made of it."""

    rows: Rows
    mean: Array
    residuals: Array
    log_scales: Array  # by the sources' trees; zeros without them


def fit_residuals(
    left: LeftOut, prior: Array | None = None, prior_size: float | None = None
) -> ResidualDistribution:
    """Return the distribution of new rows' residuals.

    `prior` has the quantiles of the sources' shape, and `prior_size` is their mean absolute
    residual where the trees' scale is 1.
    """
    rows = left.rows
    # A group's rows show more of the noise than one row would, and less than independent ones.
    units = float(np.sqrt(rows.units * len(rows) * rows.efficiency))
    typical = rows.mean(left.mean)
    origin = _origin(left, typical)
    is_whole = not (rows.labels % 1).any()
    found = ResidualDistribution(np.zeros(len(SCORES)), 0.0, 0.0, origin, typical, is_whole)
    if not left.residuals.any():
        return found
    skew = tuning.SKEW_TO_G * skewness(left.residuals, rows) * units / (units + _SYMMETRIC_ROWS)
    skew = float(np.clip(skew, -tuning.MOST_G, tuning.MOST_G))
    # Skewed amounts mostly vary in proportion to their size, which the sources would have shown.
    usual_power = max(skew, 0) if origin == 0 and prior is None else 0.0
    terms = np.column_stack([left.log_scales, found.log_relative(left.mean)])
    size, powers = _scale(left, terms, units, usual_power, prior_size)
    scaled = left.residuals / np.exp(terms @ powers)
    worth = tuning.SOURCES_SHAPE_WORTH
    if prior is None:
        prior = g_and_h(scaled, rows, skew)
        worth = tuning.USUAL_SHAPE_WORTH
    quantiles = shrunk_quantiles(scaled, rows, units, prior, worth)
    return replace(
        found,
        quantiles=quantiles * size * (1 + tuning.FEW_ROWS_WIDENING / units),
        trees_power=float(powers[0]),
        mean_power=float(powers[1]),
    )


def _origin(left: LeftOut, typical: float) -> float:
    """Return a value below the predictions: 0 for amounts, unless they all lie far above it."""
    rows = left.rows
    reach = 4 * rows.mean(np.abs(left.mean - typical)) + 2 * rows.mean(
        np.abs(rows.labels - typical)
    )
    least = 0.0 if rows.labels.min() >= 0 and typical > 0 else -np.inf
    return max(typical - reach, least)


def _scale(
    left: LeftOut, terms: Array, units: float, usual_power: float, prior_size: float | None
) -> tuple[float, Array]:
    """Return the factor and the powers of a gamma regression of the absolute residuals.

    They are the posterior mode under Student's t priors. `terms` are the powers' logarithms.
    """
    shares = left.rows.weight / left.rows.weight.sum()
    middle = shares @ terms
    design = np.column_stack([np.ones(len(terms)), terms - middle])
    usual = np.array([0.0, tuning.TREES_POWER, usual_power])
    absolute = np.abs(left.residuals)
    unit = float(shares @ (absolute / np.exp(design @ usual)))
    absolute = absolute / unit
    precisions = 1 / np.array(tuning.SCALE_PRIOR_DEVIATIONS) ** 2
    start = usual.copy()
    if prior_size:
        usual[0] = np.log(prior_size / unit) + middle[0]
    else:
        precisions[0] = 0
    # The gamma's shape is at most that of a normal's absolute value, and less for a long tail.
    variation = shares @ (absolute / np.exp(design @ start) - 1) ** 2
    weight = shares * units / max(variation, np.pi / 2 - 1)

    def energy(values: Array) -> tuple[float, Array]:
        """Return the negative log posterior, and its gradient."""
        logs = design @ values
        ratios = absolute * np.exp(-logs)
        apart = values - usual
        bends = _PRIOR_FREEDOM + precisions * apart**2
        value = weight @ (logs + ratios) + (_PRIOR_FREEDOM + 1) / 2 * np.log(bends).sum()
        pulls = (_PRIOR_FREEDOM + 1) * precisions * apart / bends
        return float(value), (weight * (1 - ratios)) @ design + pulls

    limits = [(-3, 3), (0, 2), (-3, 3)]  # residuals of exactly 0 would draw them to infinity
    mode = minimize(energy, start, jac=True, bounds=limits, method="SLSQP", tol=1e-12).x
    return unit * float(np.exp(mode[0] - middle @ mode[1:])), mode[1:]
