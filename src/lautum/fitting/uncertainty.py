"""How unsure an average is of its weights, and how far new labels fall from its predictions."""

import math

import numpy as np

from lautum.features.level_effects import LevelEffects
from lautum.features.local import LocalBasis
from lautum.fitting.averaging import Average
from lautum.fitting.candidates import Fitted
from lautum.fitting.stack import Stack
from lautum.support.arrays import Array

_DRAWS = 200
_WIDEST_EXACT_ROOT = 500


def spread(average: Average, seed: int, level: float, *, is_linear: bool) -> Array:
    """Return centred draws of the weights from the posterior mixture, over root their number.

    Draws, unlike a covariance, stay small for a wide model and do not spell out the target's rows.
    """
    target = average.target
    rng = np.random.default_rng(seed)
    direction = target.outcome.interval_direction(average.raw)
    if direction is None:
        return np.zeros((len(average.weights), 0), dtype=np.float32)
    noise_model = target.outcome.noise_model
    shares = noise_model.draw_shares(average.shares, average.posterior, _widths(average), level)
    ends = np.round(np.cumsum(shares) * _DRAWS).astype(int)
    draws = []
    for one, count in zip(average.fitted, np.diff(ends, prepend=0), strict=True):
        if count:
            steps = one.head(target).deviations(count, rng) * math.sqrt(one.dispersion)
            apart = one.candidate.lifted(steps) + (one.weights - average.weights)[:, :, None]
            draws.append(direction @ apart)
    found: Array = np.hstack(draws) / math.sqrt(_DRAWS)
    return found if is_linear else noise_model.with_model_error(found, len(target))


def without_local_draws(draws: Array, stack: Stack, left_out_variance: float) -> Array:
    """Return the draws with one variance for every row in place of the local correction's.

    That correction is surest at the target's own rows, so its draws would show which they were.
    """
    kinds = LocalBasis | LevelEffects
    local = [stack.places[name] for name, one in stack.maps.items() if isinstance(one, kinds)]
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


def _widths(average: Average) -> Array:
    """Return each candidate's expected squared distance from the average, on left-out rows."""
    return np.array(
        [
            np.mean(one.without.variance + (one.without.raw - average.left_out)[:, 0] ** 2)
            for one in average.fitted
        ]
    )


def covariance_root(average: Average, one: Fitted, rng: np.random.Generator) -> Array:
    """Return R, (stacked features, outputs, any), with R R' a candidate's posterior covariance."""
    head = one.head(average.target)
    side = head.mode.size
    if side > _WIDEST_EXACT_ROOT:
        root = head.deviations(_DRAWS, rng) / math.sqrt(_DRAWS)
    else:
        covariance = head.factor.solve(np.eye(side).reshape(*head.mode.shape, side))
        root = _root(covariance.reshape(side, side)).reshape(*head.mode.shape, side)
    return one.candidate.lifted(root) * math.sqrt(one.dispersion)


def residual_quantile(average: Average, raw: Array, level: float) -> float:
    """Return the conformal quantile of the scaled left-out residuals; NaN if there is none."""
    target = average.target
    if len(target.rows.folds) < 2:
        return math.nan
    residuals = target.outcome.residuals(target.rows.labels, raw, *average.left_out_spread)
    return target.outcome.noise_model.residual_quantile(residuals, level, target.rows.weight)


def _root(covariance: Array) -> Array:
    """Return R such that R R' is the covariance."""
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:  # a direction that the rows have all but fixed
        values, vectors = np.linalg.eigh(covariance)
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))
