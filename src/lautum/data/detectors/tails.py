"""Labels with so long a tail that a few rows decide the squared error, as costs have."""

import math
from collections.abc import Sequence

import numpy as np

from lautum.support.arrays import Array

TOP = 0.02  # of the rows. Of a normal label's variance they hold 14%, of an exponential's 40%.
_FEWEST_ROWS = 15


def tail_share(labels: Array, domains: Sequence[Array]) -> float:
    """Return the share of the within-site variance that the furthest `TOP` of rows hold.

    Each site is scaled by its own variance.
    """
    large = (labels[rows] for rows in domains if len(rows) >= _FEWEST_ROWS)
    squares = [(each - each.mean()) ** 2 for each in large]
    scaled = [each / each.mean() for each in squares if each.any()]
    if not scaled:
        return 0.0
    ordered = np.sort(np.concatenate(scaled))
    return float(ordered[-math.ceil(TOP * len(ordered)) :].sum() / ordered.sum())
