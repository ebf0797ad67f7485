"""Information risk minimisation: the objective that the Gibbs posterior minimises."""

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs._expected import expected_losses
from lautum.gibbs._posterior import Posterior, check_posterior
from lautum.gibbs._setting import Setting
from lautum.gibbs.arguments import read_array
from lautum.support.arrays import Array
from lautum.support.errors import InputError


def information_risk(
    posterior: Posterior, *, mean: ArrayLike | None = None, covariance: ArrayLike | None = None
) -> float:
    """Return E_Q loss + KL(Q || prior) / gamma, with the loss, prior and gamma of `posterior`.

    By default this is the least value over all distributions Q, -log_partition / gamma, which the
    Gibbs posterior attains. Give `mean` or `covariance`, in the shapes of the posterior's own, to
    score that Gaussian instead; the other is then the posterior's.
    """
    setting = check_posterior(posterior)._setting
    gamma = posterior.gamma
    if mean is None and covariance is None:
        if 0 < gamma < np.inf:
            return -posterior.log_partition / gamma
        return float(setting.share @ posterior._fit.losses(setting.rows))
    if gamma == 0:
        raise InputError("At gamma=0 only the prior has a finite information risk. Use gamma > 0.")
    mean = _read_like(mean, posterior.mode, "mean").reshape(setting.prior.mean.shape)
    covariance = _read_like(covariance, posterior.covariance, "covariance")
    scale = np.sqrt(np.abs(covariance.diagonal())) + np.finfo(float).tiny ** 0.25
    correlation = covariance / np.outer(scale, scale)
    if (
        np.abs(correlation - correlation.T).max() > 1e-6
        or np.linalg.eigvalsh(correlation)[0] < -1e-6
    ):
        raise InputError("covariance must be symmetric and positive semi-definite.")

    rows = setting.rows
    by_feature = covariance.reshape(2 * setting.prior.mean.shape)
    spread = np.einsum("ikql,iq->ikl", np.tensordot(rows.features, by_feature, 1), rows.features)
    loss = setting.share @ expected_losses(setting.loss, rows.labels, rows.features @ mean, spread)
    return float(loss + (_divergence(setting, mean, covariance) / gamma if gamma < np.inf else 0))


def _read_like(values: ArrayLike | None, own: Array, name: str) -> Array:
    """Return `values` as an array of the shape of `own`, or `own` if they are None."""
    array = own if values is None else read_array(values, name)
    if array.shape != own.shape:
        raise InputError(f"{name} must have shape {own.shape}, not {array.shape}.")
    return array


def _divergence(setting: Setting, mean: Array, covariance: Array) -> float:
    """Return KL(N(mean, covariance) || prior).

    It is infinite if the Gaussian moves a weight that the prior fixes, or fixes one that it does
    not.
    """
    prior = setting.prior
    root = np.kron(prior.whiten(np.eye(len(mean))), np.eye(mean.shape[1]))
    length = np.linalg.norm(root, axis=1)
    length[length == 0] = 1
    inverse = np.linalg.pinv(root / length[:, None]) / length
    moved = np.c_[(mean - prior.mean).ravel(), covariance / length]
    if not np.allclose(root @ (inverse @ moved) / length[:, None], moved / length[:, None]):
        return np.inf
    shift = inverse @ moved[:, 0]
    spread = inverse @ covariance @ inverse.T
    sign, log_det = np.linalg.slogdet(spread)
    if sign <= 0:
        return np.inf
    return float(shift @ shift + np.trace(spread) - len(shift) - log_det) / 2
