"""The constant guess, and whether the model is of any use beside it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from lautum.assessment.result import UseVerdict
from lautum.fitting.candidates import Target
from lautum.outcomes.intervals import Estimate, standard_error
from lautum.outcomes.measures import Measure, Trial
from lautum.support.arrays import Array
from lautum.tuning import VERDICT_MARGIN

_MOST_FOLDS = 200
_BY_CHANCE = 0.01  # with 20 rows, noise passes about twice as often


class Guess:
    """The intercept-only model. Its raw predictions, `fitted` and `left_out`, have the offset."""

    def __init__(self, target: Target) -> None:
        target = replace(target, outcome=replace(target.outcome, threshold=None))
        target = target.with_parameters_given(np.zeros(len(target)), None)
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
        raws = self.fitted, self.left_out
        return _mixed(*(self.target.outcome.row_losses(self.rows, raw) for raw in raws))

    def measures(self, level: float) -> dict[Measure, Estimate]:
        """Return its measures, with intervals at that confidence level."""
        raws = (self.fitted, self.left_out)
        worth = self.target.worth
        trials = (Trial(self.rows, raw, worth, level, None) for raw in raws)
        return _mixed(*map(self.target.outcome.measure, trials))

    def verdict(self, raw: Array, losses: Array) -> UseVerdict:
        """Return whether a model with these left-out `raw` (no offset) and `losses` is useful.

        It must err less, and its predictions must go with the labels (a one-sided score test):
        merely to know the target's mean, as a source may, is no use.
        """
        rows = self.rows
        outcome = self.target.outcome
        guessed = self.row_losses()[outcome.measures[0]]
        if rows.mean(losses) >= (1 - VERDICT_MARGIN) * rows.mean(guessed):
            return "no_better"
        moves = raw - np.average(raw, axis=0, weights=rows.weight)
        gains = -(
            outcome.loss.gradient_curvature(outcome.loss.read(rows.y), self.fitted)[0] * moves
        ).sum(axis=1)
        needed = stdtrit(max(rows.units - 1, 1), 1 - _BY_CHANCE) * standard_error(gains, rows)
        return "useful" if rows.mean(gains) > needed else "unclear"


def _mixed(fitted: dict[Measure, Any], left_out: dict[Measure, Any]) -> dict[Measure, Any]:
    """Return the left-out figures, but the fitted ones for an error rate.

    Leaving a row out makes its class the rarer, so with even classes the guess would always be
    wrong.
    """
    return left_out | {measure: one for measure, one in fitted.items() if measure.percent}
