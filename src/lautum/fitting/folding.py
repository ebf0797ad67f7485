"""Feature maps with their weights folded in, which is all that a prediction needs of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lautum.features.local import LocalBasis
from lautum.features.recoding import Recoded
from lautum.features.site_mixture import site_mixture
from lautum.features.trees import SiteTrees
from lautum.fitting.stack import FeatureMap, by_map
from lautum.support.arrays import Array


def folded(maps: tuple[FeatureMap, ...], weights: Array) -> Iterator[tuple[FeatureMap, Array]]:
    """Yield maps and weights whose products add up to the same, but for the intercept."""
    for map_, own in by_map(maps, weights):
        if own.any():
            yield _folded(map_, own)


def _folded(map_: FeatureMap, weights: Array) -> tuple[FeatureMap, Array]:
    outputs = weights.shape[1]
    if isinstance(map_, Recoded):
        inner, weights = _folded(map_.map, weights)
        return replace(map_, map=inner), weights  # type: ignore[arg-type]
    if isinstance(map_, LocalBasis) and outputs < map_.width:
        return replace(map_, functions=map_.functions @ weights), np.eye(outputs)
    if isinstance(map_, SiteTrees) and (count := len(map_.sites)) > 1:
        by_site = weights.reshape(count, -1, outputs)
        if by_site[0].size == 1:
            return SiteTrees(site_mixture(map_, weights[:, 0]), np.zeros(1)), np.eye(1)
        if (by_site == by_site[0]).all():
            return SiteTrees(site_mixture(map_, np.ones(count)), np.zeros(1)), by_site[0]
    return map_, weights
