"""Target rows that occur again in a source, and not by chance."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from lautum.data.detectors.columns import empty_columns
from lautum.data.detectors.matching import Matcher, Pairs
from lautum.data.detectors.sampling import some
from lautum.support.arrays import Array

_PROBES = 256
_BY_CHANCE = 1e-4


def copies_in_sources(
    coded: Array, labels: Array, is_number: Array, target: Array, sources: Sequence[Array]
) -> tuple[Array, Array]:
    """Return the source rows that copy a target row, and the target row that each copies.

    Coarse columns match by chance, and far more often when they depend on each other. So matches
    count only if they rest on several fine numbers, or if many more target rows have one than the
    sources' own rows do.
    """
    pool = np.sort(np.concatenate(sources))
    matcher = Matcher(coded, labels, _shared_columns(coded, target, sources), is_number, pool)
    pairs = matcher.pairs(target)
    copied = _is_unlikely(pairs, len(pool))
    if copied.any():
        probes = some(pool, _PROBES)
        twins = matcher.pairs(probes)
        twinned = len(np.unique(twins.asked[_is_unlikely(twins, len(pool))]))
        usual = (twinned + 2 * math.sqrt(twinned) + 1) / (len(probes) + 2)
        matched = len(np.unique(pairs.asked[copied]))
        if bdtrc(matched - 1, len(target), min(usual, 1.0)) > _BY_CHANCE:
            fine = pairs.log_fine_chances < math.log(_BY_CHANCE / len(pool) / len(target))
            copied &= fine & (twinned < len(probes) / 2)
    copies, first = np.unique(pairs.found[copied], return_index=True)
    return copies, pairs.asked[copied][first]


def _is_unlikely(pairs: Pairs, pool_rows: int) -> Array:
    """Return which pairs would have under a 1% chance of a match in a pool of this size."""
    return pairs.log_chances < math.log(0.01 / pool_rows)


def _shared_columns(coded: Array, target: Array, sources: Sequence[Array]) -> Array:
    """Return the columns that no site lacks, or all columns if those are under half.

    A copy may lack the columns that its whole source lacks.
    """
    every = np.arange(coded.shape[1])
    lacking = [empty_columns(coded, some(rows, 64)) for rows in (target, *sources)]
    shared = np.setdiff1d(every, np.concatenate(lacking))
    return shared if 2 * len(shared) >= len(every) else every
