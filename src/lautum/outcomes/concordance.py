"""A survival model's left-out concordance, with its confidence interval."""

import math

import numpy as np
from scipy.special import expit, logit

from lautum.outcomes import censoring
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Refittable, Trial
from lautum.outcomes.pairs import pairs_wanted, pooling_bias
from lautum.outcomes.spells import first_spells
from lautum.rows import Rows
from lautum.support.arrays import Array

_MOST_PAIRED = 2000  # subjects, since their pairs grow as the square


def paired_rows(rows: Rows) -> Array:
    """Return the positions of the rows to pair: all, or a fixed sample of very many."""
    return np.sort(np.random.RandomState(0).permutation(len(rows))[:_MOST_PAIRED])


def corrected_concordance(trial: Trial, model: Refittable) -> Estimate:
    """Return Harrell's concordance, corrected as the AUC is by a sample of left-out pairs."""
    some = paired_rows(trial.rows)
    rows = trial.rows.take(some)
    some = first_spells(trial.rows)[some]
    pooled, parts = censoring.concordance(rows, model.left_out[some, 0])
    if math.isnan(pooled):
        return Estimate()
    found = [
        (events[i], j) for events, later in censoring.comparable(rows) for i, j in [later.nonzero()]
    ]
    pairs = some[np.hstack(found)]
    drawn = np.random.RandomState(0).choice(pairs.shape[1], pairs_wanted(trial.rows))
    pairs = pairs if pairs.shape[1] <= len(drawn) else pairs[:, drawn]
    share = float(np.clip(pooled - pooling_bias(trial.rows, model, *pairs), 0, 1))

    events = np.count_nonzero(rows.labels) * rows.efficiency
    within = (share * events + 0.5) / (events + 1)  # kept off the ends
    least = math.sqrt(within * (1 - within) / (3 * events))
    error = max(float(np.linalg.norm(np.bincount(rows.group, parts))), least)
    ends = trial.around(float(logit(within)), error / (within * (1 - within)))
    return Estimate(share, min(share, float(expit(ends.low))), max(share, float(expit(ends.high))))
