"""What SGLD's finite step does to a Gaussian posterior."""

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_positive
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks


def sgld_covariance(covariance: ArrayLike, *, gamma: float, step: float) -> Array:
    """Return full-batch SGLD's stationary covariance, on a Gaussian posterior with this one.

    The mean is the posterior's. At curvature h the variance is too large by 1 / (1 - step h / 2).
    """
    size = len(_checks.finite_array("covariance", covariance, ["rows", "columns"]))
    matrix = _checks.covariance_matrix("covariance", covariance, size, invertible=True)
    variances, axes = np.linalg.eigh(matrix)
    curvatures = 1 / (read_positive(gamma, "gamma") * variances)
    if read_positive(step, "step") * curvatures.max() >= 2:
        raise InputError(
            f"SGLD diverges at step {step:g}. It must be under 2 / the largest curvature, "
            f"{2 / curvatures.max():g}."
        )
    return axes * (variances / (1 - step * curvatures / 2)) @ axes.T
