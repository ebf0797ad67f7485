"""What the algorithms at fixed settings return."""

import warnings
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from lautum.engine.losses import SOFTMAX
from lautum.engine.solve import Head
from lautum.gibbs import _gap
from lautum.gibbs._setting import BATCH_NUMBERS, Setting
from lautum.gibbs.arguments import (
    CheckedPair,
    Method,
    Pair,
    Seed,
    one_of,
    read_count,
    read_features,
    read_number,
    read_rows,
    read_seed,
)
from lautum.support.arrays import Array
from lautum.support.errors import InputError, LautumWarning


class Posterior:
    """A Gibbs posterior over the weights of a linear model.

    Made by `posterior`, `weighted` and `two_stage`. Everything is exact for squared loss. For the
    other losses the mode is exact, and the rest describes the Laplace approximation about it.
    Softmax losses are averaged over 1,024 fixed points, and a softmax of many hundreds of rows and
    thousands of weights treats the classes as independent in its covariance.
    """

    def __init__(self, setting: Setting, gamma: float) -> None:
        self._setting = setting
        self._gamma = gamma
        self._fit = setting.fit(gamma)

    def __repr__(self) -> str:
        return (
            f"Posterior(loss={self.loss!r}, gamma={self.gamma:g}, alpha={self.alpha:g}, "
            f"target_rows={len(self._setting.target)}, weights={self._fit.mode.size})"
        )

    @property
    def loss(self) -> str:
        """Return the loss's name."""
        return self._setting.loss.name

    @property
    def gamma(self) -> float:
        """Return the inverse temperature, which multiplies the mean loss."""
        return self._gamma

    @property
    def alpha(self) -> float:
        """Return the target's share of the loss: 1, except in `weighted`."""
        return self._setting.alpha

    @property
    def mode(self) -> Array:
        """Return the most probable weights: (features,), or (features, classes) for softmax."""
        return self._without_single_output(self._fit.mode.copy())

    @cached_property
    def covariance(self) -> Array:
        """Return the covariance of `mode.ravel()`. It is zero for ERM and for frozen weights."""
        fit = self._fit
        features, outputs = self._fit.mode.shape
        size = features * outputs
        if fit.is_point:
            return np.zeros((size, size))
        root = np.kron(fit.prior.whiten(np.eye(features)).T, np.eye(outputs))
        covariance = fit.prior.colour(fit.covariance_times(root.reshape(-1, outputs, size)))
        covariance = covariance.reshape(size, size)
        return (covariance + covariance.T) / 2

    @cached_property
    def log_partition(self) -> float:
        """Return log E_prior exp(-gamma * loss), which is minus infinity for ERM."""
        head = self._fit.head
        setting = self._setting
        if self.gamma == 0:
            return 0.0
        if self.gamma == np.inf:
            return -np.inf
        if head is None:  # no weight is free
            return -self.gamma * float(setting.share @ self._fit.losses(setting.rows))
        return -head.energy - head.log_det / 2

    @property
    def train_loss(self) -> float:
        """Return a draw's expected mean loss on the target rows."""
        self._warn_if_far_from_gaussian()
        return self._train_loss

    def expected_loss(self, data: Pair) -> float:
        """Return a draw's expected mean loss on the rows `(X, y)`, such as a test set."""
        return float(self._fit.losses(self._read_rows(data)).mean())

    def predict(self, X: ArrayLike) -> Array:
        """Return the label's mean at the mode, (rows,): a value, a rate, or P(class 1).

        For softmax it is each class's probability, of shape (rows, classes).
        """
        raw = read_features(X, "X", like=self._setting.target) @ self._fit.mode
        return self._without_single_output(self._setting.loss.mean(raw))

    def sample(self, draws: int = 1, *, random_state: Seed = 0) -> Array:
        """Return independent draws of the weights, of shape (draws, *mode.shape)."""
        fit = self._fit
        draws = read_count(draws, "draws")
        rng = read_seed(random_state)
        result = np.repeat(fit.mode[None], draws, axis=0)
        width = fit.prior.width
        outputs = fit.mode.shape[1]
        step = max(1, BATCH_NUMBERS // ((width + len(self._setting.rows)) * outputs))
        for start in range(0, 0 if fit.is_point else draws, step):
            deviations = fit.deviations(min(step, draws - start), rng)
            result[start : start + step] += fit.prior.colour(deviations).transpose(2, 0, 1)
        return self._without_single_output(result)

    def generalization_error(self, *, method: Method = "leave_one_out") -> float:
        """Return an estimate of how far a draw's loss on new target rows exceeds `train_loss`.

        "leave_one_out" scores each target row under the posterior fitted without it, at the same
        alpha and gamma: the sample counterpart of Theorems 1 and 2. "asymptotic" is the trace of
        equation 38 (124 for `two_stage`), which holds for ERM on many rows and is too small on few.
        At a finite gamma the trace's Hessian includes the prior's.

        Leaving a row out reweights the other target rows by m / (m - 1), so a shifted source adds
        no bias. The estimate is as noisy as the rows' mean loss. It describes m - 1 rows, so it
        runs high: in mean estimation, by a share of at most alpha / (2 (m - 1)).

        The Laplace approximation makes it run low. For logistic regression on two features at
        gamma = m, it is 0.92 of the exact value with 10 rows, and 0.95 with 40. Under a prior
        variance of 100 in place of 1, those ratios are 0.73 and 0.87.
        """
        one_of(method, get_args(Method), "method")
        if method == "asymptotic":
            return _gap.trace(*self._target_rows()) if self._sees_target else 0.0
        gap = self._left_out_gap
        self._warn_if_far_from_gaussian()
        return gap

    def iskl(self, *, method: Method = "leave_one_out") -> float:
        """Return the symmetrized KL information between a draw and the target rows, in nats.

        It is gamma * alpha * `generalization_error()`, given the source (Theorem 1) or the frozen
        weights (Theorem 2). It is infinite for ERM, unless the weights ignore the target rows.
        """
        one_of(method, get_args(Method), "method")
        if self.gamma == np.inf and self._sees_target:
            return np.inf
        gap = self.generalization_error(method=method)
        return self.gamma * self.alpha * gap if gap else 0.0

    def at_gamma(self, gamma: float) -> "Posterior":
        """Return the posterior on the same data at another gamma. Frozen weights do not change."""
        return Posterior(self._setting, read_number(gamma, "gamma"))

    @property
    def _sees_target(self) -> bool:
        """Return whether the posterior depends on the target rows."""
        return self._fit.head is not None and self.alpha > 0

    def _target_rows(self) -> tuple[Head, int]:
        """Return the solved posterior, and how many of its first rows are the target's."""
        assert self._fit.head
        return self._fit.head, len(self._setting.target)

    @cached_property
    def _train_loss(self) -> float:
        """Return `train_loss`, without its warning."""
        if self._sees_target:
            return float(_gap.train_losses(*self._target_rows()).mean())
        return float(self._fit.losses(self._setting.target).mean())

    @cached_property
    def _left_out_gap(self) -> float:
        """Return the leave-one-out generalization error, without its warning."""
        if not self._sees_target:
            return 0.0
        if self._train_loss == np.inf:  # a Poisson rate's mean can overflow
            return np.inf
        return float(_gap.left_out_losses(*self._target_rows()).mean()) - self._train_loss

    def _warn_if_far_from_gaussian(self) -> None:
        if self._sees_target and _gap.is_far_from_gaussian(*self._target_rows(), self._train_loss):
            warnings.warn(
                "This posterior is far from Gaussian, as with nearly separable classes or zero "
                "counts under a wide prior. Its losses are those of the Laplace approximation's "
                "draws, and may be far from the exact posterior's. Use a smaller prior_variance, "
                "or sample it, with gibbs.mala or sampler='mala'.",
                LautumWarning,
                stacklevel=3,
            )

    def _read_rows(self, data: Pair) -> CheckedPair:
        """Return new rows `(X, y)`, checked against the fit's columns and classes."""
        setting = self._setting
        classes = self._fit.mode.shape[1]
        rows = read_rows(data, "data", setting.loss, like=setting.target)
        if setting.loss is SOFTMAX and rows.labels.max() >= classes:
            raise InputError(
                f"The data has class {rows.labels.max():g}, but the fit knows 0 to {classes - 1}. "
                "To fit more classes, give prior_mean the shape (features, classes)."
            )
        return rows

    def _without_single_output(self, values: Array) -> Array:
        """Return `values` without their last axis, of outputs, unless the loss is softmax."""
        return values if self._setting.loss is SOFTMAX else values[..., 0]


def check_posterior(value: object) -> Posterior:
    """Return `value` if it is a `Posterior`; otherwise raise `InputError`."""
    if not isinstance(value, Posterior):
        raise InputError(
            "The first argument must be the result of gibbs.posterior, gibbs.weighted or "
            f"gibbs.two_stage, not {type(value).__name__}."
        )
    return value
