"""What an experiment is given, and the numbers that it returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lautum.support.arrays import Array

Item = TypeVar("Item")


@dataclass(frozen=True)
class Run:
    """The randomness, and the progress bar, of one experiment."""

    rng: np.random.Generator
    effort: float = 1.0  # scales the number of repeats
    advance: Callable[[float], None] = lambda share: None

    def repeats(self, full: int) -> int:
        """Return the number of repeats at this run's effort: at least 4."""
        return max(round(full * self.effort), 4)

    def track(self, items: Sequence[Item], share: float = 1.0) -> Iterator[Item]:
        """Yield the items, which together are this share of the experiment's work."""
        for item in items:
            yield item
            self.advance(share / len(items))


class Estimate(NamedTuple):
    mean: float
    standard_error: float


def average(samples: ArrayLike, *, controls: Array | None = None) -> Estimate:
    """Return the mean of independent samples, with its standard error.

    `controls`, of shape (samples, k), are control variates, known to have mean zero. Taking out the
    part that they explain leaves the same mean with less noise.
    """
    values = np.asarray(samples, dtype=float)
    if controls is not None:
        slopes = np.linalg.lstsq(controls - controls.mean(axis=0), values, rcond=None)[0]
        values = values - controls @ slopes
    return Estimate(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))


@dataclass(frozen=True)
class Curve:
    """Values along a panel's `x`: from a formula, from simulation, or both."""

    label: str
    theory: Sequence[float] | None = None
    simulation: Sequence[Estimate] | None = None


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    x: Sequence[float]
    curves: Sequence[Curve]
    x_scale: str = "linear"
    y_scale: str = "linear"
    mark: tuple[float, str] | None = None  # a place on `x`, and its name

    def __getitem__(self, label: str) -> Curve:
        return {curve.label: curve for curve in self.curves}[label]
