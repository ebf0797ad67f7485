"""The area under the ROC curve of left-out predictions, with its confidence interval."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure, Refittable, Trial
from lautum.outcomes.pairs import pairs_wanted, pooling_bias
from lautum.rows import Rows
from lautum.support.arrays import Array

AUC = Measure(
    "auc",
    "AUC",
    "How well it ranks: 0.5 is chance, 1 is perfect.",
    is_rank=True,
    needs_spread=True,
)


def plain_auc(rows: Rows, scores: Array) -> float:
    """Return the weighted AUC of the scores, pooled over all rows."""
    return float(roc_auc_score(rows.labels, scores, sample_weight=rows.weight))


def corrected_auc(trial: Trial, model: Refittable, scores: Array) -> Estimate:
    """Return the leave-pair-out AUC, given left-out `scores` for labels of 0 and 1.

    Pooling rows scored by different models is biased low. A sample of pairs measures that bias, and
    corrects the pooled figure, which uses all pairs.
    """
    rows = trial.rows
    members = rows.folds
    cases = np.flatnonzero((rows.labels == 1) & (rows.weight > 0))
    controls = np.flatnonzero((rows.labels == 0) & (rows.weight > 0))
    case, control = _pairs(cases, controls, pairs_wanted(rows))
    bias = pooling_bias(rows, model, case, control)
    auc = float(np.clip(plain_auc(rows, scores) - bias, 0, 1))

    # Hanley and McNeil's variance, at a value kept off the ends, on the logit scale.
    sizes = [len(some) * rows.take(some).efficiency for some in (cases, controls)]
    ones, zeros = np.array(sizes) * len(members) / len(rows)
    a = (auc * min(ones, zeros) + 0.5) / (min(ones, zeros) + 1)
    excess = max(ones - 1, 0) * (a / (2 - a) - a**2)
    excess += max(zeros - 1, 0) * (2 * a**2 / (1 + a) - a**2)
    error = math.sqrt((a * (1 - a) + excess) / (ones * zeros)) / (a * (1 - a))
    ends = trial.around(float(logit(a)), error)
    if auc < 0.5:  # a model that has learned nothing often scores so, and is no worse than chance
        ends = replace(ends, high=trial.around(0.0, error).high)
    return Estimate(auc, min(auc, float(expit(ends.low))), max(auc, float(expit(ends.high))))


def _pairs(cases: Array, controls: Array, most: int) -> tuple[Array, Array]:
    """Return every pair, or `most` of them in which each row appears about equally often."""
    if len(cases) * len(controls) <= most:
        return np.repeat(cases, len(controls)), np.tile(controls, len(cases))
    rng = np.random.RandomState(0)
    case, control = (
        rng.permutation(np.resize(rng.permutation(rows), most)) for rows in (cases, controls)
    )
    return case, control
