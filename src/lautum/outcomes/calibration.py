"""Whether left-out predictions are too extreme, or too high, on the link scale."""

import math

import numpy as np

from lautum.engine.design import Design
from lautum.engine.losses import Loss
from lautum.engine.solve import Problem, solve
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Refittable, Trial

SLOPE = Measure(
    "calibration_slope",
    "Calibration slope",
    "The ideal is 1. Below that, predictions are too extreme.",
    needs_spread=True,
)
_COEFFICIENT_SD = 10.0  # all but flat, yet finite when the predictions separate the labels


def slope_and_intercept(loss: Loss, trial: Trial, model: Refittable) -> list[Estimate]:
    """Return the slope of the label on the raw prediction, and the intercept at a slope of 1."""
    rows = trial.rows
    offset = trial.rows.offset[:, None]
    found = []
    # Leaving a row out moves the intercept away from its label, which would bias the slope low.
    gradient, curvature = loss.gradient_curvature(loss.read(rows.y), model.raw + offset)
    give = model.intercept_variance(float(trial.worth @ curvature[:, 0]))
    raw = trial.raw - give * np.bincount(rows.group, trial.worth * gradient[:, 0])[rows.group, None]
    for first in (raw - offset - (raw - offset).mean(), None):
        features = np.ones_like(raw) if first is None else np.hstack([first, np.ones_like(raw)])
        design = Design.of(_COEFFICIENT_SD * features)
        head = solve(Problem(loss, design, loss.read(rows.y), raw, trial.worth))
        variance = head.factor.solve(np.eye(design.width)[:, None])[0, 0, 0]
        value = (first is not None) + _COEFFICIENT_SD * float(head.mode[0, 0])
        found.append(trial.around(value, _COEFFICIENT_SD * math.sqrt(variance)))
    return found
