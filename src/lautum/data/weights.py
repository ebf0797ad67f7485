"""Rows' weights: how much of its population each stands for."""

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_numbers, refuse_unless_from_zero
from lautum.support.arrays import Array


def read_weights(given: pd.Series, labelled: Array, name_row: RowNamer) -> Array:
    """Return the checked weights. A row with no label needs none, and then gets 1."""
    weights = np.where(~labelled & given.isna().to_numpy(), 1.0, as_numbers(given))
    refuse_unless_from_zero(weights, given, "weight", "give 0 to leave the row out", name_row)
    return weights


def relative_weights(weights: Array, domain: Array, labelled: Array) -> Array:
    """Return the weights scaled to average 1 among each domain's labelled rows."""
    relative = np.ones(len(weights))
    for own in (labelled & (domain == code) for code in np.unique(domain[labelled])):
        if np.ptp(weights[own]):
            scaled = weights[own] / weights[own].max()
            relative[own] = scaled / scaled.mean()
    return relative
