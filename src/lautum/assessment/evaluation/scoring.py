"""The assessment's measures, for a model that has seen none of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lautum.assessment.tables import calibration_table
from lautum.data.dataset import FEWEST_FOR_ESTIMATE
from lautum.engine.design import Design
from lautum.engine.solve import Problem, solve
from lautum.outcomes import Outcome
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Trial
from lautum.rows import Folds, Rows
from lautum.support.arrays import Array

_INTERCEPT_SD = 10.0  # all but flat
_ROWS_OF_A_BIN = 10
_MOST_BINS = 10
_MOST_FITTED = 2000  # rows, for a guess's extra parameters


@dataclass(frozen=True)
class _Fixed:
    """A `Refittable` that no row changes."""

    raw: Array

    @property
    def left_out(self) -> Array:
        return self.raw

    def without(self, folds: Folds) -> Array:
        return np.asarray(self.raw[folds.rows])

    def intercept_variance(self, curvature: float) -> float:
        return 0.0


@dataclass(frozen=True)
class Scored:
    """Labelled rows and a model's predictions for them."""

    outcome: Outcome
    rows: Rows  # with groups from 0 up, and weights that average 1
    raw: Array  # with the rows' offset

    @cached_property
    def losses(self) -> dict[Measure, Array]:
        """Return each row's loss, for each measure that is the mean of one."""
        return self.outcome.row_losses(self.rows, self.raw)

    @property
    def loss(self) -> float:
        """Return the first measure."""
        return self.rows.mean(self.losses[self.outcome.measures[0]])

    @property
    def _worth(self) -> Array:
        return np.asarray(self.rows.weight * self.rows.units / len(self.rows))

    def measures(self, level: float, *, constant: bool = False) -> dict[str, Estimate]:
        """Return the measures that the rows support, by name; with too few, only mean losses."""
        outcome = self.outcome
        rows = self.rows
        if round(rows.units) < FEWEST_FOR_ESTIMATE or not outcome.can_estimate(rows.labels):
            means = {one.name: Estimate(rows.mean(each)) for one, each in self.losses.items()}
            return means | outcome.derived_figures(means)
        model = None if constant else _Fixed(self.raw - rows.offset[:, None])
        found = outcome.measure(Trial(rows, self.raw, self._worth, level, model))
        if constant:  # it is these rows' own, so by definition it explains none of their spread
            found |= {one: Estimate(0.0) for one in found if one.explains}
        return {measure.name: figure for measure, figure in found.items()}

    def guessed(self) -> "Scored":
        """Return the same rows with the constant that suits them best."""
        outcome = replace(self.outcome, threshold=None)
        some = self.rows.sample(_MOST_FITTED, 0).regrouped()
        if outcome.can_estimate(some.labels):
            fitted = outcome.fitted_given(
                some, np.zeros((len(some), outcome.outputs)), some.weight, None
            )
            outcome = outcome.with_parameters_of(fitted)
        rows = outcome.placed(self.rows)
        return Scored(outcome, rows, outcome.intercept(rows) + rows.offset[:, None])

    def recalibrated(self) -> "Scored":
        """Return the same rows with the model's intercept fitted to them."""
        loss = self.outcome.loss
        design = Design.of(np.full((len(self.rows), 1), _INTERCEPT_SD))
        start = self.outcome.tamed(self.rows.labels, self.raw)
        head = solve(Problem(loss, design, loss.read(self.rows.y), start, self._worth))
        return replace(self, raw=head.raw)

    def calibration(self) -> pd.DataFrame:
        """Return the mean predicted and observed values in up to ten bins of the prediction."""
        count = min(len(self.rows) // _ROWS_OF_A_BIN, _MOST_BINS)
        return calibration_table(self.outcome, self.rows, self.raw, count)
