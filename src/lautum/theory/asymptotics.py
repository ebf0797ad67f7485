"""The two ERM learners with many i.i.d. rows and few weights (section 5 and appendix F).

J is a task's expected Hessian, and V the centred covariance of its gradient. The model may be
wrong for either task.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_shared
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._erm import Data, OwnLoss, Task, minimiser, read_task
from lautum.theory._printing import listing


class _Influence(NamedTuple):
    """Noise in a task's mean gradient moves the fitted weights by `response` times itself."""

    task: Task
    response: Array
    gradient_covariance: Array

    def covariance(self, rows: int) -> Array:
        """Return the sandwich covariance of the weights that this many rows cause, (d, d)."""
        return self.response @ self.gradient_covariance @ self.response.T / rows

    def gap(self, rows: int) -> float:
        """Return the generalization gap, tr(V response) / rows (eqs. 38 and 124).

        Eq. 38 prints the weighted Fisher matrix where this V belongs.
        """
        return float(np.trace(self.gradient_covariance @ self.response)) / rows

    def leverage_corrected(self, weights: Array, *, refitted_on: float = np.inf) -> "_Influence":
        """Return a copy whose sample V is corrected for the fit of `weights` to that sample.

        That is the HC2 sandwich. A fit to few rows also varies more than its leading term says,
        which `refitted_on` that many rows allows for: at the sample's own size it gives HC3.
        """
        gradients, leverage = self.task.gradients_and_leverages(weights, self.response)
        rows = len(gradients)
        kept = np.maximum(1 - leverage, 1 / rows)
        kept **= 1 + min(rows / refitted_on, 1)
        spread = np.cov(gradients.T / np.sqrt(kept), bias=True)
        return self._replace(gradient_covariance=np.atleast_2d(spread))


@dataclass(frozen=True, eq=False)
class Asymptotics:
    """The leading terms, at the given m and n.

    `limit` is where the fitted weights converge. `covariance` is theirs (Lemmas 6 and 7), and
    `covariance_given_source` the part of it that the target's rows cause (Lemmas 4 and 5).

    From samples, `bias_term`, `excess_risk` and `limit_excess_risk` are right on average, and so
    can fall below zero where the bias is too small for the samples to show. For a known law they
    are expansions that need a small shift: compare `excess_risk` with `limit_excess_risk`.
    """

    limit: Array
    generalization_error: float
    covariance: Array
    covariance_given_source: Array
    _target: _Influence = field(repr=False)
    _source: _Influence = field(repr=False)

    def __str__(self) -> str:
        terms = "bias_term", "variance_term", "excess_risk"
        return listing(self, "generalization_error", *terms, "limit", "target_optimum")

    @cached_property
    def target_optimum(self) -> Array:
        """Return the weights of least risk on the target."""
        return minimiser("The target's risk", [(1.0, self._target.task)], self.limit)

    @cached_property
    def _target_hessian(self) -> Array:
        """Return the target's J at `target_optimum`, (d, d)."""
        return self._target.task.moments(self.target_optimum).hessian

    def _cost(self, covariance: Array) -> float:
        """Return tr(J covariance) / 2: the target's excess risk from errors of this covariance."""
        return float(np.trace(self._target_hessian @ covariance)) / 2

    @cached_property
    def _sampling_noise(self) -> float:
        """Return the bias that samples add to the estimated excess risk of `limit`.

        A fitted `limit` carries its own variance. Its loss on the target's rows is optimistic by
        its generalization gap, and that of their own optimum by half of that one's gap. A known law
        adds nothing.
        """
        source = self._source.task
        target = self._target.task
        noise = self._cost(self._source.covariance(len(source.y))) if source.is_sample else 0.0
        if not target.is_sample:
            return noise
        rows = len(target.y)
        learner = self._target.leverage_corrected(self.limit)
        own_fit = self._target._replace(response=np.linalg.inv(self._target_hessian))
        optimism = learner.gap(rows) - own_fit.leverage_corrected(self.target_optimum).gap(rows) / 2
        return noise + self._cost(learner.covariance(rows)) - optimism

    @property
    def bias_term(self) -> float:
        """Return half the squared distance of `limit` from `target_optimum`, in the target's J.

        Table 1 omits the half. This expansion needs a small shift, so from a sample of the target
        it gives way to `limit_excess_risk`, which holds at any.
        """
        if self._target.task.is_sample:
            return self.limit_excess_risk
        shift = self.limit - self.target_optimum
        return self._cost(np.outer(shift, shift)) - self._sampling_noise

    @property
    def variance_term(self) -> float:
        """Return half the trace of the target's Hessian times `covariance` (Table 1).

        A sample of the target understates its own part, which is corrected for each row's leverage.
        """
        target = self._target
        from_source = self.covariance - self.covariance_given_source
        if target.task.is_sample:
            target = target.leverage_corrected(self.limit, refitted_on=target.task.rows)
        return self._cost(target.covariance(target.task.rows) + from_source)

    @property
    def excess_risk(self) -> float:
        """Return `bias_term` + `variance_term` (eq. 47)."""
        return self.bias_term + self.variance_term

    @property
    def limit_excess_risk(self) -> float:
        """Return the excess risk of `limit` with no expansion, which `bias_term` approximates."""
        moments = self._target.task.moments
        return moments(self.limit).risk - moments(self.target_optimum).risk - self._sampling_noise


def asymptotic_weighted(
    target: Data,
    *,
    loss: str | OwnLoss,
    source: Data | None = None,
    alpha: float = 1.0,
    m: int | None = None,
    n: int | None = None,
    start: ArrayLike | None = None,
) -> Asymptotics:
    """Return the asymptotics of alpha-weighted ERM: eq. 38, Lemmas 4 and 6, and Table 1.

    At alpha=1 that is target-only ERM.

    `target` and `source` are samples `(X, y)`, or known laws `(X, y, probabilities)` with a row
    for each point. `m` and `n` are the target's and source's sizes, by default the samples'.
    `loss` is "squared", "logistic" or "poisson", with no intercept added; or a function of
    `(weights, X, y)` that returns each row's loss, gradient and Hessian. The search for the
    minimiser begins at `start`, by default a zero for each column.
    """
    alpha = _checks.target_share(alpha, source is not None)
    target_task, source_task, weights = _tasks(target, source, loss, m, n, start)
    limit = minimiser(
        "The weighted risk", [(alpha, target_task), (1 - alpha, source_task)], weights
    )
    t = target_task.moments(limit)
    s = source_task.moments(limit)
    inverse = np.linalg.inv(alpha * t.hessian + (1 - alpha) * s.hessian)
    return _leading_terms(
        limit,
        _Influence(target_task, alpha * inverse, t.gradient_covariance),
        _Influence(source_task, (1 - alpha) * inverse, s.gradient_covariance),
    )


def asymptotic_two_stage(
    target: Data,
    *,
    source: Data,
    loss: str | OwnLoss,
    shared: ArrayLike,
    m: int | None = None,
    n: int | None = None,
    start: ArrayLike | None = None,
) -> Asymptotics:
    """Return the asymptotics of two-stage ERM: eq. 124, Lemmas 5 and 7, and Table 1.

    The weights at the positions `shared` are kept from the source's fit, and the others refitted
    on the target. The other arguments are those of `asymptotic_weighted`.
    """
    _checks.require_source(source is not None, "The two-stage learner")
    target_task, source_task, weights = _tasks(target, source, loss, m, n, start)
    own = ~read_shared(shared, len(weights))
    source_optimum = minimiser("The source's risk", [(1.0, source_task)], weights)
    limit = minimiser("The second stage's risk", [(1.0, target_task)], source_optimum, own)
    t = target_task.moments(limit)
    s = source_task.moments(source_optimum)

    inverse = np.zeros_like(t.hessian)  # of the head's block, padded with zeros
    inverse[np.ix_(own, own)] = np.linalg.inv(t.hessian[np.ix_(own, own)])
    # An error in the shared weights stays in them, and moves the head by -Jcc^-1 Jcp times
    # itself. That gives Lemma 7's second term, and the cross-covariance that eq. 47 needs.
    response = (np.eye(len(own)) - inverse @ t.hessian) @ np.linalg.inv(s.hessian)
    return _leading_terms(
        limit,
        _Influence(target_task, inverse, t.gradient_covariance),
        _Influence(source_task, response, s.gradient_covariance),
    )


def _leading_terms(limit: Array, target: _Influence, source: _Influence) -> Asymptotics:
    """Return the generalization gap and the weights' covariances, at the tasks' m and n."""
    m = target.task.rows
    n = source.task.rows
    from_target = target.covariance(m)
    covariance = from_target + source.covariance(n)
    return Asymptotics(limit, target.gap(m), covariance, from_target, target, source)


def _tasks(
    target: Data,
    source: Data | None,
    loss: str | OwnLoss,
    m: int | None,
    n: int | None,
    start: ArrayLike | None,
) -> tuple[Task, Task, Array]:
    """Return the target task, the source task and the starting weights.

    With no source the target stands in for it, to be given no weight.
    """
    target_task, rows = read_task("target", target, loss, m)
    source_task = (
        target_task if source is None else read_task("source", source, loss, n, like=rows)[0]
    )
    columns = target_task.X.shape[1]
    if start is None:
        return target_task, source_task, np.zeros(columns)
    weights = _checks.finite_array("start", start, ["weights"])
    if not callable(loss) and len(weights) != columns:
        raise InputError(f"start has {len(weights)} weights, but there are {columns} columns.")
    return target_task, source_task, weights
