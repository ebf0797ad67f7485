"""What a row is worth when the rows of its group resemble it."""

import numpy as np

from lautum.fitting.averaging import Average
from lautum.support.arrays import Array


def worth_of_rows(pilot: Average, features: Array) -> Array:
    """Return each row's worth over Moulton's factor, 1 + (group size - 1) x both correlations.

    A slope is learned from a group's rows as if from one when both their features and their errors
    repeat. Counting them fully would make the evidence favour candidates that memorise groups.

    Every row gets the factor of the average row's group. A group's size may depend on its labels,
    as when a patient is followed until an event, so weights by size would bias the predictions.
    """
    target = pilot.target
    rows = target.rows
    loss = target.outcome.loss
    errors, _ = loss.gradient_curvature(loss.read(rows.y), pilot.left_out + rows.offset[:, None])
    together = _correlation(errors, rows.group) * _correlation(features, rows.group)
    size = target.rows.folds.sizes[target.rows.group].mean()
    return target.worth / (1 + (size - 1) * together)


def _correlation(values: Array, groups: Array) -> float:
    """Return the intraclass correlation: the share of the variance between groups, 0 to 1."""
    sizes = np.bincount(groups)
    sums = np.zeros((len(sizes), values.shape[1]))
    np.add.at(sums, groups, values)
    within = ((values - (sums / sizes[:, None])[groups]) ** 2).sum() / (len(groups) - len(sizes))
    total = values.var(axis=0, ddof=1).sum()
    return float(np.clip(1 - within / total, 0, 1)) if total > 0 else 1.0
