"""Leaving out pairs of rows, for the measures of how well a model ranks."""

import numpy as np

from lautum.outcomes.measures import Refittable
from lautum.rows import Folds, Rows
from lautum.support.arrays import Array

_PAIRS = 600


def pairs_wanted(rows: Rows) -> int:
    """Return how many pairs to leave out: fewer where each takes whole groups out."""
    return max(20, _PAIRS * len(rows.folds) // len(rows))


def pooling_bias(rows: Rows, model: Refittable, higher: Array, lower: Array) -> float:
    """Return the share of pairs ordered rightly by leave-one-out, less by leave-pair-out."""
    scores = model.left_out[:, 0]
    members = rows.folds.sets
    if len(members) == len(rows):
        folds = Folds(list(np.column_stack([higher, lower])))
        paired = model.without(folds)[:, 0].reshape(-1, 2).T
    else:
        both = np.column_stack([rows.group[higher], rows.group[lower]])
        distinct, which = np.unique(np.sort(both), axis=0, return_inverse=True)
        folds = Folds([np.union1d(members[one], members[other]) for one, other in distinct])
        place = np.repeat(np.arange(len(distinct)), folds.sizes) * len(rows) + folds.rows
        wanted = which.ravel() * len(rows) + np.array([higher, lower])
        paired = model.without(folds)[np.searchsorted(place, wanted), 0]
    excess = np.sign(scores[higher] - scores[lower]) - np.sign(paired[0] - paired[1])
    return float(np.average(excess, weights=rows.weight[higher] * rows.weight[lower])) / 2
