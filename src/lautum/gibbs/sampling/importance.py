"""The generalization error from one set of draws, by reweighting them to leave each row out."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from lautum.gibbs.sampling.mixing import effective_sample_size
from lautum.support.arrays import Array

_LARGEST_PARETO_K = 0.7  # above it, importance sampling needs impossibly many draws
_FEWEST_WEIGHTED_DRAWS = 20


class Reweighting(NamedTuple):
    gaps: Array  # each row's expected loss when left out, less that when it is in
    pareto_k: Array  # the tail shape of each row's weights
    doubtful: Array  # rows whose weights rest on too few draws
    monte_carlo_error: float  # of the mean gap


def leave_rows_out(losses: Array, strength: float) -> Reweighting:
    """Return each row's leave-one-out generalization gap, by importance sampling.

    `losses` is (chains, draws, target rows), and `strength` is gamma * alpha.

    Without row j the target's mean loss is that of the other m - 1 rows, so alpha stays fixed.
    The log of that posterior over the sampled one is then strength * (loss_j - mean loss) / (m - 1)
    and a constant.
    """
    chains, draws, rows = losses.shape
    flat = losses.reshape(-1, rows)
    mean_loss = flat.mean(axis=1)
    gaps = np.zeros(rows)
    shapes = np.zeros(rows)
    doubtful = np.zeros(rows, dtype=bool)
    influence = np.zeros(len(flat))
    for row in range(rows):
        centred = flat[:, row] - flat[:, row].mean()
        log_weights = strength * (flat[:, row] - mean_loss) / (rows - 1)
        weights = special.softmax(log_weights)
        gaps[row] = weights @ centred
        shapes[row] = pareto_shape(weights)
        influence += len(flat) * weights * (centred - gaps[row]) - centred
        # A heavy tail is harmless while every weight is still close to the mean.
        heavy = shapes[row] > _LARGEST_PARETO_K and weights.max() * len(flat) > 5
        few = 1 / (weights @ weights) < min(_FEWEST_WEIGHTED_DRAWS, len(flat) / 2)
        if heavy or few:
            # The weights cannot reach past the draws, and so fall short. The first term of their
            # expansion, which also errs low, is the better figure when gamma is large.
            doubtful[row] = True
            gaps[row] = max(gaps[row], np.mean(centred * (log_weights - log_weights.mean())))
    return Reweighting(
        gaps, shapes, doubtful, error_of_mean(influence.reshape(chains, draws) / rows)
    )


def error_of_mean(by_chain: Array) -> float:
    """Return the Monte Carlo standard error of the mean of (chains, draws) dependent values."""
    if np.ptp(by_chain) == 0:
        return 0.0
    effective = effective_sample_size(by_chain[:, :, None], ranks=False)[0]
    return float(by_chain.std(ddof=1) / math.sqrt(effective))


def pareto_shape(weights: Array) -> float:
    """Return the shape k of a generalized Pareto law fitted to the largest weights.

    The fit is Zhang and Stephens's (2009), used as in Pareto smoothed importance sampling (Vehtari
    and others, 2024). The weights have 1 / k moments. Too short a tail gives NaN.
    """
    count = math.ceil(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    largest = np.sort(np.partition(weights, -count - 1)[-count - 1 :])
    tail = (largest[1:] - largest[0]) / largest[-1]
    tail = tail[tail > 1e-100]  # a rejected proposal repeats a weight
    if len(tail) < 5:
        return math.nan
    points = 30 + math.isqrt(len(tail))
    grid = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    rates = 1 / tail[-1] + grid / (3 * tail[int(len(tail) / 4 + 0.5) - 1])
    rates = rates[rates != 0]
    shapes = np.log1p(-rates[:, None] * tail).mean(axis=1)
    rate = special.softmax(len(tail) * (np.log(-rates / shapes) - shapes - 1)) @ rates
    shape = np.log1p(-rate * tail).mean()
    return float((len(tail) * shape + 5) / (len(tail) + 10))  # a weak prior at one half
