"""The evidence of a linear head under a Gaussian prior."""

import numpy as np

from lautum.support.arrays import Array


def log_evidence(deviance: Array, log_det: Array, free: Array | float | None = None) -> Array:
    """From the penalised deviance at the mode, up to a term that no prior changes.

    The dispersion is 1, unless there are `free` residuals: then it is integrated out, under the
    prior 1 / dispersion.
    """
    return np.asarray(-((deviance if free is None else free * np.log(deviance)) + log_det) / 2)


def ridge_log_dets(spectrum: Array, variances: Array) -> Array:
    """The posterior's log determinant at each prior variance, from the curvature's eigenvalues."""
    return np.asarray(np.log1p(np.outer(variances, spectrum)).sum(axis=1))
