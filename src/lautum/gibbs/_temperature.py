"""How a posterior changes with gamma, and which gamma to use (the tutorial's results)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from lautum.engine.losses import SQUARED
from lautum.gibbs._posterior import Posterior, check_posterior
from lautum.gibbs._setting import Fit, Setting
from lautum.gibbs.arguments import CheckedPair, Pair, read_list, read_number
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

_STEP = 0.01  # of central differences, over gamma: large beside the solver's error
_DECADES = np.arange(-2, 6.25, 0.5)  # searched about the gamma at which the data starts to count
_CLOSER = np.array([-3, -2, -1, 1, 2, 3]) / 8  # decades, about the best of those


@dataclass(frozen=True)
class GammaDerivatives:
    """Derivatives in gamma on fixed rows. L is the learner's loss; moments are the posterior's."""

    log_partition: float  # -E L
    log_partition_second: float  # Var L
    train_loss: float  # -Cov(target loss, L)
    test_loss: float | None  # -Cov(test loss, L); None without test rows
    gap: float | None  # of test loss less train loss


@dataclass(frozen=True, eq=False)
class GammaChoice:
    """The gamma of least estimated risk, its posterior, and the curves along `gammas`."""

    gamma: float
    posterior: Posterior
    gammas: Array = field(repr=False)
    train_loss: Array = field(repr=False)
    generalization_error: Array = field(repr=False)
    risk: Array = field(repr=False)


def gamma_derivatives(posterior: Posterior, *, test: Pair | None = None) -> GammaDerivatives:
    """Return the derivatives in gamma of the log-partition, and of a draw's train and test loss.

    They are exact for squared loss. For the other losses they are central differences of the
    Laplace approximation's `log_partition`, `train_loss` and `expected_loss(test)`.
    """
    setting = check_posterior(posterior)._setting
    fit = posterior._fit
    sets = [setting.target] + ([] if test is None else [posterior._read_rows(test)])
    if fit.is_point or setting.loss is SQUARED:
        first = -float(setting.share @ fit.losses(setting.rows))
        second, *covariances = _covariances(setting, fit, sets)
        slopes = [0.0 - covariance for covariance in covariances]
    else:
        first, second, slopes = _differences(posterior, sets)
    if test is None:
        return GammaDerivatives(first, second, slopes[0], None, None)
    return GammaDerivatives(first, second, slopes[0], slopes[1], slopes[1] - slopes[0])


def _covariances(setting: Setting, fit: Fit, sets: list[CheckedPair]) -> list[float]:
    """Return the posterior variance of the learner's loss, then its covariance with each set's.

    Quadratics in a Gaussian of covariance S have Cov = g1' S g2 + tr(H1 S H2 S) / 2.
    """
    if fit.is_point:
        return [0.0] * (1 + len(sets))

    def gradient_and_root(rows: CheckedPair, share: Array) -> tuple[Array, Array]:
        """Return the weighted squared loss's gradient g at the mode, and R with R' R = H."""
        features = fit.prior.whiten(rows.features)
        gradient, curvature = SQUARED.gradient_curvature(rows.labels, rows.features @ fit.mode)
        root = features * np.sqrt(share[:, None] * curvature)  # H = root' root
        shorter = np.linalg.qr(root, mode="r") if len(root) > root.shape[1] else root
        return features.T @ (share * gradient[:, 0]), np.asarray(shorter)

    own = gradient_and_root(setting.rows, setting.share)
    solved = fit.covariance_times(np.vstack(own).T[:, None])[:, 0]
    others = [gradient_and_root(rows, np.full(len(rows), 1 / len(rows))) for rows in sets]
    return [
        float(gradient @ solved[:, 0] + ((root @ solved[:, 1:]) ** 2).sum() / 2)
        for gradient, root in (own, *others)
    ]


def _differences(posterior: Posterior, sets: list[CheckedPair]) -> tuple[float, float, list[float]]:
    """Return, by central differences in gamma, the derivatives that `GammaDerivatives` holds.

    They are the log-partition's first and second, and a list of the first of each set's mean loss.
    """
    if posterior.gamma == 0:
        raise InputError(f"The derivatives of {posterior.loss} loss need a gamma above 0.")
    step = _STEP * posterior.gamma
    below, above = (posterior.at_gamma(posterior.gamma + move) for move in (-step, step))
    second_difference = above.log_partition - 2 * posterior.log_partition + below.log_partition
    changes = [float((above._fit.losses(rows) - below._fit.losses(rows)).mean()) for rows in sets]
    first_difference = above.log_partition - below.log_partition
    return (
        first_difference / (2 * step),
        second_difference / step**2,
        [change / (2 * step) for change in changes],
    )


def choose_gamma(posterior: Posterior, *, gammas: ArrayLike | None = None) -> GammaChoice:
    """Return the gamma at which a draw has the least estimated target risk, with the curves.

    The risk is `train_loss` + `generalization_error()`, and the posterior's own gamma plays no
    part. By default the search covers eight decades set by the data's scale, and ERM if it exists.
    The least of many estimates is optimistic: it understates the chosen posterior's risk.
    """
    setting = check_posterior(posterior)._setting
    curves: dict[float, tuple[float, float]] = {}

    def risk_at(gamma: float) -> float:
        """Return the estimated risk at this gamma, and record its two terms in `curves`."""
        candidate = posterior.at_gamma(gamma)
        curves[gamma] = candidate._train_loss, candidate._left_out_gap
        return sum(curves[gamma])

    if gammas is None:
        _search(_natural_gamma(setting), risk_at)
    else:
        for gamma in read_list(gammas, "gammas"):
            risk_at(read_number(gamma, "Each of gammas"))
    grid = np.array(sorted(curves))
    train_loss, gap = np.array([curves[gamma] for gamma in grid]).T
    best = posterior.at_gamma(min(sorted(curves), key=lambda g: sum(curves[g])))
    best._warn_if_far_from_gaussian()
    return GammaChoice(best.gamma, best, grid, train_loss, gap, train_loss + gap)


def _search(natural: float, risk_at: Callable[[float], float]) -> None:
    """Call `risk_at` on a coarse grid of gammas about `natural`, then near the best of them."""
    gammas = [0.0, *(natural * 10**_DECADES).tolist(), np.inf]
    risks = []
    try:
        for gamma in gammas:
            risks.append(risk_at(gamma))
    except ConvergenceError:  # no larger gamma can be fitted either
        if len(risks) < 2:
            raise
    best = int(np.argmin(risks))
    if 0 < best < len(risks) - 1:
        for gamma in (gammas[best] * 10**_CLOSER).tolist():
            risk_at(gamma)
    elif 0 < gammas[best] < np.inf and risks[best] < 0.99 * risks[best - 1]:
        warnings.warn(
            f"The estimated risk is still falling at gamma={gammas[best]:.3g}, the largest that "
            "was fitted, and ERM has no unique solution here. Pass gammas= to look further.",
            LautumWarning,
            stacklevel=3,
        )


def _natural_gamma(setting: Setting) -> float:
    """Return 1 / E|x|^2 for the whitened features, or 1 if they are all zero.

    Near this gamma the data's precision, summed over all directions, equals the prior's in one.
    """
    spread = float(setting.share @ (setting.design.features**2).sum(axis=1))
    return 1 / spread if spread > 0 else 1.0
