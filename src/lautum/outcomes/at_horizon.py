"""An event in time as a yes or no at one time, weighted for censoring."""

import math
from dataclasses import replace

import numpy as np

from lautum.outcomes.auc import AUC, corrected_auc, plain_auc
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Trial
from lautum.rows import Rows
from lautum.support.arrays import Array

HORIZON_AUC = replace(
    AUC,
    title="AUC at horizon",
    meaning="How well it tells who has the event by then: 0.5 is chance, 1 is perfect.",
)
_FEWEST = 5  # with the event and without it, at a source
_DECIMALS = 12  # equal risks must tie, though each had another offset added and taken away


def horizon_auc(trial: Trial, risks: Array) -> Estimate:
    """Return the cumulative/dynamic AUC of the risks, for rows from `status_and_risk`."""
    if not _rarer(trial.rows):
        return Estimate()
    if trial.model is None:
        return Estimate(0.5, 0.5, 0.5)
    return corrected_auc(trial, trial.model, risks.round(_DECIMALS))


def site_auc(rows: Rows, risks: Array) -> float:
    """Return that AUC for a model that saw none of the rows; NaN with too few of either kind."""
    return plain_auc(rows, risks.round(_DECIMALS)) if _rarer(rows) >= _FEWEST else math.nan


def _rarer(rows: Rows) -> int:
    """Return how many rows are known to have the event, or not to, whichever is fewer."""
    return int(np.bincount(rows.labels[rows.weight > 0] > 0, minlength=2).min())
