"""The one solver: a Gibbs posterior over the weights of a linear model, or "head".

The density of the weights w is proportional to exp(-energy), where

    energy = sum over rows of weight * loss(label, offset + features w) + |w|^2 / 2.

It is Gaussian for squared loss, and replaced by its Laplace approximation for the other losses.
A raw prediction is the linear predictor, offset + features w.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lautum.engine.curvature import Factor, Hessians, RowFactor, WeightFactor, factorise, plan
from lautum.engine.design import Design
from lautum.engine.losses import Loss
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError

_MOST_STEPS = 200
_CHEAP_SOFTMAX_FACTOR = 3e6  # operations; above this, conjugate gradients find the step sooner


@dataclass(frozen=True)
class Problem:
    loss: Loss
    design: Design
    labels: Array  # (rows,)
    offset: Array  # (rows, outputs)
    weight: Array  # (rows,), positive

    def take(self, rows: Array) -> "Problem":
        """Return the same problem on these rows only."""
        design = self.design.take(rows)
        return Problem(self.loss, design, self.labels[rows], self.offset[rows], self.weight[rows])

    def derivatives(self, raw: Array) -> tuple[Array, Hessians]:
        """Return the weighted loss's gradient in `raw`, (rows, outputs), and its Hessians."""
        gradient, curvature = self.loss.gradient_curvature(self.labels, raw)
        hessians = Hessians(curvature, self.weight, separate=not self.loss.is_softmax)
        return gradient * self.weight[:, None], hessians


@dataclass(frozen=True)
class Head:
    """A solved problem: the posterior mode, and the curvature there.

    The log marginal likelihood, log E_prior exp(-weighted loss), is -energy - log_det / 2.
    """

    problem: Problem
    state: Array  # the solver's variables; pass them as `start` to solve a nearby problem
    in_rows: bool  # whether `state` holds dual coefficients c, with weights = features' c
    raw: Array  # (rows, outputs), at the mode
    energy: float
    last_factor: Factor | None

    @cached_property
    def mode(self) -> Array:
        """Return the weights at the posterior mode, (width, outputs)."""
        return self.problem.design.transpose_times(self.state) if self.in_rows else self.state

    @cached_property
    def factor(self) -> Factor:
        """Return the factorised posterior precision at the mode."""
        return self.last_factor or factorise(
            self.problem.design, self.problem.derivatives(self.raw)[1]
        )

    @property
    def log_det(self) -> float:
        """Return the log determinant of the posterior precision."""
        return self.factor.log_det

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` posterior draws less the mode, (width, outputs, count)."""
        design = self.problem.design
        if isinstance(self.factor, WeightFactor):  # its cost does not grow with the rows
            return self.factor.root_solve(rng.standard_normal((*self.mode.shape, count)))
        # The precision's inverse, applied to noise whose covariance is the precision.
        noise = self.factor.hessians.root_times(rng.standard_normal((*self.raw.shape, count)))
        data_noise = np.tensordot(design.features.T, noise, 1)
        return self.factor.solve(data_noise + rng.standard_normal(data_noise.shape))


def solve(
    problem: Problem,
    *,
    start: Array | None = None,
    tolerance: float = 1e-8,
    iterative: bool = False,
) -> Head:
    """Return the solution by damped Newton steps, once no raw prediction moves by `tolerance`.

    A `start` of the wrong shape, or one that is worse than the prior's mean, is ignored.
    `iterative` finds each step without a factor, which suits a large, well-scaled problem.
    """
    design = problem.design
    outputs = problem.offset.shape[1]
    kind, cost = plan(design, outputs, separate=not problem.loss.is_softmax)
    iterative |= problem.loss.is_softmax and cost > _CHEAP_SOFTMAX_FACTOR and not design.stiff
    in_rows = design.rows < design.width if iterative else issubclass(kind, RowFactor)
    space = _Space(problem, in_rows)

    point = space.at(np.zeros((space.matrix.shape[1], outputs)))
    if start is not None and start.shape == point.state.shape and not problem.loss.is_quadratic:
        point = min(point, space.at(start), key=lambda candidate: candidate.energy)
    for _ in range(_MOST_STEPS):
        gradient, hessians = problem.derivatives(point.raw)
        negative_gradient = space.negative_gradient(gradient, point.state)
        factor = None if iterative else kind(design, hessians)
        step = space.newton_step(negative_gradient, hessians, factor)
        moved = space.matrix @ step
        done = problem.loss.is_quadratic or np.abs(moved).max(initial=0.0) < tolerance
        if done:
            point = space.at(point.state + step)
        else:
            decrement = float(np.vdot(negative_gradient, moved if in_rows else step))
            better = space.search(point, step, moved, decrement)
            # With a prior the mode exists, so a search that stalls on a tiny decrement is at it.
            done = (
                better is None
                and not design.flat
                and abs(decrement) < 1e-7 * (1 + abs(point.energy))
            )
            if better is None and not done:
                break
            point = better or point
        if done:
            return Head(problem, point.state, in_rows, point.raw, point.energy, factor)
    raise ConvergenceError(
        f"The {problem.loss.name} fit did not converge. The classes may be separable, or a count "
        "always zero where a feature is on, so that the best weights are infinite. Use a finite "
        "gamma with a smaller prior variance, and put the columns on similar scales."
    )


def reweighted(head: Head, weight: Array, *, tolerance: float = 1e-8) -> Head:
    """Return the solution of the same problem with other row weights, (rows,)."""
    return solve(replace(head.problem, weight=weight), start=head.state, tolerance=tolerance)


@dataclass(frozen=True)
class _Point:
    state: Array
    raw: Array
    energy: float


class _Space:
    """The solver's variables: the weights, or coefficients c on the rows with weights = F' c."""

    def __init__(self, problem: Problem, in_rows: bool) -> None:
        self.problem = problem
        self.in_rows = in_rows
        self.matrix = problem.design.gram if in_rows else problem.design.features

    def at(self, state: Array, raw: Array | None = None) -> _Point:
        """Return the point at `state`, with its raw predictions and energy."""
        problem = self.problem
        if raw is None:
            raw = problem.offset + self.matrix @ state
        energy = float(problem.weight @ problem.loss.value(problem.labels, raw))
        if not problem.design.flat:
            energy += float(np.vdot(state, raw - problem.offset if self.in_rows else state)) / 2
        return _Point(state, raw, energy)

    def negative_gradient(self, gradient: Array, state: Array) -> Array:
        """Return minus the energy's gradient in the weights, in the shape of `state`.

        In row space it is given by its coefficients: multiply by F' for the gradient itself.
        """
        loss_gradient = gradient if self.in_rows else self.matrix.T @ gradient
        return -loss_gradient if self.problem.design.flat else -loss_gradient - state

    def newton_step(
        self, negative_gradient: Array, hessians: Hessians, factor: Factor | None
    ) -> Array:
        """Return the Newton step in the solver's variables; without a factor, an inexact one."""
        if factor is None:
            return self._conjugate_gradients(negative_gradient, hessians)
        solver = factor.solve_rows if isinstance(factor, RowFactor) else factor.solve
        return solver(negative_gradient[:, :, None])[:, :, 0]

    def search(self, point: _Point, step: Array, moved: Array, decrement: float) -> _Point | None:
        """Return a point of lower energy, to within rounding, by backtracking; or None.

        `moved` is the full step's change in the raw predictions, and `decrement` the fall in energy
        that the gradient predicts for it.
        """
        rounding = 1e-13 * (1 + abs(point.energy))
        if decrement < rounding and not self.problem.design.flat and np.abs(moved).max() < 1e-4:
            return None
        size = min(1.0, 30 / np.abs(moved).max())
        for _ in range(40):
            trial = self.at(point.state + size * step, point.raw + size * moved)
            if trial.energy <= point.energy - 1e-4 * size * decrement + rounding:
                return trial
            size /= 2
        return None

    @cached_property
    def _squares(self) -> Array:
        """Return the matrix's elementwise squares."""
        return self.matrix**2

    def _conjugate_gradients(self, negative_gradient: Array, hessians: Hessians) -> Array:
        """Return an inexact Newton step, by preconditioned conjugate gradients.

        The preconditioner is the prior in row space, and the Hessian's diagonal in weight space.
        """
        if not self.in_rows:
            row_diagonal = hessians.scaled * (1 - hessians.curvature if hessians.coupled else 1)
            diagonal = 1 + self._squares.T @ row_diagonal

        def preconditioned(residual: Array) -> tuple[Array, Array]:
            """Return the direction d, and K d (in row space) or d, for inner products."""
            if self.in_rows:
                return residual.copy(), self.matrix @ residual
            return residual / diagonal, residual / diagonal

        step = np.zeros_like(negative_gradient)
        residual = negative_gradient.copy()
        direction, paired = preconditioned(residual)
        size = first = float(np.vdot(residual, paired))
        for _ in range(250):
            if size <= 1e-3 * first or size <= 0:
                break
            raw = paired if self.in_rows else self.matrix @ direction
            hessian_product = hessians.times(raw[:, :, None])[:, :, 0]
            image = direction + (
                hessian_product if self.in_rows else self.matrix.T @ hessian_product
            )
            length = size / float(np.vdot(paired, image))
            step += length * direction
            residual -= length * image
            fresh, fresh_paired = preconditioned(residual)
            previous = size
            size = float(np.vdot(residual, fresh_paired))
            direction = fresh + size / previous * direction
            paired = fresh_paired + size / previous * paired
        return step
