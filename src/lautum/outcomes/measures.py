"""What a measure is, the left-out rows that it is taken on, and those that several kinds have."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from lautum import tuning
from lautum.outcomes.intervals import Estimate, multiplier, standard_error
from lautum.rows import Folds, Rows
from lautum.support.arrays import Array


@dataclass(frozen=True)
class Measure:
    """A measure of performance: its key, its words, and how it is shown."""

    name: str
    title: str
    meaning: str
    percent: bool = False
    on_screen: bool = True  # or only in the report
    is_rank: bool = False  # a share of pairs, of which more is better
    explains: "Measure | None" = None  # it is 1 less that measure over the best constant's
    needs_spread: bool = False  # it means nothing for a model that is all but constant
    spread: tuning.Spread = tuning.USUAL_SPREAD

    @property
    def in_sentence(self) -> str:
        """Return the title within a sentence."""
        first = self.title.split()[0]
        return (
            self.title
            if first.isupper() or first in ("Brier", "Tweedie")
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
    def raw(self) -> Array:
        """Return the fitted raw predictions, (rows, outputs), without the offset."""

    @property
    def left_out(self) -> Array:
        """Return each row's raw prediction by a fit without its group."""

    def without(self, folds: Folds) -> Array:
        """Return the raw predictions for the folds' rows, each by a fit without its fold."""

    def intercept_variance(self, curvature: float) -> float:
        """Return the intercept's posterior variance, given the rows' total curvature."""


@dataclass(frozen=True)
class Rescored:
    """A `Refittable` whose raw predictions are a function of another's, row by row."""

    model: Refittable
    scores: Callable[[Array], Array]

    @property
    def raw(self) -> Array:
        return self.scores(self.model.raw)

    @property
    def left_out(self) -> Array:
        return self.scores(self.model.left_out)

    def without(self, folds: Folds) -> Array:
        return self.scores(self.model.without(folds))

    def intercept_variance(self, curvature: float) -> float:
        return self.model.intercept_variance(curvature)


@dataclass(frozen=True)
class Trial:
    """Labelled rows and their left-out predictions, on which measures are taken."""

    rows: Rows
    raw: Array  # the left-out predictions, as `predict` would give them
    worth: Array  # of each row, beside an independent one
    confidence_level: float
    model: Refittable | None  # None for one that predicts the same for every row

    def around(self, value: float, error: float) -> Estimate:
        """Return the value with a widened t interval, given its standard error."""
        half = multiplier(self.confidence_level, self.rows.units) * float(error)
        return Estimate(value, value - half, value + half)

    def around_log(self, value: float, error: float) -> Estimate:
        """Return an interval symmetric in the logarithm, whose standard error is `error`."""
        log = self.around(math.log(value), error)
        return Estimate(value, math.exp(min(log.low, 700)), math.exp(min(log.high, 700)))

    def over_expected(self, expected: Array) -> Estimate:
        """Return the labels' mean over the mean of `expected`, with its interval."""
        rows = self.rows
        ratio = rows.mean(rows.labels) / rows.mean(expected)
        if ratio == 0:
            total = rows.mean(expected) * len(rows) * rows.efficiency
            return Estimate(0.0, 0.0, -math.log((1 - self.confidence_level) / 2) / total)
        error = standard_error(rows.labels - ratio * expected, rows) / rows.mean(rows.labels)
        if rows.labels.min() == rows.labels.max():  # the next row may still differ
            error = max(error, 1 / len(rows))
        return self.around_log(ratio, error)
