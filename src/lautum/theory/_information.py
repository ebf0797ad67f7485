"""Gibbs distributions and divergences on finite sets, all in log space.

The lautum information grows like gamma, and would be infinite if a probability underflowed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lautum.support.arrays import Array
from lautum.theory._printing import listing

_CELLS_AT_A_TIME = 1 << 18


@dataclass(frozen=True)
class Information:
    """Mutual and lautum information, in nats."""

    mutual: float
    lautum: float

    def __str__(self) -> str:
        return listing(self, "mutual", "lautum", "iskl")

    @property
    def iskl(self) -> float:
        """Return the symmetrized KL information, mutual + lautum."""
        return self.mutual + self.lautum


def log(probabilities: Array) -> Array:
    """Return the logarithm, which is -inf at 0 without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def log_total(log_values: Array, axis: int | tuple[int, ...]) -> Array:
    """Return the log-sum-exp, keeping the axis. SciPy's is several times slower on these tables."""
    peak = log_values.max(axis=axis, keepdims=True)
    peak[np.isneginf(peak)] = 0
    return peak + log(np.exp(log_values - peak).sum(axis=axis, keepdims=True))


def log_gibbs(log_prior: Array, energy: Array, gamma: float) -> Array:
    """Return the log of prior x exp(-gamma x energy), normalised along the last axis (eq. 9)."""
    allowed = np.isfinite(log_prior)
    least = np.where(allowed, energy, np.inf).min(axis=-1, keepdims=True)
    if math.isinf(gamma):  # ERM: the prior, on the hypotheses that tie to within rounding
        rounding = 1e-13 * np.abs(np.where(allowed, energy, 0)).max(axis=-1, keepdims=True)
        weights = np.where(energy - least <= rounding, log_prior, -np.inf)
    else:
        weights = log_prior - gamma * (energy - least)
    return weights - log_total(weights, axis=-1)


def mean_divergence(log_p: Array, log_q: Array, log_weights: Array | float = 0.0) -> float:
    """Return KL(p || q) along the last axis, summed over the other axes with these weights."""
    log_weights = np.asarray(log_weights)[..., None]
    log_mass = log_weights + log_p
    with np.errstate(invalid="ignore", over="ignore"):
        log_ratio = np.where(log_mass > -np.inf, log_p - log_q, -1)
        if np.isposinf(log_ratio).any():
            return math.inf
        # Adding q - p, which sums to zero, makes every term non-negative. A tiny divergence then
        # keeps its digits, and can be divided by a tiny gamma.
        p = np.exp(log_mass)
        q = np.exp(log_weights + log_q)
        difference = np.where(np.abs(log_ratio) < 1, p * np.expm1(-log_ratio), q - p)
    return float((p * log_ratio + difference).sum())


def symmetrized_divergence(log_p: Array, log_q: Array, log_weights: Array | float = 0.0) -> float:
    """Return KL(p || q) + KL(q || p), each weighted as in `mean_divergence`."""
    return mean_divergence(log_p, log_q, log_weights) + mean_divergence(log_q, log_p, log_weights)


def blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    """Yield slices of the first axis, short enough that temporary arrays stay small."""
    step = max(1, _CELLS_AT_A_TIME // math.prod(shape[1:]))
    return (slice(start, start + step) for start in range(0, shape[0], step))


def conditional_information(log_learner: Array, log_joint: Array) -> Information:
    """Return the mutual and lautum information between W and B given A (section 2.3).

    `log_learner[a, b, w]` is log P(w | a, b), and `log_joint[a, b]` is log P(a, b).
    """
    log_marginal = np.empty((len(log_joint), 1, log_learner.shape[2]))
    log_given = log_total(log_joint, axis=1)
    log_given[np.isneginf(log_given)] = 0  # an impossible a has no weight below
    for part in blocks(log_learner.shape):
        log_b = (log_joint[part] - log_given[part])[:, :, None]
        log_marginal[part] = log_total(log_learner[part] + log_b, axis=1)
    return information_about(log_learner, log_marginal, log_joint)


def information_about(log_learner: Array, log_marginal: Array, log_joint: Array) -> Information:
    """Return KL(learner || marginal) as `mutual`, and its reverse as `lautum`.

    Both are averaged over the data, whose log probabilities are `log_joint`.
    """
    log_marginal = np.broadcast_to(log_marginal, log_learner.shape)
    mutual = lautum = 0.0
    for part in blocks(log_learner.shape):
        mutual += mean_divergence(log_learner[part], log_marginal[part], log_joint[part])
        lautum += mean_divergence(log_marginal[part], log_learner[part], log_joint[part])
    return Information(mutual, lautum)
