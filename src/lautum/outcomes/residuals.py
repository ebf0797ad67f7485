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
_FLAT = 100.0  # the deviation of a prior that knows nothing


@dataclass(frozen=True)
class ResidualDistribution:
    """residual = the trees' scale ^ trees_power x the relative prediction ^ mean_power x shape."""

    quantiles: Array  # of the shape, at `SCORES`
    trees_power: float
    mean_power: float
    origin: float  # a prediction is relative to this, as 0,
    typical: float  # and to this, as 1
    is_whole: bool  # whether every label was a whole number
    least: float  # 0 if no label was negative, however few they were; otherwise minus infinity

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
    least = 0.0 if rows.labels.min() >= 0 else -np.inf
    origin = _origin(left, typical, least)
    is_whole = not (rows.labels % 1).any()
    found = ResidualDistribution(np.zeros(len(SCORES)), 0.0, 0.0, origin, typical, is_whole, least)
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
        quantiles=quantiles * size,
        trees_power=float(powers[0]),
        mean_power=float(powers[1]),
    )


def _origin(left: LeftOut, typical: float, least: float) -> float:
    """Return a value below the predictions: 0 for amounts, unless they all lie far above it."""
    rows = left.rows
    reach = 4 * rows.mean(np.abs(left.mean - typical)) + 2 * rows.mean(
        np.abs(rows.labels - typical)
    )
    return max(typical - reach, least if typical > least else -np.inf)


def _scale(
    left: LeftOut, terms: Array, units: float, usual_power: float, prior_size: float | None
) -> tuple[float, Array]:
    """Return the factor and the powers of a gamma regression of the absolute residuals.

    They are the posterior mode, with the factor widened by its own variance. Each prior is a
    contaminated normal, so that a target can overrule its sources. `terms` are the logarithms of
    what the powers raise.
    """
    shares = left.rows.weight / left.rows.weight.sum()
    middle = shares @ terms
    design = np.column_stack([np.ones(len(terms)), terms - middle])
    usual = np.array([0.0, tuning.TREES_POWER, usual_power])
    absolute = np.abs(left.residuals)
    unit = float(shares @ (absolute / np.exp(design @ usual)))
    absolute = absolute / unit
    start = usual.copy()
    deviations = np.array(tuning.SCALE_PRIOR_DEVIATIONS)  # (the two parts of the mixture, 3)
    if prior_size:
        usual[0] = np.log(prior_size / unit) + middle[0]
    else:
        deviations[:, 0] = _FLAT
    masses = np.log([[1 - tuning.UNUSUAL_SCALE], [tuning.UNUSUAL_SCALE]] / deviations)
    # The gamma's shape is at most that of a normal's absolute value, and less for a long tail.
    variation = shares @ (absolute / np.exp(design @ start) - 1) ** 2
    weight = shares * units / max(variation, np.pi / 2 - 1)

    def log_prior(values: Array) -> tuple[float, Array]:
        """Return the log prior, and each value's precision given the part that it seems from."""
        parts = masses - ((values - usual) / deviations) ** 2 / 2
        whole = np.logaddexp(*parts)
        return whole.sum(), (np.exp(parts - whole) / deviations**2).sum(axis=0)

    def energy(values: Array) -> tuple[float, Array]:
        """Return the negative log posterior, and its gradient."""
        logs = design @ values
        ratios = absolute * np.exp(-logs)
        prior, precisions = log_prior(values)
        gradient = (weight * (1 - ratios)) @ design + precisions * (values - usual)
        return float(weight @ (logs + ratios) - prior), gradient

    limits = [(-3, 3), (0, 2), (-3, 3)]  # residuals of exactly 0 would draw them to infinity
    mode = minimize(energy, start, jac=True, bounds=limits, method="SLSQP", tol=1e-12).x
    variance = 1 / (weight.sum() + log_prior(mode)[1][0])
    widening = 1 + tuning.SCALE_DOUBT * variance
    return unit * widening * float(np.exp(mode[0] - middle @ mode[1:])), mode[1:]
