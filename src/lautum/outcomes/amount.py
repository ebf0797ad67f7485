"""An amount on a log link: by gamma deviance, or by Tweedie's if it may be zero."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from lautum import tuning
from lautum.engine.losses import GAMMA, TWEEDIE
from lautum.outcomes.intervals import Estimate, mean_loss, multiplier
from lautum.outcomes.log_linear import LogLinear
from lautum.outcomes.measures import ABSOLUTE_ERROR, OVER_EXPECTED, Measure, Trial
from lautum.outcomes.noise import DispersionFloor, Noise, RelativeDispersion
from lautum.outcomes.outcome import Outcome
from lautum.outcomes.quantity import (
    BIAS,
    R_SQUARED,
    ROOT_ERROR,
    SQUARED_ERROR,
    error_losses,
    error_measures,
    root_of,
)
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.names import Key

GAMMA_DEVIANCE = Measure(
    "gamma_deviance",
    "Gamma deviance",
    "About the mean squared error as a share of each prediction. Lower is better.",
)
TWEEDIE_DEVIANCE = Measure(
    "tweedie_deviance", "Tweedie deviance", "Mean deviance at a power of 1.5. Lower is better."
)
_OTHERS = (ROOT_ERROR, ABSOLUTE_ERROR, OVER_EXPECTED, BIAS, R_SQUARED, SQUARED_ERROR)
_LEAST_SHARE = 1e-9  # of the highest prediction that is allowed: the lowest
_UNIT_WITHOUT_AMOUNTS = 1e-4  # zeros have no scale, so no prior may let them move a model far


class Amount(LogLinear):
    task = "amount"
    noise_model = RelativeDispersion()
    wording = replace(LogLinear.wording, label="an amount")
    raw_scale = "the logarithm of the amount"

    def faults(self, labels: Array) -> dict[str, Array]:
        mend = "Correct it, or use regression. If it marks a missing value, make it NaN (--missing)"
        return super().faults(labels) | {f"is a negative amount. {mend}": labels < 0}

    def suited_to(self, labels: Array, families: Sequence[str | None] = ()) -> Outcome:
        return Tweedie() if (labels == 0).any() or Tweedie.family in families else Gamma()

    def constant_label(self, label: float) -> str:
        return f"Every amount in the target is {label:g}, so no error is estimated."

    @property
    def parameter_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"least_mean": (1,)}

    def started(self, rows: Rows) -> Outcome:
        """Return it with the least mean that a user's first stage is taken to predict."""
        rates = rows.rates[rows.labels >= 0]
        least = min(np.quantile(rates[rates > 0], 0.02), rates.mean() / 10) if rates.any() else 1e-9
        rounded = 2 ** np.floor(np.log2([least]))  # so that it shows no row's label
        return replace(self, parameters={"least_mean": rounded})

    def raw_of(self, predictor: Any, X: Any) -> Array:
        mean = np.asarray(predictor.predict(X), dtype=float)
        return np.asarray(np.log(np.maximum(mean, self.parameters["least_mean"])))

    def intercept(self, rows: Rows) -> Array:
        if not rows.labels.any():  # as if half a row had the amount that the offset predicts
            return np.log([0.5 / len(rows)])
        observed = logsumexp((1 - self.power) * rows.offset, b=rows.weight * rows.labels)
        return np.array([observed - logsumexp((2 - self.power) * rows.offset, b=rows.weight)])

    def unit(self, labels: Array) -> float:
        """Return the noise of a log amount, less as amounts get rarer, which widens every prior."""
        if not labels.any():
            return _UNIT_WITHOUT_AMOUNTS
        return float(np.mean(labels > 0) ** 0.5 * labels.mean() ** (self.power / 2 - 1))

    def dispersion(self, rows: Rows) -> float:
        mean = np.exp(self.intercept(rows) + rows.offset)
        return rows.mean((rows.labels / mean - 1) ** 2 * mean ** (2 - self.power)) + 1e-12

    def tamed(self, labels: Array, offset: Array) -> Array:
        if not labels.any():
            return offset
        top = np.log(labels.max())
        return np.asarray(offset.clip(top - 40, top + 15))

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        """Return labels that average 1, so that the trees' penalty does not depend on the units."""
        size = float(labels.mean()) or 1.0
        return labels / size, start - math.log(size), 1.0

    def unsampled(self, rows: Rows, rate_of: dict[Key, float]) -> tuple[Rows, Array]:
        """Return the rows with more weight for each zero that stands for several."""
        rates = np.where(rows.labels == 0, rate_of.get(0.0, 1.0), rate_of.get(1.0, 1.0))
        weight = rows.weight / rates
        return replace(rows, weight=weight / weight.mean()), np.zeros(1)

    def raw_limits(self, low: Array, high: Array, rows: Rows) -> tuple[Array, Array]:
        high = np.where(high > 0, high, 1.0)
        return np.log(np.maximum(low, _LEAST_SHARE * high)), np.log(high)

    def can_estimate(self, labels: Array) -> bool:
        """Return whether the labels vary, and have a scale even with a row left out."""
        return bool(np.ptp(labels) > 0) and self.rare_rows(labels) >= 2

    def losses(self, rows: Rows, raw: Array) -> Array:
        return 2 * super().losses(rows, raw)

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        return super().row_losses(rows, raw) | error_losses(rows, self.prediction(raw))

    def derived_figures(self, figures: dict[str, Estimate]) -> dict[str, Estimate]:
        return {ROOT_ERROR.name: root_of(figures[SQUARED_ERROR.name])}

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        rows = trial.rows
        mean = self.prediction(trial.raw)
        deviances = self.losses(rows, trial.raw)
        found = error_measures(trial, mean, *self._variations(rows, mean, rows.mean(deviances)))
        found[self.risk] = mean_loss(
            deviances, trial.confidence_level, rows, least_variation=tuning.LEAST_DEVIANCE_VARIATION
        )
        found |= {
            one: _skewed(found[one], trial) for one in (self.risk, SQUARED_ERROR, ABSOLUTE_ERROR)
        }
        found[ROOT_ERROR] = root_of(found[SQUARED_ERROR])
        return found | {OVER_EXPECTED: trial.over_expected(mean)}

    def _variations(self, rows: Rows, mean: Array, dispersion: float) -> tuple[float, float]:
        """Return the coefficients of variation of the squared and the absolute errors.

        They are the family's own, since a few rows seldom show the tail of a skewed amount.
        """
        relative = dispersion * mean ** (self.power - 2)
        kurtosis = 3 + self.power * (2 * self.power - 1) * relative
        variances = (mean / mean.max()) ** self.power
        squared = rows.mean(kurtosis * variances**2) / rows.mean(variances) ** 2 - 1
        absolute = np.pi / 2 * rows.mean(variances) / rows.mean(variances**0.5) ** 2 - 1
        return math.sqrt(squared), math.sqrt(absolute)

    def sum_of_terms(self, label: str) -> str:
        return "the logarithm of the expected amount, for a unit of any exposure"


class Gamma(Amount):
    family = tree_objective = "gamma"
    loss = GAMMA
    power = 2.0
    measures = shown = (GAMMA_DEVIANCE, *_OTHERS)
    risk = GAMMA_DEVIANCE

    def faults(self, labels: Array) -> dict[str, Array]:
        said = (
            "is zero, which the gamma loss does not allow. Fit with loss='tweedie', as --task "
            "amount does once it sees a zero. If it marks a missing value, make it NaN (--missing)"
        )
        return super().faults(labels) | {said: labels == 0}

    def dispersion_floor(
        self, rows: Rows, raws: Sequence[Array], variances: Sequence[Array]
    ) -> DispersionFloor | None:
        return None

    def evened(self, labels: Array) -> Array:
        return np.log(labels)

    def restored(self, evened: Array) -> Array:
        return GAMMA.mean(evened)

    def spread(self, mean: Array, dispersion: Array | float, variance: Array) -> Array:
        return np.sqrt(dispersion + variance)


class Tweedie(Amount):
    family = tree_objective = "tweedie"  # LightGBM's power is 1.5 too
    loss = TWEEDIE
    power = 1.5
    measures = shown = (TWEEDIE_DEVIANCE, *_OTHERS)
    risk = TWEEDIE_DEVIANCE

    def least_dispersion(self, rows: Rows, raws: Sequence[Array]) -> float:
        """Return the dispersion that the zeros imply, which the best candidate may miss by luck.

        With nothing but zeros, it is that at which a usual candidate expects one amount in all.
        """
        if share := rows.mean(rows.labels > 0):
            return 2 * (1 - share) / share * math.sqrt(rows.mean(rows.labels))
        expected = [rows.weight @ self.losses(rows, raw + rows.offset[:, None]) / 2 for raw in raws]
        return float(np.median(expected))

    def evened(self, labels: Array) -> Array:
        return np.sqrt(labels)

    def restored(self, evened: Array) -> Array:
        return np.asarray(np.maximum(evened, 0) ** 2)

    def spread(self, mean: Array, dispersion: Array | float, variance: Array) -> Array:
        return np.sqrt(dispersion * mean**0.5 + mean * variance) / 2

    def quantiles(self, raw: Array, variance: Array, noise: Noise, scores: Array) -> Array:
        """Return 0 for any that is far below the mean, where it would shut out the zeros."""
        found = super().quantiles(raw, variance, noise, scores)
        return np.where(found < tuning.LEAST_AMOUNT_QUANTILE * self.loss.mean(raw), 0.0, found)


def _skewed(loss: Estimate, trial: Trial) -> Estimate:
    """Return the interval moved up: a skewed loss's sample mean is usually below the true one."""
    if not 0 < loss.low < loss.high < math.inf:
        return loss
    half = math.log(loss.high / loss.estimate)
    error = half / multiplier(trial.confidence_level, trial.rows.units)
    half *= tuning.AMOUNT_NARROWING
    shift = min(error**2, half) / 2
    return replace(
        loss,
        low=loss.estimate * math.exp(shift - half),
        high=loss.estimate * math.exp(shift + half),
    )
