"""The Gibbs distribution on a finite set of hypotheses, for one fixed data set.

A quadrature grid is such a set, so these are also exact references for small continuous models.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._information import (
    log,
    log_gibbs,
    log_total,
    mean_divergence,
    symmetrized_divergence,
)
from lautum.theory._laws import FiniteLaw, IIDRows
from lautum.theory._printing import listing
from lautum.theory.finite import finite_weighted


@dataclass(frozen=True)
class PopulationDivergence:
    """The two sides of Lemma 3: `dskl` = gamma x `gap_difference`."""

    dskl: float
    gap_difference: float

    def __str__(self) -> str:
        return listing(self)


@dataclass(frozen=True, eq=False)
class FinitePosterior:
    """Prior x exp(-gamma x mean training loss), normalised. Moments are over its draws."""

    gamma: float
    _loss: Array = field(repr=False)
    _train_loss: Array = field(repr=False)
    _log_prior: Array = field(repr=False)
    _log_posterior: Array = field(repr=False)

    def __str__(self) -> str:
        return listing(self, "gamma", "log_partition", "probabilities")

    @property
    def probabilities(self) -> Array:
        """Return each hypothesis's posterior probability, (hypotheses,)."""
        return np.exp(self._log_posterior)

    @property
    def log_partition(self) -> float:
        """Return log V, the log of the normalising sum."""
        return float(log_total(self._log_prior - self.gamma * self._train_loss, axis=0)[0])

    def log_partition_derivatives(self) -> tuple[float, float]:
        """Return the first two derivatives in gamma: -E training loss, and its variance."""
        return -self.expected_loss(), self._covariance_with_train(self._train_loss)

    def expected_loss(self, rows: ArrayLike | None = None) -> float:
        """Return the mean loss of a draw on these rows, by default the training rows."""
        return float(self.probabilities @ self._mean_loss(rows))

    def loss_derivative(self, rows: ArrayLike | None = None) -> float:
        """Return the derivative of `expected_loss` in gamma: -Cov(that loss, training loss)."""
        return -self._covariance_with_train(self._mean_loss(rows))

    def gap_derivative(self, rows: ArrayLike) -> float:
        """Return the derivative in gamma of the loss on these rows less the training loss."""
        return self.loss_derivative(rows) - self.loss_derivative()

    def information_risk(self, distribution: ArrayLike | None = None) -> float:
        """Return the expected training loss + KL(distribution || prior) / gamma.

        The default, this posterior, is the minimiser: its value is -`log_partition` / gamma.
        """
        log_p = self._log_posterior
        if distribution is not None:
            log_p = log(
                _checks.distribution("distribution", distribution, len(log_p), "hypotheses")
            )
        train_loss = float(np.exp(log_p) @ self._train_loss)
        divergence = mean_divergence(log_p, self._log_prior)
        if self.gamma == 0:  # any departure from the prior then costs without limit
            return train_loss if divergence < 1e-14 else math.inf
        return train_loss + divergence / self.gamma

    def population_divergence(self, probabilities: ArrayLike) -> PopulationDivergence:
        """Return Lemma 3's two sides, against the Gibbs distribution of the population risk.

        `probabilities` is the law of a row, (symbols,).

        `gap_difference` is the mean of population risk less training loss under this posterior,
        less its mean under that distribution.
        """
        law = _checks.distribution("probabilities", probabilities, self._loss.shape[1], "symbols")
        risk = self._loss @ law
        log_population = log_gibbs(self._log_prior, risk, self.gamma)
        difference = self.probabilities - np.exp(log_population)
        return PopulationDivergence(
            dskl=symmetrized_divergence(self._log_posterior, log_population),
            gap_difference=float(difference @ (risk - self._train_loss)),
        )

    def _mean_loss(self, rows: ArrayLike | None) -> Array:
        """Return each hypothesis's mean loss on these rows, by default the training rows."""
        return self._train_loss if rows is None else _mean_loss(self._loss, rows)

    def _covariance_with_train(self, values: Array) -> float:
        """Return the posterior covariance of `values`, (hypotheses,), with the training loss."""
        p = self.probabilities
        return float(p @ ((values - p @ values) * (self._train_loss - p @ self._train_loss)))


def finite_posterior(
    loss: ArrayLike, rows: ArrayLike, *, gamma: float, prior: ArrayLike | None = None
) -> FinitePosterior:
    """Return the Gibbs distribution (eq. 9) given the training `rows`, columns of `loss[w, z]`."""
    table = _checks.finite_array("loss", loss, ["hypotheses", "symbols"])
    log_prior = log(_checks.distribution("prior", prior, len(table), "hypotheses"))
    gamma = _checks.non_negative("gamma", gamma)
    train_loss = _mean_loss(table, rows)
    log_posterior = log_gibbs(log_prior, train_loss, gamma)
    return FinitePosterior(gamma, table, train_loss, log_prior, log_posterior)


def _mean_loss(table: Array, rows: ArrayLike) -> Array:
    """Return each hypothesis's mean of `table[w, z]` over the symbols `rows`, (hypotheses,)."""
    symbols = np.asarray(rows)
    columns = table.shape[1]
    if symbols.size == 0:
        raise InputError("rows is empty. Give at least one symbol, a column of the table.")
    if symbols.ndim != 1 or symbols.dtype.kind not in "iu":
        raise InputError(f"rows must be a list of whole numbers, such as [0, 1], not {rows!r}.")
    outside = symbols[(symbols < 0) | (symbols >= columns)]
    if outside.size:
        raise InputError(f"rows holds {outside[0]}, but the symbols are 0 to {columns - 1}.")
    return table @ np.bincount(symbols, minlength=columns) / len(symbols)


@dataclass(frozen=True)
class FiniteCriteria:
    """The tutorial's Gibbs criteria, per row, with the training loss averaged over the posterior.

    Both BICs then equal -`log_evidence` / rows. `iskl` and `aic_plus` need the true distribution.
    """

    log_evidence: float
    train_loss: float
    bic_plus: float
    bic_minus: float
    iskl: float | None
    aic_plus: float | None

    def __str__(self) -> str:
        return listing(self)


def finite_criteria(
    likelihood: ArrayLike,
    rows: ArrayLike,
    *,
    prior: ArrayLike | None = None,
    true_distribution: ArrayLike | None = None,
) -> FiniteCriteria:
    """Return AIC+, BIC+ and BIC- of the model in which P(z | w) is `likelihood[w, z]`."""
    table = _checks.finite_array("likelihood", likelihood, ["hypotheses", "symbols"])
    if (table <= 0).any():
        cell = [int(index) for index in np.argwhere(table <= 0)[0]]
        raise InputError(f"likelihood{cell} must be above 0, or the log-loss there is not finite.")
    loss = -np.log(table)
    size = np.size(rows)
    posterior = finite_posterior(loss, rows, gamma=size, prior=prior)
    prior_loss = finite_posterior(loss, rows, gamma=0, prior=prior).expected_loss()
    train_loss = posterior.expected_loss()
    iskl = None
    if true_distribution is not None:
        truth = _checks.distribution(
            "true_distribution", true_distribution, table.shape[1], "symbols"
        )
        law = FiniteLaw(IIDRows(truth, rows=size))
        iskl = finite_weighted(loss, law, gamma=size, prior=prior).iskl
    to_posterior = mean_divergence(posterior._log_prior, posterior._log_posterior)
    return FiniteCriteria(
        log_evidence=posterior.log_partition,
        train_loss=train_loss,
        bic_plus=posterior.information_risk(),
        bic_minus=prior_loss - to_posterior / size,
        iskl=iskl,
        aic_plus=None if iskl is None else train_loss + iskl / size,
    )
