"""The constant guess, and how far predictions go with what it leaves unexplained."""

from dataclasses import replace
from typing import Any

import numpy as np

from lautum.fitting.candidates import Target
from lautum.outcomes import Outcome
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Trial
from lautum.support.arrays import Array

_MOST_FOLDS = 200


class Guess:
    """The intercept-only model. Its raw predictions, `fitted` and `left_out`, have the offset."""

    def __init__(self, target: Target) -> None:
        target = replace(target, outcome=replace(target.outcome, threshold=None))
        target = target.with_parameters_given(np.zeros((len(target), target.outcome.outputs)), None)
        self.target = target
        outcome = target.outcome
        rows = target.rows.with_inputs(target.rows.inputs[:, :0])
        self.rows = rows
        self.intercept = outcome.intercept(rows)
        self.fitted = self.intercept + rows.offset[:, None]
        self.left_out = self.fitted.copy()
        fold = rows.group % _MOST_FOLDS
        for own in (fold == i for i in np.unique(fold) if fold.any()):
            self.left_out[own] += outcome.intercept(rows.take(~own)) - self.intercept

    @property
    def answer(self) -> Any:
        """Return what it predicts for every row."""
        outcome = self.target.outcome
        return outcome.decided(outcome.prediction(self.intercept[None]), None).tolist()[0]

    def row_losses(self) -> dict[Measure, Array]:
        """Return each row's loss, for each measure that is the mean of one."""
        return _mixed(*(outcome.row_losses(self.rows, raw) for outcome, raw in self._both))

    def measures(self, level: float) -> dict[Measure, Estimate]:
        """Return its measures, with intervals at that confidence level."""
        worth = self.target.worth
        each = (one.measure(Trial(self.rows, raw, worth, level, None)) for one, raw in self._both)
        return _mixed(*each)

    @property
    def _both(self) -> list[tuple[Outcome, Array]]:
        """Return the outcome and the raw predictions as fitted to all rows, and as left out."""
        outcome = self.target.outcome
        return [(outcome.with_parameters_of(outcome), self.fitted), (outcome, self.left_out)]

    def score(self, raw: Array) -> float:
        """Return a permutation test's z for raw predictions, with no offset, and the labels."""
        rows = self.rows
        loss = self.target.outcome.loss
        residuals = (
            -rows.weight[:, None] * loss.gradient_curvature(loss.read(rows.y), self.fitted)[0]
        )
        residuals -= residuals.mean(axis=0)
        moves = raw - raw.mean(axis=0)
        variance = np.sum((residuals.T @ residuals) * (moves.T @ moves)) / max(rows.units - 1, 1)
        return float(np.sum(residuals * moves) / np.sqrt(variance + 1e-300))

    @property
    def excess(self) -> float:
        """Return the log of its loss over that of the best constant, which it has to estimate."""
        left_out, fitted = (
            self.rows.mean(self.target.outcome.losses(self.rows, raw))
            for raw in (self.left_out, self.fitted)
        )
        return float(np.log(left_out / fitted) / 2) if fitted > 0 else 0.0


def _mixed(fitted: dict[Measure, Any], left_out: dict[Measure, Any]) -> dict[Measure, Any]:
    """Return the left-out figures, but the fitted ones for an error rate.

    Leaving a row out makes its class the rarer, so with even classes the guess would always be
    wrong.
    """
    return left_out | {measure: one for measure, one in fitted.items() if measure.percent}
