"""Feature maps with their weights folded in, which is all that a prediction needs of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from lautum.features.local import LocalBasis
from lautum.features.recoding import Recoded
from lautum.features.site_mixture import site_mixture
from lautum.features.trees import SiteTrees
from lautum.support.arrays import Array


def folded(map_: Any, weights: Array) -> tuple[Any, Array]:
    """Return a map and weights with the same product of features and weights, and less work."""
    outputs = weights.shape[1]
    if isinstance(map_, Recoded):
        inner, weights = folded(map_.map, weights)
        return replace(map_, map=inner), weights
    if isinstance(map_, LocalBasis) and outputs < map_.width:
        return replace(map_, functions=map_.functions @ weights), np.eye(outputs)
    if isinstance(map_, SiteTrees) and (count := len(map_.sites)) > 1:
        by_site = weights.reshape(count, -1, outputs)
        if by_site[0].size == 1:
            return SiteTrees(site_mixture(map_, weights[:, 0]), np.zeros(1)), np.eye(1)
        if (by_site == by_site[0]).all():
            return SiteTrees(site_mixture(map_, np.ones(count)), np.zeros(1)), by_site[0]
    return map_, weights
