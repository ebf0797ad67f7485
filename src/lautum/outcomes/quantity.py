"""A quantity, by squared error."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import skew

from lautum import tuning
from lautum.engine.losses import SQUARED
from lautum.features.columns import as_numbers
from lautum.outcomes.intervals import Estimate, mean_loss, standard_error
from lautum.outcomes.link_scale import LabelUnits
from lautum.outcomes.measures import ABSOLUTE_ERROR, Measure, Trial
from lautum.outcomes.outcome import Conversion, Outcome, outcome_for
from lautum.outcomes.scalar import Scalar
from lautum.outcomes.wording import SUGGESTION
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.findings import Finding

SQUARED_ERROR = Measure(
    "squared_error", "Squared error", "Mean squared error. Lower is better.", on_screen=False
)
ROOT_ERROR = Measure(
    "root_mean_squared_error", "Error (RMSE)", "Root mean squared error, in the label's units."
)
BIAS = Measure("bias", "Bias", "Prediction less label, on average. The ideal is 0.")
R_SQUARED = Measure(
    "r_squared",
    "R squared",
    "1 is perfect; 0 is no better than the average label.",
    explains=SQUARED_ERROR,
)
_FEWEST_FOR_SKEW = 20
_MOST_USUAL_COUNT = 20


class Quantity(Scalar):
    task = "regression"
    loss = SQUARED
    tree_objective = "l2"
    row_weight = 0.5
    link_scale = LabelUnits()
    wording = replace(
        Scalar.wording,
        guess="always predicting {value}",
        measures="in the label's units, {intervals}",
    )
    measures = (SQUARED_ERROR, ROOT_ERROR, ABSOLUTE_ERROR, BIAS, R_SQUARED)
    shown = (ROOT_ERROR, ABSOLUTE_ERROR, BIAS, R_SQUARED, SQUARED_ERROR)
    risk = ROOT_ERROR
    risk_power = 0.5

    def alternative(self, labels: Array) -> Outcome | None:
        """Return an amount, if the labels are plainly skewed, never negative, and no counts."""
        labels = np.sort(labels[np.isfinite(labels)])
        if len(labels) < _FEWEST_FOR_SKEW or labels[0] < 0 or labels[0] == labels[-2]:
            return None
        is_count = not (labels % 1).any() and np.median(labels[labels > 0]) <= _MOST_USUAL_COUNT
        usual = labels[:-1]  # one wild label is no skew
        is_wide = usual.std() > tuning.AMOUNT_VARIATION * usual.mean()
        if is_count or not (is_wide and skew(usual) > tuning.AMOUNT_SKEWNESS):
            return None
        return outcome_for("amount").suited_to(labels)

    def reading_notes(self, y: pd.Series) -> list[Finding]:
        if (other := self.alternative(as_numbers(y))) is None:
            return []
        said = f"{SUGGESTION} loss={other.family!r} (--task amount) for this skewed amount."
        return [Finding("task", said)]

    def constant_label(self, label: float) -> str:
        return f"The target's label is constant, {label:g}, so no error is estimated."

    def intercept(self, rows: Rows) -> Array:
        return np.array([rows.mean(rows.labels - rows.offset)])

    def unit(self, labels: Array) -> float:
        return 1.0

    def tree_problem(self, labels: Array, start: Array) -> tuple[Array, Array, float]:
        """Return standardised residuals, since LightGBM keeps labels in single precision."""
        scale = float(np.std(labels - start[:, 0])) or 1.0
        return (labels - start[:, 0]) / scale, np.zeros_like(start), scale

    def clipped(self, raw: Array, rows: Rows) -> Array:
        return np.asarray(raw.clip(rows.rates.min(), rows.rates.max()))

    def raw_of(self, predictor: Any, X: Any) -> Array:
        return np.asarray(predictor.predict(X), dtype=float)

    def conversion(self, theirs: Outcome, rows: int, label_factor: float) -> Conversion:
        return Conversion(np.ones((1, 1)) / label_factor, np.zeros(1))

    def spread(self, mean: Array, dispersion: Array | float, variance: Array) -> Array:
        return np.sqrt(dispersion + variance)

    def can_estimate(self, labels: Array) -> bool:
        return bool(np.ptp(labels) > 0)

    def has_too_few_events(self, labels: Array) -> bool:
        return False

    def row_losses(self, rows: Rows, raw: Array) -> dict[Measure, Array]:
        return error_losses(rows, raw[:, 0])

    def measure(self, trial: Trial) -> dict[Measure, Estimate]:
        return error_measures(trial, trial.raw[:, 0], math.sqrt(2), 0.75)


def error_losses(rows: Rows, mean: Array) -> dict[Measure, Array]:
    """Return each row's squared and absolute error."""
    errors = mean - rows.labels
    return {SQUARED_ERROR: errors**2, ABSOLUTE_ERROR: np.abs(errors)}


def error_measures(
    trial: Trial, mean: Array, of_squares: float, of_sizes: float
) -> dict[Measure, Estimate]:
    """Return the measures of the errors of `mean`, in the label's units.

    `of_squares` and `of_sizes` are the least coefficients of variation of the squared and the
    absolute errors.
    """
    rows = trial.rows
    errors = mean - rows.labels
    level = trial.confidence_level
    squared = mean_loss(errors**2, level, rows, least_variation=of_squares)
    return {
        SQUARED_ERROR: squared,
        ROOT_ERROR: root_of(squared),
        ABSOLUTE_ERROR: mean_loss(np.abs(errors), level, rows, least_variation=of_sizes),
        # The left-out errors sum to about zero whenever the intercept is the target's own, so
        # the interval, not the estimate, says how large the bias on new rows may be.
        BIAS: trial.around(rows.mean(errors), standard_error(errors, rows)),
        R_SQUARED: _explained(errors**2, trial),
    }


def root_of(squared: Estimate) -> Estimate:
    """Return the root mean squared error, from the mean squared error."""
    return Estimate(*map(math.sqrt, vars(squared).values()))


def _explained(squares: Array, trial: Trial) -> Estimate:
    """Return R squared from the left-out squared errors, with a delta-method interval."""
    rows = trial.rows
    count = len(rows) * rows.efficiency
    spread = (rows.labels - rows.mean(rows.labels)) ** 2 * count / (count - 1)
    unexplained = rows.mean(squares) / rows.mean(spread)
    if not unexplained > 0:
        return Estimate(1.0, 1.0, 1.0)
    influence = squares / rows.mean(squares) - spread / rows.mean(spread)
    rest = trial.around_log(unexplained, max(standard_error(influence, rows), 1 / rows.units))
    return Estimate(1 - unexplained, 1 - rest.high, 1 - rest.low)
