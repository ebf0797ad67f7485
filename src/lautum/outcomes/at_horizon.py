"""An event in time as a yes or no at one time, weighted for censoring."""

import math
from dataclasses import replace

import numpy as np

from lautum.outcomes import censoring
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


def as_two_classes(rows: Rows, time: float) -> Rows:
    """Return the rows labelled 1 for an event by that time, and weighted for censoring.

    A row whose status is unknown has a weight of 0.
    """
    events, weights = censoring.status_at(rows, np.array([time]))
    return replace(rows.with_labels(1.0 * events[:, 0]), weight=rows.weight * weights[:, 0])


def horizon_auc(trial: Trial, risks: Array, time: float) -> Estimate:
    """Return the cumulative/dynamic AUC of the risks by that time, with its interval."""
    rows = as_two_classes(trial.rows, time)
    if not _rarer(rows):
        return Estimate()
    if trial.model is None:
        return Estimate(0.5, 0.5, 0.5)
    return corrected_auc(replace(trial, rows=rows), trial.model, risks.round(_DECIMALS))


def site_auc(rows: Rows, risks: Array, time: float) -> float:
    """Return that AUC for a model that saw none of the rows; NaN with too few of either kind."""
    rows = as_two_classes(rows, time)
    return plain_auc(rows, risks.round(_DECIMALS)) if _rarer(rows) >= _FEWEST else math.nan


def _rarer(rows: Rows) -> int:
    """Return how many rows are known to have the event, or not to, whichever is fewer."""
    return int(np.bincount(rows.labels[rows.weight > 0] > 0, minlength=2).min())
