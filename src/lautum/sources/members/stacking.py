"""The members' weights, from their predictions for left-out sites (stacked regression).

A new site fits an intercept of its own, so errors count only about their site's mean. The weights
are shrunk towards the members' usual shares, as far as a few sites leave them in doubt.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from lautum import tuning
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.moments import working
from lautum.sources.members.mean_calibration import shift_to_labels
from lautum.support.arrays import Array

_FEWEST_ROWS = 10  # of a site
_LEAST_NOISE = 1e-3  # of the members' squared differences
_SUM_TO_ONE = 1e3  # that constraint's weight, beside the largest of the others


def stacking_weights(outcome: Outcome, rows: Rows, raws: Array, usual: Array) -> Array:
    """Return weights that are not negative and sum to 1. One that is too small to matter is 0.

    `raws` are left-out predictions, (members, rows, outputs), with NaN for an unpredicted row.
    """
    problems = list(_site_problems(outcome, rows, raws, usual))
    if not problems:
        return usual
    grams, crosses = map(np.array, zip(*problems, strict=True))
    prior = np.eye(len(usual)) / tuning.WEIGHTS_DEVIATION**2

    def posterior_mode(design_effect: float, free: Array) -> Array:
        gram = prior + grams.sum(axis=0) / design_effect
        return _on_the_simplex(gram, prior @ usual + crosses.sum(axis=0) / design_effect, free)

    every = np.ones(len(usual), dtype=bool)
    design_effect = _design_effect(grams, crosses, posterior_mode(1.0, every))
    weights = posterior_mode(design_effect, every)
    return posterior_mode(design_effect, weights >= min(tuning.LEAST_WEIGHT, weights.max()))


def _site_problems(
    outcome: Outcome, rows: Rows, raws: Array, usual: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield each site's negative log-likelihood of the weights, w'Gw / 2 - w'c, as G and c."""
    predicted = ~np.isnan(raws).any(axis=(0, 2))
    sites = np.flatnonzero(np.bincount(rows.domain, predicted) >= _FEWEST_ROWS)
    # However many rows a site has, it is only one of the ways in which a site may differ.
    most = max(tuning.ROWS_OF_A_SITE, tuning.ROWS_OF_ALL_SITES / max(len(sites), 1))
    blended = replace(rows, offset=rows.offset + usual @ raws[:, :, 0])
    noise = outcome.dispersion(blended.take(np.flatnonzero(predicted))) if len(sites) else 1.0
    for site in sites:
        own = np.flatnonzero(predicted & (rows.domain == site))
        some = rows.take(own)
        moves, residuals = _about_the_mean(outcome, some, raws[:, own], usual)
        freedom = len(some) * outcome.free_outputs
        # Labels that are all alike, as at a site without events, are no exact fit.
        least = _LEAST_NOISE * np.mean(moves**2) if outcome.loss.is_quadratic else noise
        if dispersion := max(residuals @ residuals / freedom, least):
            precision = 1 / (1 / some.units + 1 / most) / len(some) / dispersion
            yield precision * moves @ moves.T, precision * moves @ residuals


def _design_effect(grams: Array, crosses: Array, weights: Array) -> float:
    """Return how many times more the sites' scores vary than their rows explain (Rao and Scott)."""
    if min(crosses.shape) < 2:
        return 1.0
    variance = len(grams) * np.cov((crosses - grams @ weights).T)
    ratios = np.linalg.pinv(grams.sum(axis=0), rtol=1e-9) @ variance
    return max(float(np.trace(ratios)) / (len(weights) - 1), 1.0)


def _about_the_mean(outcome: Outcome, rows: Rows, raws: Array, usual: Array) -> tuple[Array, Array]:
    """Return one site's least-squares problem: each member less the usual blend, and residuals."""
    blend = np.tensordot(usual, raws, 1)
    level = 0.0 if outcome.loss.is_quadratic else shift_to_labels(outcome, rows, blend)
    step, weight = working(outcome, rows, blend + level, least=0.05)
    both = np.concatenate([raws - blend, step[None]])
    both -= np.average(both, axis=1, weights=weight, keepdims=True)
    if outcome.loss.is_softmax:  # a shift of all the classes changes nothing
        both -= both.mean(axis=2, keepdims=True)
    flat = (both * np.sqrt(weight)[:, None]).reshape(len(both), -1)
    return flat[:-1], flat[-1]


def _on_the_simplex(gram: Array, cross: Array, free: Array) -> Array:
    """Return the weights that minimise w'Gw / 2 - w'c, with only the `free` ones above 0."""
    root = np.linalg.cholesky(gram[np.ix_(free, free)])
    heavy = _SUM_TO_ONE * np.abs(root).max()
    design = np.vstack([root.T, np.full(len(root), heavy)])
    weights = np.zeros(len(free))
    weights[free] = nnls(design, np.append(np.linalg.solve(root, cross[free]), heavy))[0]
    return np.asarray(weights / weights.sum())
