"""The scale of raw predictions: free of units, as log odds are, or in the label's own."""

from collections.abc import Sequence

import numpy as np

from lautum.support.arrays import Array

_MANY_LABELS = 20


class LinkScale:
    """A scale without units, such as log odds or a log rate, on which a change of 1 is large."""

    def noise(self, deviation: float) -> float:
        """Return the noise's size on this scale: 1, or the label's `deviation` if in its units."""
        return 1.0

    def assumed_dispersion(self, variance: float) -> float:
        """Return a published model's dispersion: 1, or `variance` if in the label's units."""
        return 1.0

    def converted_dispersion(self, dispersion: float, factor: float) -> float:
        """Return the dispersion once the raw predictions are multiplied by `factor`."""
        return dispersion

    def difference_step(self, labels: Array) -> float:
        """Return a step in the raw prediction for taking a loss's second difference."""
        return 0.1

    def in_label_units(self, change: float, mean: float) -> float:
        """Return what a small change in the raw prediction adds to a small `mean`."""
        return change * mean

    def bounds(
        self, least: float, most: float, piles: Sequence[float], rows: int
    ) -> tuple[float, float]:
        """Return the lower and upper bounds of raw predictions and their intervals.

        `least` and `most` are the extremes of the labels, and `rows` is their number. `piles` holds
        each extreme that many labels equal, as at a detection limit.
        """
        return -np.inf, np.inf

    def ratio(self, change: float) -> float | None:
        """Return the factor that a change in the raw prediction stands for; None if it adds."""
        return float(np.exp(min(change, 700)))


class LabelUnits(LinkScale):
    """The label's own scale, as under the identity link."""

    def noise(self, deviation: float) -> float:
        return deviation

    def assumed_dispersion(self, variance: float) -> float:
        return variance

    def converted_dispersion(self, dispersion: float, factor: float) -> float:
        return dispersion * factor**2

    def difference_step(self, labels: Array) -> float:
        return float(np.std(labels))

    def in_label_units(self, change: float, mean: float) -> float:
        return change

    def ratio(self, change: float) -> None:
        return None

    def bounds(
        self, least: float, most: float, piles: Sequence[float], rows: int
    ) -> tuple[float, float]:
        """Return an extreme in `piles`, or else 0, 1 or 100 if many labels all respect it."""
        low = -np.inf
        high = np.inf
        if rows < _MANY_LABELS or least == most:
            return low, high
        if least >= 0:
            low = 0.0
            high = 1.0 if most <= 1 else 100.0 if most <= 100 else np.inf
        elif most <= 0:
            high = 0.0
        return float(least if least in piles else low), float(most if most in piles else high)
