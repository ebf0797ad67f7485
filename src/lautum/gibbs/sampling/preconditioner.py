"""A linear change of coordinates, learnt in warm-up, that makes the density round.

The covariance S that is sought solves S Cov(gradient) S = Cov(position), which minimises the Fisher
divergence from a normal law. For a normal density that is its covariance whether or not the chain
has crossed it yet, so a few short windows undo scales that differ by many orders of magnitude.
"""

import numpy as np

from lautum.gibbs.sampling.langevin import Space, Vector
from lautum.support.arrays import Array

MOST_DENSE = 200  # above this many weights only their scales are learnt, not their correlations
_SHORT_WINDOWS, _LONG_WINDOWS = 16, 4


class Preconditioner:
    """A factor L with position = L @ round position: a matrix, or a vector for a diagonal one."""

    def __init__(self, factor: Array, space: Space) -> None:
        self.factor, self.space = factor, space
        self.dense = factor.ndim == 2
        self._native = space.from_numpy(factor)

    @classmethod
    def identity(cls, size: int, space: Space, *, adapt: bool) -> "Preconditioner":
        return cls(np.eye(size) if adapt and 1 < size <= MOST_DENSE else np.ones(size), space)

    def round_gradient(self, gradient: Vector) -> Vector:
        return gradient @ self._native if self.dense else gradient * self._native

    def displacement(self, round_move: Vector) -> Vector:
        return self._native @ round_move if self.dense else self._native * round_move


class _Moments:
    """A running covariance, or its diagonal, taken about the first vector to keep its digits."""

    def __init__(self, dense: bool) -> None:
        self.dense, self.count = dense, 0
        self.origin: Vector = None
        self.total: Vector = 0.0
        self.squares: Vector = 0.0

    def add(self, vector: Vector) -> None:
        if self.origin is None:
            self.origin = vector
        offset = vector - self.origin
        self.count += 1
        self.total = self.total + offset
        self.squares = self.squares + (offset[:, None] * offset if self.dense else offset * offset)

    def covariance(self, space: Space) -> Array:
        mean = space.to_numpy(self.total).astype(float) / self.count
        squares = space.to_numpy(self.squares).astype(float) / self.count
        return squares - np.outer(mean, mean) if self.dense else np.maximum(squares - mean**2, 0)


class Window:
    """The moves and gradients of one stretch of warm-up, in the round coordinates."""

    def __init__(self, preconditioner: Preconditioner) -> None:
        self._old = preconditioner
        self._position: Vector = 0.0
        self._positions = _Moments(preconditioner.dense)
        self._gradients = _Moments(preconditioner.dense)

    def add(self, round_move: Vector, round_gradient: Vector) -> None:
        """Record a move that was made, and the gradient where it ended."""
        self._position = self._position + round_move
        self._positions.add(self._position)
        self._gradients.add(round_gradient)

    def improved(self, gamma: float, ridge: float) -> Preconditioner:
        """A better preconditioner, in whose coordinates the value has curvature near one.

        The ridge bounds the variance given to a direction whose gradient never changed (a flat
        stretch, or a linear tail) at 1 / sqrt(ridge) times that of the positions seen.
        """
        old, space = self._old, self._old.space
        if self._positions.count < 4:
            return old
        positions = gamma * self._positions.covariance(space)
        gradients = gamma * self._gradients.covariance(space)
        spread = np.diag(positions) if old.dense else positions
        if not (np.all(spread > 0) and np.isfinite(spread.sum() + gradients.sum())):
            return old
        scale = np.sqrt(spread)
        if not old.dense:
            return Preconditioner(old.factor * scale / (gradients * spread + ridge) ** 0.25, space)
        # Few moves in many dimensions say little about correlations: shrink those towards zero.
        doubt = (len(scale) / (len(scale) + self._positions.count)) ** 2
        kept = (1 - doubt) + doubt * np.eye(len(scale))
        positions, gradients = positions * kept, gradients * kept
        scales, floor = np.outer(scale, scale), ridge * np.eye(len(scale))
        root = _power(positions / scales + floor, 0.5, ridge)
        middle = _power(root @ (gradients * scales + floor) @ root, -0.25, ridge**2)
        return Preconditioner(old.factor @ (scale[:, None] * (root @ middle)), space)


def _power(matrix: Array, exponent: float, least: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, least) ** exponent) @ vectors.T


def default_warmup(size: int) -> int:
    """Enough steps to learn the correlations of this many weights."""
    return max(1500, 50 * size) if size <= MOST_DENSE else 3000


def windows(warmup: int) -> list[tuple[int, float | None]]:
    """Split warm-up into (steps, ridge): bold short windows, careful long ones, then a last
    stretch, with no ridge, in which only the step is tuned."""
    short = min(_SHORT_WINDOWS, int(0.4 * warmup) // 20)
    long = min(_LONG_WINDOWS, int(0.45 * warmup) // 40)
    plan: list[tuple[int, float | None]] = []
    plan += [(int(0.4 * warmup) // short, 1e-4) for _ in range(short)]
    plan += [(int(0.45 * warmup) // long, 0.1) for _ in range(long)]
    return [*plan, (warmup - sum(steps for steps, _ in plan), None)]
