"""Rows of one domain that repeat each other, as one patient's visits do."""

import math

import numpy as np

from lautum.data.detectors.sampling import quantiles, some
from lautum.support.arrays import Array

_REPEATED_SHARE = 0.1  # fewer repeats than this hardly move an estimate
_LEAP = 8.0
_LARGEST_GROUP = 10


def repeated_rows(coded: Array) -> Array | None:
    """For each row, the first with the same features; None unless many repeat beyond chance."""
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


def near_repeat(coded: Array, is_number: Array) -> tuple[int, int] | None:
    """A row and an earlier one that it nearly repeats, if most rows lie in such tight clumps.

    A clump's rows are many times closer to each other than to the next nearest row.
    """
    values = coded[:, some(np.flatnonzero(is_number), 100)]
    low, middle, high = quantiles(values[some(np.arange(len(values)), 256)], 0.1, 0.5, 0.9)
    varied = (low < middle) & (middle < high)
    if len(coded) < 15 or np.count_nonzero(varied) < 3:
        return None
    scaled = np.nan_to_num((values - middle)[:, varied] / (high - low)[varied]).clip(-10, 10)
    asked, squares = some(np.arange(len(coded)), 64), (scaled**2).sum(axis=1)
    apart = squares[asked, None] + squares - 2 * scaled[asked] @ scaled.T
    apart[np.arange(len(asked)), asked] = np.inf
    nearest = np.sort(apart, axis=1)[:, : min(_LARGEST_GROUP, len(coded) // 5)]
    # Exact repeats are common in coarse data, and are judged against chance by `repeated_rows`.
    clumped = (nearest[:, 0] > 1e-12) & (nearest[:, 1:] > _LEAP**2 * nearest[:, :-1]).any(axis=1)
    if clumped.mean() < 0.6:
        return None
    first = int(np.argmax(clumped))
    pair = int(asked[first]), int(np.argmin(apart[first]))
    return max(pair), min(pair)
