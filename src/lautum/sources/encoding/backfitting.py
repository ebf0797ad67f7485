"""An additive mixed model of sparse terms, fitted by backfitting with local scoring.

Each term's effects are ridge estimates. A factor's penalty is the noise over its variance
component, as in a one-way random-effects model of the partial residuals. Terms go from coarse to
fine, so that a weekday's effect stays with the weekday, where a new day will find it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from lautum.outcomes import Outcome
from lautum.outcomes.noise import FixedDispersion
from lautum.rows import Rows
from lautum.sources.linear.moments import working
from lautum.support.arrays import Array

_SWEEPS = 4
_GRADIENT_STEPS = 8  # for words, in each sweep
_LEAST_CURVATURE = 0.05  # of the mean, so that no one row's Newton step is huge
_FARTHEST = 6.0  # root mean squares, at which a quantity's residual is winsorised
_LARGEST_STEP = 2.0  # of an effect on a log scale, in one sweep


class Block(NamedTuple):
    """A term's matrix. Dummies have no `penalty`, as they estimate theirs."""

    matrix: sparse.csr_array
    penalty: float | None = None


@dataclass(frozen=True)
class Response:
    """The source rows' labels, as a weighted least-squares problem about each site's intercept."""

    outcome: Outcome
    rows: Rows
    start: Array  # (rows, outputs)
    outputs: Array  # the positions of those that are modelled

    @property
    def noise(self) -> float | None:
        """Return a weighted working residual's variance, if the likelihood fixes it.

        With rare events a few rows make up all of Pearson's estimate, which is then of no use.
        """
        is_fixed = (
            isinstance(self.outcome.noise_model, FixedDispersion) and self.outcome.outputs == 1
        )
        return 1 / self.rows.efficiency if is_fixed else None

    def share_kept(self, fitted: Array) -> float:
        """Return the share of the residuals' sum of squares that winsorising leaves."""
        if not self.outcome.loss.is_quadratic:
            return 1.0
        whole = working(self.outcome, self.rows, self.start + fitted)[0]
        return float(np.var(self.residuals(fitted)[0]) / (whole.var() or 1.0))

    def residuals(self, fitted: Array | float = 0.0) -> tuple[Array, Array]:
        """Return the working residuals, (rows, modelled outputs), and their weights, (rows,).

        Many classes stay expanded about the intercepts, where one weight serves them all.
        """
        if self.outcome.outputs > 1:
            step, weight = working(self.outcome, self.rows, self.start, _LEAST_CURVATURE)
            return step[:, self.outputs] - fitted, weight
        step, weight = working(self.outcome, self.rows, self.start + fitted, _LEAST_CURVATURE)
        if self.outcome.loss.is_quadratic:
            limit = _FARTHEST * np.sqrt(np.mean(step**2))
            step = step.clip(-limit, limit)
        return step, weight


def backfit(response: Response, blocks: Sequence[Block], used: Array) -> list[Array]:
    """Return each block's effects, (its width, modelled outputs), from the rows in a mask."""
    outcome = response.outcome
    effects = [np.zeros((block.matrix.shape[1], len(response.outputs))) for block in blocks]
    fitted = np.zeros((len(used), len(response.outputs)))
    largest = np.inf if outcome.loss.is_quadratic or outcome.outputs > 1 else _LARGEST_STEP
    for _ in range(_SWEEPS):
        residuals, weight = response.residuals(fitted)
        weight = weight * used
        fitted += residuals
        for block, own in zip(blocks, effects, strict=True):
            if block.penalty is None:
                step = _dummies_step(block.matrix, own, residuals, weight, response.noise)
                step = step.clip(-largest, largest)
            else:
                step = ridge_step(block, own, residuals, weight, _GRADIENT_STEPS)
            own += step
            residuals -= block.matrix @ step
        fitted -= residuals
    return effects


def variance_ratio(
    sums: Array, totals: Array, squares: float, count: int, noise: float | None = None
) -> float:
    """Return the variance between levels over that within them, by the method of moments.

    Each level has its weighted `sums` of residuals, (levels, outputs), and its weights' `totals`.
    `squares` is the weighted sum of squared residuals, in `count` rows, which gives the `noise`
    unless that is known.
    """
    seen = totals > 0
    totals = totals[seen]
    between = (sums[seen] ** 2).sum(axis=1) / totals
    if not 0 < len(totals) < count:
        return 0.0
    noise = noise or max(squares - between.sum(), 1e-9 * squares, 1e-300) / (count - len(totals))
    ratio = 0.0
    for _ in range(3):  # each level counts by the precision of its squared mean
        precision = (totals / (1 + ratio * totals)) ** 2
        ratio = max(float(np.average((between / noise - 1) / totals, weights=precision)), 0.0)
    return ratio


def ridge_step(block: Block, effects: Array, residuals: Array, weight: Array, steps: int) -> Array:
    """Return the change to a block's ridge estimates, after so many conjugate gradient steps."""
    matrix, penalty = block
    assert penalty

    def curvature_times(flat: Array) -> Array:
        step = flat.reshape(effects.shape)
        return np.ravel(matrix.T @ (weight[:, None] * (matrix @ step)) + penalty * step)

    gradient = matrix.T @ (weight[:, None] * residuals) - penalty * effects
    curvature = LinearOperator((effects.size,) * 2, curvature_times, dtype=float)
    return np.reshape(cg(curvature, gradient.ravel(), rtol=0.01, maxiter=steps)[0], effects.shape)


def _dummies_step(
    matrix: sparse.csr_array, effects: Array, residuals: Array, weight: Array, noise: float | None
) -> Array:
    """Return the change to a factor's effects that makes them the best linear predictors."""
    totals = matrix.T @ weight
    weighted = weight[:, None] * residuals
    sums = matrix.T @ weighted
    present = np.diff(matrix.indptr) * weight > 0
    squares = np.vdot(weighted * present[:, None], residuals)
    # The partial residuals have this term's effects added back.
    squares += np.vdot(effects, 2 * sums + totals[:, None] * effects)
    sums += totals[:, None] * effects
    ratio = variance_ratio(sums, totals, float(squares), int(np.count_nonzero(present)), noise)
    return np.asarray(sums * (ratio / (1 + ratio * totals))[:, None] - effects)
