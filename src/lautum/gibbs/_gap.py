"""The generalization error of a Gibbs draw, from one data set.

`head` is the solved posterior, whose first `count` rows are the target's, all of one weight. A raw
prediction is a linear predictor.
"""

import numpy as np

from lautum.engine.left_out import leave_out
from lautum.engine.losses import SQUARED
from lautum.engine.solve import Head, reweighted
from lautum.gibbs._expected import expected_losses
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, InputError

_REFIT_ABOVE = 0.2  # a move of the raw prediction past which one Newton step is optimistic


def own_covariance(head: Head, count: int) -> Array:
    """Return the covariance of each target row's raw prediction, (count, outputs, outputs)."""
    return head.factor.raw_covariance(np.arange(count)[:, None])[:, 0, :, 0]


def train_losses(head: Head, count: int) -> Array:
    """Return each target row's expected loss under the posterior, (count,)."""
    problem = head.problem
    if problem.design.flat:
        return problem.loss.value(problem.labels[:count], head.raw[:count])
    covariance = own_covariance(head, count)
    return expected_losses(problem.loss, problem.labels[:count], head.raw[:count], covariance)


def is_far_from_gaussian(head: Head, count: int, train_loss: float) -> bool:
    """Return whether a draw's excess loss over the mode's is far above its quadratic estimate."""
    problem = head.problem
    rows = np.arange(count)
    if problem.loss is SQUARED or problem.design.flat:
        return False
    at_mode = problem.loss.value(problem.labels[rows], head.raw[rows]).mean()
    cost = count * problem.weight[0] * (train_loss - at_mode)  # in nats
    return bool(cost > leverage(head, count) + 1)  # that model expects half the leverage


def leverage(head: Head, count: int) -> float:
    """Return the target rows' summed leverage: their effective degrees of freedom."""
    hessians = head.factor.row_hessians(np.arange(count))
    return float(np.vdot(own_covariance(head, count), hessians))


def left_out_losses(head: Head, count: int) -> Array:
    """Return each target row's expected loss under the posterior fitted without it, (count,)."""
    problem = head.problem
    _check_count(count)
    weight = problem.weight.copy()
    weight[:count] *= count / (count - 1)  # so that alpha and gamma stay as they were
    try:
        left = leave_out(
            reweighted(head, weight),
            np.arange(count)[:, None],
            refit_above=np.inf if problem.loss is SQUARED else _REFIT_ABOVE,
        )
    except ConvergenceError as error:
        raise ConvergenceError(
            f"The fit fails once a target row is left out, as the estimate requires. {error}"
        ) from error
    covariance = left.covariance[:, 0] * (not problem.design.flat)
    return expected_losses(problem.loss, problem.labels[:count], left.raw[:, 0], covariance)


def trace(head: Head, count: int) -> float:
    """Return equation 38, alpha tr(V J^-1) / m: the asymptotic generalization error.

    V is the centred covariance of the target's gradients, and J the Hessian of the mean loss.

    The precision is gamma J plus the prior's, and a row's weight is gamma alpha / m.
    """
    problem = head.problem
    _check_count(count)
    gradient = problem.loss.gradient_curvature(problem.labels[:count], head.raw[:count])[0]
    uncentred = np.einsum("ik,ikl,il->", gradient, own_covariance(head, count), gradient) / count
    mean = (problem.design.features[:count].T @ gradient / count)[:, :, None]
    return float(problem.weight[0] * max(uncentred - np.vdot(mean, head.factor.solve(mean)), 0))


def _check_count(count: int) -> None:
    if count < 2:
        raise InputError("The generalization error needs at least two target rows, not one.")
