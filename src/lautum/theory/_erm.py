"""A task as weighted rows with a smooth loss: its risk, its derivatives and its minimiser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from lautum.engine.losses import LOSSES, SQUARED
from lautum.gibbs.arguments import CheckedPair, read_count, read_loss, read_rows
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, InputError
from lautum.theory import _checks

OwnLoss = Callable[[Array, Array, Array], tuple[ArrayLike, ArrayLike, ArrayLike]]
Data = tuple[ArrayLike, ArrayLike] | tuple[ArrayLike, ArrayLike, ArrayLike]


class Moments(NamedTuple):
    risk: float
    gradient: Array
    hessian: Array  # J
    gradient_covariance: Array  # V, centred: a task's mean gradient is not 0 at a shared optimum


@dataclass(frozen=True)
class Task:
    X: Array
    y: Array
    probabilities: Array
    rows: int  # in a data set drawn from it
    loss: str | OwnLoss
    is_sample: bool  # and not a known law

    def moments(self, weights: Array) -> Moments:
        """Return the risk at these weights, its gradient, its Hessian J, and the matrix V."""
        if isinstance(self.loss, str):
            loss = LOSSES[self.loss]
            raw = (self.X @ weights)[:, None]
            slope, curvature = loss.gradient_curvature(self.y, raw)
            values = loss.value(self.y, raw)
            gradients = slope * self.X
            hessian = self.X.T @ (self.probabilities[:, None] * curvature * self.X)
        else:
            values, gradients, hessians = self._own_loss(self.loss, weights)
            hessian = np.tensordot(self.probabilities, hessians, 1)
        gradient = self.probabilities @ gradients
        centred = gradients - gradient
        covariance = centred.T @ (self.probabilities[:, None] * centred)
        return Moments(float(self.probabilities @ values), gradient, hessian, covariance)

    def gradients_and_leverages(self, weights: Array, response: Array) -> tuple[Array, Array]:
        """Return each sample row's gradient, (rows, d), and leverage, (rows,).

        The leverage is for a fit that moves by `response`, (d, d), times the rows' mean gradient.
        """
        if isinstance(self.loss, str):
            raw = (self.X @ weights)[:, None]
            slope, curvature = LOSSES[self.loss].gradient_curvature(self.y, raw)
            self_influence = curvature[:, 0] * (self.X @ response * self.X).sum(axis=1)
            return slope * self.X, self_influence / len(self.X)
        # A row's Hessian may have any rank, so it is taken along that row's own influence.
        _, gradients, hessians = self._own_loss(self.loss, weights)
        influences = gradients @ response
        self_influence = np.einsum("ij,ijk,ik->i", influences, hessians, influences)
        normaliser = (influences * gradients).sum(axis=1) * len(self.X)
        return gradients, np.divide(
            self_influence, normaliser, out=np.zeros_like(normaliser), where=normaliser > 0
        )

    def _own_loss(self, loss: OwnLoss, weights: Array) -> list[Array]:
        """Return the user's losses (rows,), gradients (rows, d) and Hessians (rows, d, d)."""
        rows = len(self.X)
        d = len(weights)
        wanted = [(rows,), (rows, d), (rows, d, d)]
        returned = loss(weights, self.X, self.y)
        parts = returned if isinstance(returned, tuple | list) else [returned]
        arrays = [np.asarray(part, dtype=float) for part in parts]
        if [array.shape for array in arrays] != wanted:
            raise InputError(
                f"loss(weights, X, y) must return each row's loss, gradient and Hessian, of shapes "
                f"{wanted}, not {[array.shape for array in arrays]}."
            )
        return arrays


def read_task(
    owner: str, data: Data, loss: str | OwnLoss, size: int | None, like: CheckedPair | None = None
) -> tuple[Task, CheckedPair]:
    """Return the task of a sample or a law, and its checked rows.

    `size` is the task's m or n, and `like` the target, whose columns a source must have.
    """
    if not isinstance(data, tuple | list) or len(data) not in (2, 3):
        raise InputError(f"The {owner} must be samples (X, y), or a law (X, y, probabilities).")
    if loss == "softmax":
        raise InputError(
            "For softmax, pass a function of (weights, X, y) that returns each row's loss, "
            "gradient and Hessian, with one class's weights held at zero."
        )
    rows = read_rows(data[:2], owner, SQUARED if callable(loss) else read_loss(loss), like)
    size_name = "m" if owner == "target" else "n"
    if len(data) == 3 and size is None:
        raise InputError(f"The {owner} is a law, so give {size_name}, the number of its rows.")
    given = data[2] if len(data) == 3 else None
    law = _checks.distribution(f"The {owner}'s law", given, len(rows), "rows")
    size = len(rows) if size is None else read_count(size, size_name)
    kept = law > 0
    task = Task(rows.features[kept], rows.labels[kept], law[kept], size, loss, len(data) == 2)
    return task, rows


def minimiser(
    what: str, mixture: Sequence[tuple[float, Task]], start: Array, free: Array | None = None
) -> Array:
    """Return the weights that minimise the sum of share * risk over the `mixture` of tasks.

    Those that are not `free` stay as in `start`. `what` names the risk in errors.
    """
    mask = np.full(len(start), True) if free is None else free
    weights = start.copy()
    units = np.ones(mask.sum())

    def derivatives(values: Array) -> tuple[float, Array, Array]:
        """Return the mixed risk, its gradient and its Hessian, in the scaled free weights."""
        weights[mask] = values * units
        parts = [(share, task.moments(weights.copy())) for share, task in mixture if share]
        gradient = np.sum([share * at.gradient for share, at in parts], axis=0)
        hessian = np.sum([share * at.hessian for share, at in parts], axis=0)
        risk = sum(share * at.risk for share, at in parts)
        return risk, gradient[mask] * units, hessian[np.ix_(mask, mask)] * np.outer(units, units)

    if not mask.any():
        return weights
    at_start = derivatives(start[mask])
    if not all(np.isfinite(part).all() for part in at_start):
        raise InputError(f"{what}, or a derivative of it, is not finite at `start`.")
    curvatures = np.diag(at_start[2])
    units = np.where(curvatures > 0, curvatures, 1) ** -0.5  # a trust region is a sphere
    with np.errstate(all="ignore"):
        values = optimize.minimize(
            lambda values: derivatives(values)[:2],
            start[mask] / units,
            jac=True,
            hess=lambda values: np.nan_to_num(derivatives(values)[2]),
            method="trust-exact",
            options={"gtol": 1e-12, "maxiter": 200, "max_trust_radius": 1e30},
        ).x
    # A small gradient proves nothing, for it also vanishes as separable weights run to infinity.
    # Newton's steps shrink only at a true minimum.
    for _ in range(4):
        risk, gradient, hessian = derivatives(values)
        if not _invertible(hessian):
            break
        step = np.linalg.solve(hessian, gradient)
        values = values - step
        if np.abs(step).max() <= 1e-8 * (np.abs(values).max() + abs(risk) ** 0.5) + 1e-13:
            weights[mask] = values * units
            return weights
    raise ConvergenceError(
        f"{what} has no single minimiser with an invertible Hessian, which the asymptotics need. "
        "Look for collinear columns, separable classes, or fewer rows than weights."
    )


def _invertible(hessian: Array) -> bool:
    """Return whether the Hessian is finite and, at unit diagonal, clearly positive definite."""
    if not (np.isfinite(hessian).all() and (np.diag(hessian) > 0).all()):
        return False
    scale = np.sqrt(np.diag(hessian))
    return bool(np.linalg.eigvalsh(hessian / scale / scale[:, None])[0] > 1e-12)
