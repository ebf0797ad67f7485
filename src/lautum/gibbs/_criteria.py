"""The classical information criteria, and the tutorial's Gibbs counterparts."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from lautum.engine.design import Design
from lautum.engine.losses import SQUARED
from lautum.engine.solve import Problem, solve
from lautum.gibbs import _gap
from lautum.gibbs._learners import read_setting
from lautum.gibbs._posterior import Posterior
from lautum.gibbs._prior import column_basis
from lautum.gibbs._setting import Setting
from lautum.gibbs.arguments import Pair, read_number
from lautum.support.errors import ConvergenceError, InputError

CRITERIA = ("aic", "bic", "aic_plus", "bic_plus", "bic_minus")

_NOISE_DECADES = np.arange(-10.0, 1.0)  # below the labels' mean square about the prior mean


class Criteria:
    """Information criteria of one model: per row, in nats, and lower is better.

    Multiply by 2 N for the usual scale. Losses are negative log-likelihoods, and P is the Bayes
    posterior. Made by `information_criteria`; each figure is computed when first asked for.

    For squared loss BIC+ equals BIC-. Otherwise BIC+ bounds the exact value from above and BIC- is
    its Laplace estimate, so a wide gap between them marks a poor approximation.
    """

    def __init__(self, setting: Setting, noise_variance: float | None) -> None:
        self.noise_variance = noise_variance
        self._setting = setting
        self._rows = len(setting.target)
        # The negative log-likelihood is scale * loss + constant.
        self._scale = 1.0
        self._constant = 0.0
        if noise_variance is not None:
            self._scale = 1 / (2 * noise_variance)
            self._constant = float(np.log(2 * np.pi * noise_variance) / 2)
        self.posterior = Posterior(setting, self._rows * self._scale)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name):.4g}" for name in CRITERIA)
        return f"Criteria({shown})"

    @property
    def parameters(self) -> int:
        """Return the number of free weights, p, not counting a softmax's one redundant class."""
        prior = self._setting.prior
        return prior.width * max(1, int(prior.mean.shape[1]) - 1)

    @property
    def aic(self) -> float:
        """Return the least mean loss + p / N, or NaN where no weights attain the least loss."""
        return self._least_loss + self.parameters / self._rows

    @property
    def bic(self) -> float:
        """Return the least mean loss + p log(N) / (2 N), or NaN where `aic` is."""
        return self._least_loss + self.parameters * float(np.log(self._rows)) / (2 * self._rows)

    @property
    def aic_plus(self) -> float:
        """Return `train_loss` + I_SKL / N, with the information estimated by leave-one-out."""
        return self.train_loss + self.posterior.iskl() / self._rows

    @property
    def bic_plus(self) -> float:
        """Return `train_loss` + KL(P || prior) / N."""
        return self.train_loss + self.kl_posterior_prior / self._rows

    @property
    def bic_minus(self) -> float:
        """Return the prior's expected loss - KL(prior || P) / N, which is -`log_evidence` / N."""
        return -self.log_evidence / self._rows

    @property
    def train_loss(self) -> float:
        """Return a posterior draw's expected loss on the rows."""
        return self._scale * self.posterior.train_loss + self._constant

    @property
    def log_evidence(self) -> float:
        """Return the log marginal likelihood of all the rows."""
        return self.posterior.log_partition - self._rows * self._constant

    @cached_property
    def kl_posterior_prior(self) -> float:
        """Return KL(P || prior)."""
        head = self.posterior._fit.head
        if head is None:
            return 0.0
        # The covariance's trace falls short of the prior's by the sum of the rows' leverages.
        return (float((head.mode**2).sum()) - _gap.leverage(head, self._rows) + head.log_det) / 2

    @cached_property
    def kl_prior_posterior(self) -> float:
        """Return KL(prior || P), which by P's definition is gamma E_prior loss + log-partition."""
        posterior = self.posterior
        return posterior.gamma * posterior.at_gamma(0).train_loss + posterior.log_partition

    @cached_property
    def _least_loss(self) -> float:
        """Return the mean negative log-likelihood at its minimum, or NaN if none is attained.

        It is defined for collinear or too many columns too, though the weights are not.
        """
        setting = self._setting
        labels = self._setting.target.labels
        basis, _ = column_basis(setting.design.features)
        raw = setting.target.features @ setting.prior.mean
        if basis.shape[1] == self._rows:
            return self._scale * float(setting.loss.least_value(labels).mean()) + self._constant
        if basis.shape[1]:
            problem = Problem(setting.loss, Design.of(basis, flat=True), labels, raw, setting.share)
            try:
                raw = solve(problem).raw
            except ConvergenceError:
                return np.nan
        return self._scale * float(setting.loss.value(labels, raw).mean()) + self._constant


def information_criteria(
    data: Pair,
    *,
    loss: str = "squared",
    prior_variance: ArrayLike = 1.0,
    prior_mean: ArrayLike = 0.0,
    noise_variance: float | None = None,
) -> Criteria:
    """Return AIC, BIC, AIC+, BIC+ and BIC- of a linear model on the rows `(X, y)`.

    The Gibbs criteria hold for any number of features. "squared" stands for Gaussian noise of
    variance `noise_variance`: by default, the value of greatest evidence. The rest is as in
    `posterior`, with gamma equal to the number of rows.
    """
    setting = read_setting(data, loss, prior_variance, prior_mean, owner="data")
    if setting.loss is not SQUARED:
        if noise_variance is not None:
            raise InputError(f"noise_variance is for squared loss only. Leave it out for {loss}.")
        return Criteria(setting, None)
    if noise_variance is None:
        return Criteria(setting, _likeliest_noise(setting))
    if not 0 < read_number(noise_variance, "noise_variance") < np.inf:
        raise InputError(f"noise_variance must be above 0 and finite, not {noise_variance}.")
    return Criteria(setting, float(noise_variance))


def _likeliest_noise(setting: Setting) -> float:
    """Return the noise variance of greatest marginal likelihood."""
    target = setting.target
    size = float(SQUARED.value(target.labels, target.features @ setting.prior.mean).mean())
    if size == 0:
        raise InputError(
            "The prior mean fits y exactly, so it shows no noise. Give noise_variance."
        )

    def negative_log_evidence(decade: float) -> float:
        try:
            return -Criteria(setting, size * 10**decade).log_evidence
        except ConvergenceError:  # too little noise for collinear columns
            return np.inf

    # The evidence can have more than one peak.
    start = min(_NOISE_DECADES, key=negative_log_evidence)
    found = minimize_scalar(
        negative_log_evidence, bounds=(start - 1, start + 1), options={"xatol": 1e-4}
    )
    return float(size * 10**found.x)
