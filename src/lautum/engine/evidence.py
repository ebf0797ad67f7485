"""The evidence (marginal likelihood) of a linear model under a Gaussian prior."""

import numpy as np

from lautum.support.arrays import Array


def log_evidence(deviance: Array, log_det: Array, free: Array | float | None = None) -> Array:
    """Return the log marginal likelihood, up to a term that no prior changes.

    `deviance` is the penalised deviance at the mode, and `log_det` that of the posterior precision.
    At dispersion 1 the result is -(deviance + log_det) / 2. Given `free`, the residual degrees of
    freedom, the dispersion is integrated out under the prior 1 / dispersion, and the result is
    -(free * log(deviance) + log_det) / 2.
    """
    return np.asarray(-((deviance if free is None else free * np.log(deviance)) + log_det) / 2)


def ridge_log_dets(spectrum: Array, variances: Array) -> Array:
    """Return log det(I + v H) for each prior variance v, where H has eigenvalues `spectrum`."""
    return np.asarray(np.log1p(np.outer(variances, spectrum)).sum(axis=1))
