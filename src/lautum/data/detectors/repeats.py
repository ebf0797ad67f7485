"""Rows of one domain that repeat each other, as one patient's visits do."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components

from lautum.data.detectors.sampling import quantiles, some
from lautum.support.arrays import Array

_REPEATED_SHARE = 0.1  # fewer repeats than this hardly move an estimate
_LEAP = 8.0
_LARGEST_GROUP = 10


def repeated_rows(coded: Array) -> Array | None:
    """Return, for each row, the position of the first row with the same features.

    It is None unless many rows repeat, and more than chance explains.
    """
    seen: dict[int, int] = {}
    first = np.array([seen.setdefault(hash(row.tobytes()), i) for i, row in enumerate(coded)])
    if len(coded) - len(seen) < max(2, _REPEATED_SHARE * len(coded)):
        return None
    # How often two distinct rows agree in each column says how often two would agree in all.
    ordered = np.sort(np.nan_to_num(coded[some(np.unique(first), 256)], nan=np.inf), axis=0)
    rank = np.arange(len(ordered))[:, None]
    starts = np.vstack([np.ones_like(ordered[:1], dtype=bool), ordered[1:] != ordered[:-1]])
    agreeing = (rank - np.maximum.accumulate(rank * starts, axis=0)).sum(axis=0)
    chance = np.exp(np.log((agreeing + 1) / (math.comb(len(ordered), 2) + 1)).sum())
    expected = chance * math.comb(len(coded), 2)
    return first if expected < 0.01 * (len(coded) - len(seen)) else None


def near_repeats(coded: Array, is_number: Array) -> Array | None:
    """Return the first row of each row's cluster, if most rows lie in tight clusters.

    A cluster's rows are many times closer to each other than to the next nearest row.
    """
    values = coded[:, some(np.flatnonzero(is_number), 100)]
    low, middle, high = quantiles(values[some(np.arange(len(values)), 256)], 0.1, 0.5, 0.9)
    varied = (low < middle) & (middle < high)
    if len(coded) < 15 or np.count_nonzero(varied) < 3:
        return None
    scaled = np.nan_to_num((values - middle)[:, varied] / (high - low)[varied]).clip(-10, 10)
    count = min(_LARGEST_GROUP, len(coded) // 5) + 1  # the nearest is the row itself
    from sklearn.neighbors import NearestNeighbors  # slow to import, and only a fit needs it

    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(scaled)
    distances, _ = search.kneighbors(some(scaled, 64))
    leaps = distances[:, 2:] > _LEAP * distances[:, 1:-1]
    # Exact repeats are common in coarse data, and are judged against chance by `repeated_rows`.
    if ((distances[:, 1] > 1e-6) & leaps.any(axis=1)).mean() < 0.6:
        return None
    radius = np.sqrt(np.median(distances[:, 1:-1][leaps]) * np.median(distances[:, 2:][leaps]))
    _, cluster = connected_components(search.radius_neighbors_graph(radius=radius), directed=False)
    return np.asarray(np.unique(cluster, return_index=True)[1][cluster])
