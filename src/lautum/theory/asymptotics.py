"""The two ERM learners with many i.i.d. rows and few weights (section 5 and appendix F).

J is a task's expected Hessian, and V the centred covariance of its gradient. The model may be
wrong for either task.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_shared
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._erm import Data, OwnLoss, Task, minimiser, read_task


@dataclass(frozen=True, eq=False)
class Asymptotics:
    """The leading terms, at the given m and n.

    `limit` is where the fitted weights converge. `covariance` is theirs (Lemmas 6 and 7), and
    `covariance_given_source` the part of it that the target's rows cause (Lemmas 4 and 5).
    """

    limit: Array
    generalization_error: float
    covariance: Array
    covariance_given_source: Array
    _target: Task = field(repr=False)

    @cached_property
    def target_optimum(self) -> Array:
        """The weights of least risk on the target."""
        return minimiser("The target's risk", [(1.0, self._target)], self.limit)

    @cached_property
    def _target_hessian(self) -> Array:
        return self._target.moments(self.target_optimum).hessian

    @property
    def bias_term(self) -> float:
        """Half the squared distance of `limit` from `target_optimum`, in the target's Hessian.

        Table 1 omits the half. This expansion needs a small shift: compare `limit_excess_risk`.
        """
        shift = self.limit - self.target_optimum
        return float(shift @ self._target_hessian @ shift) / 2

    @property
    def variance_term(self) -> float:
        """Half the trace of the target's Hessian times `covariance` (Table 1)."""
        return float(np.trace(self._target_hessian @ self.covariance)) / 2

    @property
    def excess_risk(self) -> float:
        """`bias_term` + `variance_term` (eq. 47)."""
        return self.bias_term + self.variance_term

    @property
    def limit_excess_risk(self) -> float:
        """The exact excess risk of `limit`, which `bias_term` approximates."""
        at_limit, least = (self._target.moments(w).risk for w in (self.limit, self.target_optimum))
        return at_limit - least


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
    """Alpha-weighted ERM: eq. 38, Lemmas 4 and 6, and Table 1. At alpha=1, target-only ERM.

    `target` and `source` are samples `(X, y)`, or known laws `(X, y, probabilities)` with a row
    for each point. `m` and `n` are the target's and source's sizes, by default the samples'.
    `loss` is "squared", "logistic" or "poisson", with no intercept added; or a function of
    `(weights, X, y)` that returns each row's loss, gradient and Hessian. The search for the
    minimiser begins at `start`, by default a zero for each column.
    """
    alpha = _checks.target_share(alpha, source is not None)
    ours, theirs, weights = _tasks(target, source, loss, m, n, start)
    limit = minimiser("The weighted risk", [(alpha, ours), (1 - alpha, theirs)], weights)
    t, s = ours.moments(limit), theirs.moments(limit)
    inverse = np.linalg.inv(alpha * t.hessian + (1 - alpha) * s.hessian)
    from_target = alpha**2 * inverse @ t.gradient_covariance @ inverse / ours.rows
    from_source = (1 - alpha) ** 2 * inverse @ s.gradient_covariance @ inverse / theirs.rows
    # Eq. 38 prints the weighted Fisher matrix where the target's V belongs.
    gap = alpha * float(np.trace(t.gradient_covariance @ inverse)) / ours.rows
    return Asymptotics(limit, gap, from_target + from_source, from_target, ours)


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
    """Two-stage ERM: eq. 124, Lemmas 5 and 7, and Table 1.

    The weights at the positions `shared` are kept from the source's fit, and the others refitted
    on the target. The other arguments are those of `asymptotic_weighted`.
    """
    _checks.require_source(source is not None, "The two-stage learner")
    ours, theirs, weights = _tasks(target, source, loss, m, n, start)
    own = ~read_shared(shared, len(weights))
    source_optimum = minimiser("The source's risk", [(1.0, theirs)], weights)
    limit = minimiser("The second stage's risk", [(1.0, ours)], source_optimum, own)
    t, s = ours.moments(limit), theirs.moments(source_optimum)

    inverse = np.zeros_like(t.hessian)  # of the head's block, padded with zeros
    inverse[np.ix_(own, own)] = np.linalg.inv(t.hessian[np.ix_(own, own)])
    from_target = inverse @ t.gradient_covariance @ inverse / ours.rows
    # An error in the shared weights stays in them, and moves the head by -Jcc^-1 Jcp times
    # itself. That gives Lemma 7's second term, and the cross-covariance that eq. 47 needs.
    response = (np.eye(len(own)) - inverse @ t.hessian) @ np.linalg.inv(s.hessian)
    from_source = response @ s.gradient_covariance @ response.T / theirs.rows
    gap = float(np.trace(t.gradient_covariance @ inverse)) / ours.rows
    return Asymptotics(limit, gap, from_target + from_source, from_target, ours)


def _tasks(
    target: Data,
    source: Data | None,
    loss: str | OwnLoss,
    m: int | None,
    n: int | None,
    start: ArrayLike | None,
) -> tuple[Task, Task, Array]:
    """The target, the source (or the target again, to be given no weight) and the start."""
    ours, rows = read_task("target", target, loss, m)
    theirs = ours if source is None else read_task("source", source, loss, n, like=rows)[0]
    columns = ours.X.shape[1]
    if start is None:
        return ours, theirs, np.zeros(columns)
    weights = _checks.finite_array("start", start, ["weights"])
    if not callable(loss) and len(weights) != columns:
        raise InputError(f"start has {len(weights)} weights, but there are {columns} columns.")
    return ours, theirs, weights
