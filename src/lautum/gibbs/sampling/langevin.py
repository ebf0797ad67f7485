"""The Langevin update, and what its two samplers share.

Positions and gradients meet only plain arithmetic here and in the samplers, so they may be NumPy
arrays or torch tensors on any device. A `Space` supplies the few operations that differ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lautum.support.arrays import Array

Vector = Any  # a one-dimensional NumPy array or torch tensor


class Space:
    """Where positions live: NumPy here, torch in a subclass."""

    def from_numpy(self, array: Array) -> Vector:
        """Return the array as this space's kind of vector."""
        return array

    def to_numpy(self, vector: Vector) -> Array:
        return vector

    def noise(self, size: int, rng: np.random.Generator) -> Callable[[], Vector]:
        """Return a function that returns a fresh standard normal vector."""
        return lambda: rng.standard_normal(size)


@dataclass(frozen=True)
class Density:
    """The density exp(-gamma * value). A batch of None means every row."""

    value_and_gradient: Callable[[Vector, Any], tuple[float, Vector]]
    gamma: float
    draw_batch: Callable[[np.random.Generator], Any] = lambda rng: None
    space: Space = field(default_factory=Space)


@dataclass(frozen=True)
class Plan:
    """How long to run, and at which step: a number, a schedule, or None to adapt it."""

    draws: int
    warmup: int
    thin: int
    step: float | Callable[[int], float] | None


class Run(NamedTuple):
    """What one chain returns."""

    draws: Array
    step: float
    acceptance_rate: float = 1.0
    excess_variance: float = 0.0


def langevin_move(gradient: Vector, noise: Vector, step: float, gamma: float) -> Vector:
    """Return one step's change of position: -step * gradient + sqrt(2 step / gamma) * noise."""
    return math.sqrt(2 * step / gamma) * noise - step * gradient


def squared_norm(vector: Vector) -> float:
    return float(vector @ vector)


def escaped(position: Vector) -> bool:
    """Return whether a position is NaN, or further out than any proper density would take it."""
    return not squared_norm(position) < 1e80
