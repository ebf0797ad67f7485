"""The scale of raw predictions: free of units, as log odds are, or in the label's own."""

from collections.abc import Sequence

import numpy as np

from lautum.support.arrays import Array

_MANY_LABELS = 20


class LinkScale:
    """A scale without units, such as log odds or a log rate. One is a sizeable change on it."""

    def noise(self, deviation: float) -> float:
        """Return a label's noise on this scale, given its standard deviation in its own units."""
        return 1.0

    def assumed_dispersion(self, variance: float) -> float:
        """Return the dispersion of a published model whose noise seems to have that variance."""
        return 1.0

    def converted_dispersion(self, dispersion: float, factor: float) -> float:
        """Return the dispersion once the raw predictions are multiplied by `factor`."""
        return dispersion

    def difference_step(self, labels: Array) -> float:
        """Return a step in the raw prediction for taking a loss's second difference."""
        return 0.1

    def bounds(
        self, least: float, most: float, piles: Sequence[float], rows: int
    ) -> tuple[float, float]:
        """Return bounds that no raw prediction or interval may pass.

        So many labels ran from `least` to `most`, and `piles` are the ends that many of them equal.
        """
        return -np.inf, np.inf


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

    def bounds(
        self, least: float, most: float, piles: Sequence[float], rows: int
    ) -> tuple[float, float]:
        """Return bounds that all of many labels respect: 0, 1, 100, or an end that many equal."""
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
