"""Information through a channel with Gaussian noise (Lemma 1)."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from lautum.support.arrays import Array
from lautum.theory import _checks
from lautum.theory._information import Information

# In noise standard deviations. The trapezoid rule is then exact to rounding for a normal mixture.
_STEP = 0.1
_REACH = 9.0


def gaussian_channel(
    transform: ArrayLike, *, input_covariance: ArrayLike, noise_covariance: ArrayLike
) -> Information:
    """Return the informations between X and `transform @ X` plus Gaussian noise (Lemma 1).

    `mutual` and `lautum` are for a Gaussian X. Their sum `iskl` holds for any X.
    """
    matrix = _checks.finite_array("transform", transform, ["outputs", "inputs"])
    outputs, inputs = matrix.shape
    signal = _checks.covariance_matrix(
        "input_covariance", input_covariance, inputs, invertible=False
    )
    noise = _checks.covariance_matrix(
        "noise_covariance", noise_covariance, outputs, invertible=True
    )
    ratios = linalg.eigvalsh(matrix @ signal @ matrix.T, noise).clip(min=0)
    parts = [gaussian_input(float(ratio)) for ratio in ratios]
    return Information(sum(part.mutual for part in parts), sum(part.lautum for part in parts))


def gaussian_input(signal_to_noise: float) -> Information:
    """Return the mutual and lautum information between a Gaussian X and X + Gaussian noise.

    X is a scalar, and `signal_to_noise` is the ratio of the two variances.
    """
    if math.isinf(signal_to_noise):
        return Information(math.inf, math.inf)
    mutual = math.log1p(signal_to_noise) / 2
    return Information(mutual, signal_to_noise - mutual)


def discrete_input(values: Array, probabilities: Array, signal_to_noise: float) -> Information:
    """Return the mutual and lautum information between a discrete X and X + Gaussian noise.

    X takes these values, with mean 0 and variance 1. The noise's variance is 1 / `signal_to_noise`.
    """
    values, merged = np.unique(values.round(12), return_inverse=True)
    probabilities = np.bincount(merged, probabilities)
    # Beyond this ratio distinct values are told apart without fail, so all their entropy passes.
    if signal_to_noise * np.diff(values).min() ** 2 > (2 * _REACH) ** 2:
        mutual = float(special.entr(probabilities).sum())
        return Information(mutual, signal_to_noise - mutual)

    likely = probabilities > 1e-20
    centres = math.sqrt(signal_to_noise) * values[likely, None] / _STEP
    reach = round(_REACH / _STEP)
    points = centres.round() + np.arange(-reach, reach + 1)
    shares = probabilities[likely, None] * np.exp(-(((points - centres) * _STEP) ** 2) / 2)
    _, point = np.unique(points.ravel(), return_inverse=True)
    density = np.bincount(point, shares.ravel()) / math.sqrt(2 * math.pi)
    entropy = _STEP * float(special.entr(density).sum())
    mutual = max(entropy - math.log(2 * math.pi * math.e) / 2, 0.0)
    return Information(mutual, max(signal_to_noise - mutual, 0.0))
