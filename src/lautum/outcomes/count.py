"""A count, by Poisson deviance, with a dispersion and perhaps an exposure."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from lautum import tuning
from lautum.engine.losses import POISSON
from lautum.features.encoder import rounded_outwards
from lautum.outcomes.intervals import Estimate, mean_loss
from lautum.outcomes.log_linear import LogLinear
from lautum.outcomes.measures import ABSOLUTE_ERROR, OVER_EXPECTED, Measure, Trial
from lautum.outcomes.noise import Noise
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.names import Key

DEVIANCE = Measure("poisson_deviance", "Deviance", "Mean Poisson deviance. Lower is better.")
_LEAST_RATE = 1e-3  # a rate of 0 would be an infinite log


class Count(LogLinear):
    task = "count"
    loss = POISSON
    tree_objective = "poisson"
    power = 1.0
    raw_scale = "the logarithm of the rate"
    ordinary_distance = 2.0
    measures = (DEVIANCE, ABSOLUTE_ERROR, OVER_EXPECTED)
    shown = (ABSOLUTE_ERROR, DEVIANCE, OVER_EXPECTED)
    risk = DEVIANCE

    def faults(self, labels: Array) -> dict[str, Array]:
        mend = "Correct it, or use regression. If it marks a missing value, make it NaN (--missing)"
        return super().faults(labels) | {f"is a negative count. {mend}": labels < 0}

    def constant_label(self, label: float) -> str:
        widened = "" if label else ", and the intervals were widened to allow for unseen events"
        return f"Every count in the target is {label:g}. There is no verdict{widened}."

    def intercept(self, rows: Rows) -> Array:
        top = rows.offset.max()
        total = float(rows.weight @ rows.labels) or 0.5
        return np.array([np.log(total / (rows.weight @ np.exp(rows.offset - top))) - top])

    def unit(self, labels: Array) -> float:
        """Return the noise of a log count, capped: priors as wide as rare counts' are absurd."""
        if not labels.any():  # a narrow prior then keeps the intercept near its half event
            return tuning.UNIT_WITHOUT_EVENTS
        return min(float(labels.mean()) ** -0.5, tuning.MOST_COUNT_UNIT)

    def mean_limits(self, rates: Array) -> tuple[float, float]:
        return float(max(np.quantile(rates, 0.02), 0.1 * rates.mean(), 1e-100)), np.inf

    def tamed(self, labels: Array, offset: Array) -> Array:
        return np.asarray(np.minimum(offset, np.log(labels.max() or 1.0) + 15))

    def least_dispersion(self, rows: Rows, raws: Sequence[Array]) -> float:
        """Return that of zeros and ones: whole counts that average under 1 vary no less."""
        labels = rows.labels
        return max(1 - float(labels.mean()), 0.0) if np.all(labels % 1 == 0) else 0.0

    def raw_of(self, predictor: Any, X: Any) -> Array:
        return np.log(np.maximum(np.asarray(predictor.predict(X), dtype=float), _LEAST_RATE))

    def unsampled(self, rows: Rows, rate_of: dict[Key, float]) -> tuple[Rows, Array]:
        """Return the rows with more exposure for each zero that stands for several."""
        more = np.log(rate_of.get(1.0, 1.0) / rate_of.get(0.0, 1.0)) * (rows.labels == 0)
        return replace(rows, offset=rows.offset + more), np.zeros(1)

    def raw_limits(self, low: Array, high: Array, rows: Rows) -> tuple[Array, Array]:
        floor = _LEAST_RATE * np.exp(self.intercept(rows))
        lowest = rounded_outwards(floor, 2 * floor)[0]
        return np.log(np.maximum(low, lowest)), np.log(np.maximum(high, floor))

    def evened(self, labels: Array) -> Array:
        return np.sqrt(labels)

    def restored(self, evened: Array) -> Array:
        return np.asarray(np.maximum(evened, 0) ** 2)

    def spread(self, mean: Array, dispersion: Array | float, variance: Array) -> Array:
        return np.sqrt(dispersion + mean * variance) / 2

    def rate_variance(self, noise: Noise) -> float:
        """Return that of a negative binomial with the fitted dispersion, or a little more."""
        if not (noise.residuals and noise.residuals.typical):
            return 0.0
        return (max(noise.dispersion - 1, 0) + tuning.UNSEEN_DISPERSION) / noise.residuals.typical

    def losses(self, rows: Rows, raw: Array) -> Array:
        return self._deviances(rows.labels, raw)

    def _deviances(self, labels: Array, raw: Array) -> Array:
        """Return each row's Poisson deviance."""
        half = xlogy(labels, labels) - labels * raw[:, 0] - labels + self.prediction(raw)
        return np.asarray(2 * np.maximum(half, 0))

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        errors = np.abs(rows.labels - self.prediction(raw))
        return {DEVIANCE: self.losses(rows, raw), ABSOLUTE_ERROR: errors}

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        labels = trial.rows.labels
        raw = trial.raw
        rows = trial.rows
        level = trial.confidence_level
        mean = self.prediction(raw)
        deviances = self.losses(rows, raw)
        rare = sum(labels > 0) < 2
        missed = rows.mean(self._deviances(np.ones(len(raw)), raw)) if rare else None
        # Counts that vary more than a Poisson's have a heavier tail too.
        tail = math.sqrt(2 * np.clip(rows.mean(deviances), 1, tuning.MOST_COUNT_TAIL))
        errors = np.abs(labels - mean)
        return {
            DEVIANCE: mean_loss(deviances, level, rows, least_variation=tail, unseen_loss=missed),
            ABSOLUTE_ERROR: mean_loss(
                errors, level, rows, least_variation=1.0, unseen_loss=1.0 if rare else None
            ),
            OVER_EXPECTED: trial.over_expected(mean),
        }

    def sum_of_terms(self, label: str) -> str:
        return "the logarithm of the expected count, or of the rate if there is an exposure"
