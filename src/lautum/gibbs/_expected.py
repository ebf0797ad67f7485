"""Each row's expected loss when its raw prediction (linear predictor) is Gaussian."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from lautum.engine.losses import LOGISTIC, POISSON, SOFTMAX, SQUARED, Loss
from lautum.support.arrays import Array

_BATCH_ELEMENTS = 2_000_000
_SOFTMAX_PAIRS = 512


def expected_losses(loss: Loss, labels: Array, raw: Array, covariance: Array) -> Array:
    """Return each row's E loss(label, z) for z ~ N(raw, covariance), (rows,).

    `raw` is (rows, outputs), and `covariance` is (rows, outputs, outputs).
    """
    variance = np.maximum(covariance[:, 0, 0], 0)
    if not covariance.any():
        return loss.value(labels, raw)
    if loss is SQUARED:
        return np.asarray(loss.value(labels, raw) + variance)
    if loss is POISSON:
        with np.errstate(over="ignore"):
            extra_rate = np.exp(raw[:, 0] + variance / 2) * -np.expm1(-variance / 2)
        return np.asarray(loss.value(labels, raw) + extra_rate)
    step = max(1, _BATCH_ELEMENTS // (2 * _SOFTMAX_PAIRS * raw.shape[1]))
    parts = [slice(start, start + step) for start in range(0, len(raw), step)]
    if loss is LOGISTIC:
        negative_margin = (1 - 2 * labels) * raw[:, 0]
        return np.concatenate([_softplus(negative_margin[i], np.sqrt(variance[i])) for i in parts])
    return np.concatenate([_softmax(labels[i], raw[i], covariance[i]) for i in parts])


def _softplus(mean: Array, deviation: Array) -> Array:
    """Return E log(1 + exp(z)) for each z ~ N(mean, deviation^2), to about 1e-10."""
    (normal, normal_weight), (half_line, bump_weight) = _quadrature_rules()
    result = np.logaddexp(0, mean[:, None] + deviation[:, None] * normal) @ normal_weight
    # On a wide Gaussian's scale the function has a kink. So split it into max(z, 0), in closed
    # form, and the smooth bump log(1 + exp(-|z|)).
    wide = deviation > 1
    mean = mean[wide]
    deviation = deviation[wide]
    bump = sum(
        _density((side * half_line - mean[:, None]) / deviation[:, None]) @ bump_weight
        for side in (1, -1)
    )
    ratio = mean / deviation
    result[wide] = mean * ndtr(ratio) + deviation * _density(ratio) + bump / deviation
    return np.asarray(result)


def _density(z: Array) -> Array:
    """Return the standard normal density at z."""
    return np.asarray(np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


@cache
def _quadrature_rules() -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Return two rules as (nodes, weights): Gauss-Hermite, then Gauss-Legendre.

    The first takes means under N(0, 1). The second integrates against log(1 + exp(-z)) on [0, 32].
    """
    normal, normal_weight = np.polynomial.hermite_e.hermegauss(24)
    unit, unit_weight = np.polynomial.legendre.leggauss(80)
    half_line = 16 * (unit + 1)
    bump_weight = 16 * unit_weight * np.log1p(np.exp(-half_line))
    return (normal, normal_weight / normal_weight.sum()), (half_line, bump_weight)


def _softmax(labels: Array, raw: Array, covariance: Array) -> Array:
    """Return each row's expected softmax loss, (rows,), by quasi-Monte Carlo."""
    rows, classes = raw.shape
    centring = np.eye(classes) - 1 / classes  # a shift of all classes changes no loss
    values, vectors = np.linalg.eigh(centring @ covariance @ centring)
    # The symmetric root moves smoothly, so the points' error cancels between close posteriors.
    root = (vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.transpose(0, 2, 1)
    points = _normal_points(classes)
    draws = (raw[:, None] + points @ root).reshape(-1, classes)
    losses = SOFTMAX.value(np.repeat(labels, len(points)), draws)
    return np.asarray(losses.reshape(rows, -1).mean(axis=1))


@cache
def _normal_points(size: int) -> Array:
    """Return fixed Sobol points, (points, size), with the first three moments of N(0, I)."""
    power = int(np.ceil(np.log2(max(_SOFTMAX_PAIRS, 2 * size))))
    points = ndtri(qmc.Sobol(size, seed=0).random_base2(power))
    left, _, right = np.linalg.svd(points, full_matrices=False)
    points = np.sqrt(len(points)) * left @ right
    return np.vstack([points, -points])
