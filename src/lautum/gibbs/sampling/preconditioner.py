"""A linear change of coordinates, learnt in warm-up, that whitens the density.

The covariance S that is sought solves S Cov(gradient) S = Cov(position), which minimises the Fisher
divergence from a normal law. For a normal density that is its covariance whether or not the chain
has crossed it yet, so a few short windows undo scales that differ by many orders of magnitude.
"""

import numpy as np

from lautum.gibbs.sampling.langevin import Space, Vector
from lautum.support.arrays import Array

MOST_DENSE = 200  # above this many weights only their scales are learnt, not their correlations
_SHORT_WINDOWS = 16
_LONG_WINDOWS = 4


class Preconditioner:
    """A factor L with position = L @ whitened position: a matrix, or the diagonal of one."""

    def __init__(self, factor: Array, space: Space) -> None:
        self.factor = factor
        self.space = space
        self.dense = factor.ndim == 2
        self._native = space.from_numpy(factor)

    @classmethod
    def identity(cls, size: int, space: Space, *, adapt: bool) -> "Preconditioner":
        """Return the identity: a matrix if correlations are to be learnt, else a diagonal."""
        return cls(np.eye(size) if adapt and 1 < size <= MOST_DENSE else np.ones(size), space)

    def whiten_gradient(self, gradient: Vector) -> Vector:
        """Return L' @ gradient, the gradient in the whitened coordinates."""
        return gradient @ self._native if self.dense else gradient * self._native

    def displacement(self, whitened_move: Vector) -> Vector:
        """Return L @ whitened_move, the move in the original coordinates."""
        return self._native @ whitened_move if self.dense else self._native * whitened_move


class _Moments:
    """A running covariance, or its diagonal, taken about the first vector to keep its digits."""

    def __init__(self, dense: bool) -> None:
        self.dense = dense
        self.count = 0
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
        """Return the covariance of the vectors added, (d, d), or if not dense its diagonal."""
        mean = space.to_numpy(self.total).astype(float) / self.count
        squares = space.to_numpy(self.squares).astype(float) / self.count
        return squares - np.outer(mean, mean) if self.dense else np.maximum(squares - mean**2, 0)


class Window:
    """The moves and gradients of one stretch of warm-up, in the whitened coordinates."""

    def __init__(self, preconditioner: Preconditioner) -> None:
        self._old = preconditioner
        self._position: Vector = 0.0
        self._positions = _Moments(preconditioner.dense)
        self._gradients = _Moments(preconditioner.dense)

    def add(self, whitened_move: Vector, whitened_gradient: Vector) -> None:
        """Record a move that was made, and the gradient where it ended."""
        self._position = self._position + whitened_move
        self._positions.add(self._position)
        self._gradients.add(whitened_gradient)

    def improved(self, gamma: float, ridge: float) -> Preconditioner:
        """Return a preconditioner in whose coordinates the value has curvature near one.

        The old one is returned if the window has too few moves, or degenerate ones.

        The ridge bounds the variance given to a direction whose gradient never changed (a flat
        stretch, or a linear tail) at 1 / sqrt(ridge) times that of the positions seen.
        """
        old = self._old
        space = self._old.space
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
        shrinkage = (len(scale) / (len(scale) + self._positions.count)) ** 2
        kept = (1 - shrinkage) + shrinkage * np.eye(len(scale))
        positions = positions * kept
        gradients = gradients * kept
        scales = np.outer(scale, scale)
        floor = ridge * np.eye(len(scale))
        root = _power(positions / scales + floor, 0.5, ridge)
        middle = _power(root @ (gradients * scales + floor) @ root, -0.25, ridge**2)
        return Preconditioner(old.factor @ (scale[:, None] * (root @ middle)), space)


def _power(matrix: Array, exponent: float, least: float) -> Array:
    """Return a symmetric matrix's power, with its eigenvalues first raised to at least `least`."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, least) ** exponent) @ vectors.T


def default_warmup(size: int) -> int:
    """Return enough warm-up steps to learn the preconditioner of this many weights."""
    return max(1500, 50 * size) if size <= MOST_DENSE else 3000


def windows(warmup: int) -> list[tuple[int, float | None]]:
    """Return the warm-up windows as (steps, ridge).

    Short ones with a small ridge come first, then long ones with a larger. The last has a ridge of
    None, and tunes only the step.
    """
    short = min(_SHORT_WINDOWS, int(0.4 * warmup) // 20)
    long = min(_LONG_WINDOWS, int(0.45 * warmup) // 40)
    plan: list[tuple[int, float | None]] = []
    plan += [(int(0.4 * warmup) // short, 1e-4) for _ in range(short)]
    plan += [(int(0.45 * warmup) // long, 0.1) for _ in range(long)]
    return [*plan, (warmup - sum(steps for steps, _ in plan), None)]
