"""What a measure is, the left-out rows that it is taken on, and those that several kinds have."""

import math
from dataclasses import dataclass
from typing import Protocol

from lautum.outcomes.intervals import Estimate, multiplier, standard_error
from lautum.rows import Folds, Rows
from lautum.support.arrays import Array


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    meaning: str
    percent: bool = False
    on_screen: bool = True  # or only in the report
    is_rank: bool = False  # a share of pairs, of which more is better
    needs_spread: bool = False  # it means nothing for a model that is all but constant

    @property
    def in_sentence(self) -> str:
        """Return the title within a sentence."""
        first = self.title.split()[0]
        return (
            self.title
            if first.isupper() or first == "Brier"
            else self.title.replace(first, first.lower())
        )


ABSOLUTE_ERROR = Measure(
    "mean_absolute_error", "Error (MAE)", "Mean absolute error, in the label's units."
)
OVER_EXPECTED = Measure(
    "observed_over_expected",
    "Observed/expected",
    "The ideal is 1. Above that, predictions are too low.",
)


class Refittable(Protocol):
    """A fitted model, for the measures that single left-out rows would bias."""

    @property
    def raw(self) -> Array: ...

    @property
    def left_out(self) -> Array: ...

    def without(self, folds: Folds) -> Array: ...

    def intercept_variance(self, curvature: float) -> float: ...


@dataclass(frozen=True)
class Trial:
    rows: Rows
    raw: Array  # the left-out predictions, as `predict` would give them
    worth: Array  # of each row, beside an independent one
    confidence_level: float
    model: Refittable | None  # None for one that predicts the same for every row

    def around(self, value: float, error: float) -> Estimate:
        half = multiplier(self.confidence_level, self.rows.units) * float(error)
        return Estimate(value, value - half, value + half)

    def around_log(self, value: float, error: float) -> Estimate:
        """Return an interval symmetric in the logarithm, whose standard error is `error`."""
        log = self.around(math.log(value), error)
        return Estimate(value, math.exp(min(log.low, 700)), math.exp(min(log.high, 700)))

    def over_expected(self, expected: Array) -> Estimate:
        rows = self.rows
        ratio = rows.mean(rows.labels) / rows.mean(expected)
        if ratio == 0:
            total = rows.mean(expected) * len(rows) * rows.efficiency
            return Estimate(0.0, 0.0, -math.log((1 - self.confidence_level) / 2) / total)
        error = standard_error(rows.labels - ratio * expected, rows) / rows.mean(rows.labels)
        alike = rows.labels.min() == rows.labels.max()  # then the next row may still differ
        return self.around_log(ratio, max(error, alike / len(rows)))
