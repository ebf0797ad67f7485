"""The paper's algorithms at fixed settings. No scaling, encoding or intercept is added."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lautum.engine.losses import SOFTMAX, Loss
from lautum.gibbs._posterior import Posterior
from lautum.gibbs._prior import Prior, read_prior
from lautum.gibbs._setting import Setting
from lautum.gibbs.arguments import (
    CheckedPair,
    Pair,
    Seed,
    read_loss,
    read_number,
    read_rows,
    read_shared,
)
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError


def posterior(
    target: Pair,
    *,
    loss: str = "squared",
    gamma: float,
    prior_variance: ArrayLike = 1.0,
    prior_mean: ArrayLike = 0.0,
) -> Posterior:
    """Return the Gibbs posterior, proportional to prior(w) exp(-gamma * mean loss on the rows).

    Parameters
    ----------
    target : the rows, as a pair (X, y).
    loss : "squared" is (y - x.w)^2. "logistic" (labels 0 and 1), "softmax" (labels 0, 1, 2, ...)
        and "poisson" (log link) are negative log-likelihoods.
    gamma : from 0, which gives the prior, to inf, which is empirical risk minimisation (ERM).
    prior_variance : a number, one a feature, or a covariance matrix. Softmax uses it for every
        class. A variance of 0 holds a weight at its prior mean.
    prior_mean : a number, one a feature, or for softmax an array of shape (features, classes),
        which may add classes that the rows lack.

    Raises `ConvergenceError` where the mode is not unique or not finite, which takes a gamma that
    is infinite or huge, and collinear columns, too few rows or separable classes.
    """
    setting = read_setting(target, loss, prior_variance, prior_mean)
    return Posterior(setting, read_number(gamma, "gamma"))


def weighted(
    target: Pair,
    *,
    source: Pair,
    loss: str = "squared",
    alpha: float,
    gamma: float,
    prior_variance: ArrayLike = 1.0,
    prior_mean: ArrayLike = 0.0,
) -> Posterior:
    """Return the posterior of the alpha-weighted Gibbs algorithm of Theorem 1.

    Its loss is alpha * the target's mean loss + (1 - alpha) * the source's. So alpha = 1 ignores
    the source, and m / (m + n) pools m target and n source rows. The rest is as in `posterior`.
    """
    alpha = read_number(alpha, "alpha", most=1)
    gamma = read_number(gamma, "gamma")
    kind, rows, others, prior = _read_both(target, source, loss, prior_variance, prior_mean)
    return Posterior(Setting(kind, prior, rows, others, alpha), gamma)


def two_stage(
    target: Pair,
    *,
    source: Pair,
    loss: str = "squared",
    shared: Sequence[int] | Array,
    gamma: float,
    source_gamma: float = np.inf,
    prior_variance: ArrayLike = 1.0,
    prior_mean: ArrayLike = 0.0,
    random_state: Seed = 0,
) -> Posterior:
    """Return the posterior of the two-stage Gibbs algorithm of Theorem 2.

    All the weights are fitted to the source, and those of the `shared` columns (positions, or a
    mask) are frozen. The others get a Gibbs posterior on the target, under their prior given the
    frozen ones. The first stage is ERM or, at a finite `source_gamma`, one Gibbs draw made with
    `random_state`. The rest is as in `posterior`; `mode` has all the weights.
    """
    gamma = read_number(gamma, "gamma")
    source_gamma = read_number(source_gamma, "source_gamma")
    kind, rows, others, prior = _read_both(target, source, loss, prior_variance, prior_mean)
    frozen = np.flatnonzero(read_shared(shared, len(prior.mean)))
    if len(frozen):
        try:
            first = Posterior(Setting(kind, prior, others), source_gamma)
        except ConvergenceError as error:
            raise ConvergenceError(
                f"The first stage failed on the source, whose gamma is source_gamma. {error}"
            ) from error
        draw = first.sample(random_state=random_state)
        prior = prior.given(frozen, draw.reshape(prior.mean.shape))
    return Posterior(Setting(kind, prior, rows), gamma)


def read_setting(
    pair: Pair, loss: str, variance: ArrayLike, mean: ArrayLike, owner: str = "target"
) -> Setting:
    """Return the checked loss, prior and rows of a learner with no source."""
    kind = read_loss(loss)
    rows = read_rows(pair, owner, kind)
    return Setting(kind, _prior_for([rows], kind, variance, mean), rows)


def _read_both(
    target: Pair, source: Pair, loss: str, variance: ArrayLike, mean: ArrayLike
) -> tuple[Loss, CheckedPair, CheckedPair, Prior]:
    """Return the checked loss, target rows, source rows and prior."""
    kind = read_loss(loss)
    rows = read_rows(target, "target", kind)
    others = read_rows(source, "source", kind, like=rows)
    return kind, rows, others, _prior_for([rows, others], kind, variance, mean)


def _prior_for(sets: list[CheckedPair], loss: Loss, variance: ArrayLike, mean: ArrayLike) -> Prior:
    """Return the checked prior, with one output, or for softmax one for each class in `sets`."""
    outputs = max(2, *(int(rows.labels.max()) + 1 for rows in sets)) if loss is SOFTMAX else 1
    return read_prior(mean, variance, sets[0].features.shape[1], outputs)
