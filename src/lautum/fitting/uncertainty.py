"""How unsure an average is of its weights, and how far new labels fall from its predictions."""

import math

import numpy as np

from lautum import tuning
from lautum.features.local import LocalBasis
from lautum.fitting.averaging import Average
from lautum.fitting.candidates import Fitted
from lautum.fitting.stack import Stack
from lautum.outcomes.intervals import conformal_quantile
from lautum.support.arrays import Array

_DRAWS = 200
_WIDEST_EXACT_ROOT = 500


def spread(average: Average, seed: int, level: float, *, is_linear: bool) -> Array:
    """Draws from the mixture of the candidates' posteriors, less its mean, over root their number.

    Draws, unlike a covariance, stay small for a wide model and do not spell out the target's rows.
    """
    target = average.target
    rng = np.random.default_rng(seed)
    if target.outcome.outputs > 1:
        return np.zeros((len(average.weights), 0), dtype=np.float32)
    # An interval for a label is calibrated afterwards; one for a probability cannot be.
    calibrated = target.outcome.has_dispersion
    shares = average.shares if calibrated else _credible_shares(average, level)
    ends = np.round(np.cumsum(shares) * _DRAWS).astype(int)
    draws = []
    for one, count in zip(average.fitted, np.diff(ends, prepend=0), strict=True):
        if count:
            steps = one.head(target).deviations(count, rng) * math.sqrt(one.dispersion)
            draws.append(one.candidate.lifted(steps)[:, 0] + (one.weights - average.weights))
    found = np.hstack(draws) / math.sqrt(_DRAWS)
    if calibrated or is_linear:
        return np.asarray(found)
    unmodelled = tuning.UNMODELLED_LOGIT * min(1, tuning.UNMODELLED_ROWS / len(target)) ** 0.5
    return np.hstack([found, unmodelled * np.eye(len(found), 1)], dtype=np.float32)


def without_local_draws(draws: Array, stack: Stack, left_out_variance: float) -> Array:
    """Return the draws with one variance for every row in place of the local correction's.

    That correction is surest at the target's own rows, so its draws would show which they were.
    """
    local = [stack.places[name] for name, one in stack.maps.items() if isinstance(one, LocalBasis)]
    if not (local and draws.size):
        return draws
    draws = draws.copy()
    for place in local:
        draws[0] += stack.features[:, place].mean(axis=0) @ draws[place]
        draws[place] = 0
    variance = float(((stack.features @ draws) ** 2).sum(axis=1).mean())
    # Half is left to the linear terms at most: beside the local ones, they vary less than alone.
    share = min(left_out_variance / 2 / variance, 1.0) if variance else 1.0
    rest = math.sqrt(max(left_out_variance - share * variance, 0))
    return np.hstack([math.sqrt(share) * draws, rest * np.eye(len(draws), 1)])


def _credible_shares(average: Average, level: float) -> Array:
    """By the full evidence, less the widest candidates.

    A few of those would make up most of a variance, though they lie beyond the interval's ends.
    """
    widths = [
        np.mean(one.without.variance + (one.without.raw - average.left_out)[:, 0] ** 2)
        for one in average.fitted
    ]
    order = np.argsort(widths)
    kept = max(1 - tuning.TRIMMED_TAILS * (1 - level), 0.5)
    shares = np.empty(len(order))
    shares[order] = np.diff(np.minimum(np.cumsum(average.posterior[order]), kept), prepend=0)
    return shares / kept


def covariance_root(average: Average, one: Fitted, rng: np.random.Generator) -> Array:
    """(stacked features, outputs, any), whose squares sum to one candidate's variances."""
    head = one.head(average.target)
    side = head.mode.size
    if side > _WIDEST_EXACT_ROOT:
        root = head.deviations(_DRAWS, rng) / math.sqrt(_DRAWS)
    else:
        covariance = head.factor.solve(np.eye(side).reshape(*head.mode.shape, side))
        root = _root(covariance.reshape(side, side)).reshape(*head.mode.shape, side)
    return one.candidate.lifted(root) * math.sqrt(one.dispersion)


def residual_quantile(average: Average, raw: Array, level: float) -> float:
    """The conformal quantile of the left-out residuals, each over its predicted spread."""
    target = average.target
    if len(target.rows.folds) < 2 or not target.outcome.has_dispersion:
        return math.nan
    residuals = target.outcome.residuals(target.rows.labels, raw, *average.left_out_spread)
    return conformal_quantile(residuals, level, target.rows.weight)


def _root(covariance: Array) -> Array:
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:  # a direction that the rows have all but fixed
        values, vectors = np.linalg.eigh(covariance)
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))
