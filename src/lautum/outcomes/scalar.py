"""What quantities and counts share: a label that is one number, with a noise to be estimated."""

from abc import abstractmethod

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.features.columns import RowNamer, as_numbers, shown
from lautum.outcomes.noise import EstimatedDispersion, Noise
from lautum.outcomes.outcome import Outcome, Strata
from lautum.outcomes.wording import Wording
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding


class Scalar(Outcome):
    noise_model = EstimatedDispersion()
    wording = Wording(percent_ticks=False, calibration="Predictions against labels")

    def read(
        self, y: pd.Series, name_row: RowNamer, more_classes: Array | None = None
    ) -> tuple[Array, None]:
        labels = as_numbers(y)
        labelled = y.notna().to_numpy()
        for fault, found in self.faults(labels).items():
            for row in np.flatnonzero(found & labelled)[:1].tolist():
                raise InputError(f"The label of {name_row(row)}, {shown(y.iloc[row])}, {fault}.")
        return labels, None

    def faults(self, labels: Array) -> dict[str, Array]:
        """Return a mask of the labels that have each fault, by the words for it."""
        return {
            "is not a number. Correct it, or treat the labels as classes": np.isnan(labels),
            "is infinite. Correct it, or leave it empty": np.isinf(labels),
        }

    def as_given(self, rows: Rows) -> Array:
        return rows.rates

    def strata(self, y: pd.Series, name_row: RowNamer) -> Strata:
        """Return two strata: zero, and any other number."""
        labels, _ = self.read(y, name_row)
        return Strata(np.where(np.isnan(labels), -1, labels != 0), [0.0, 1.0])

    def raw_limits(self, low: Array, high: Array, rows: Rows) -> tuple[Array, Array]:
        return low, high

    def clipped(self, raw: Array, rows: Rows) -> Array:
        low = rows.rates.min(keepdims=True)
        high = rows.rates.max(keepdims=True)
        margin = tuning.LABEL_MARGIN * (high - low)
        return raw.clip(*self.raw_limits(low - margin, high + margin, rows))

    def magnitudes(self, rows: Rows) -> Array:
        return rows.labels

    def ranged_labels(self, rows: Rows) -> Array:
        return rows.rates

    def interval_warnings(self, why_none: str) -> list[Finding]:
        return [Finding("no interval", why_none)]

    def evened(self, labels: Array) -> Array:
        """Return the labels after a variance-stabilising transformation."""
        return labels

    def restored(self, evened: Array) -> Array:
        """Return labels from their variance-stabilised values: the inverse of `evened`."""
        return evened

    @abstractmethod
    def spread(self, mean: Array, dispersion: Array | float, variance: Array) -> Array:
        """Return a new label's standard deviation, on the scale of `evened`."""

    def residuals(self, labels: Array, raw: Array, dispersion: Array, variance: Array) -> Array:
        mean = self.prediction(raw)
        apart = self.evened(labels) - self.evened(mean)
        return np.asarray(apart / self.spread(mean, dispersion, variance))

    def interval(self, raw: Array, variance: Array, noise: Noise) -> Array:
        return self.quantiles(raw, variance, noise, np.array([-noise.score, noise.score]))

    def why_no_quantiles(self) -> None:
        return None

    def quantiles(self, raw: Array, variance: Array, noise: Noise, scores: Array) -> Array:
        mean = self.prediction(raw)
        spread = self.spread(mean, noise.dispersion, variance)[:, None]
        apart = spread * noise.residual_quantiles(scores, mean)
        found = self.restored(self.evened(mean)[:, None] + apart)
        if not noise.residuals:
            return found
        if noise.residuals.is_whole:  # a lower end of 0.1 would shut out zeros
            found[(scores <= 0) & (found > 0) & (found < tuning.LEAST_LOWER_COUNT)] = 0
        return found.clip(noise.residuals.least)
