"""What can be counted from follow-up that is cut short.

An event comes before a censoring at the same time, so a subject censored at t survived t.
"""

from collections.abc import Iterator

import numpy as np

from lautum.rows import Rows
from lautum.support.arrays import Array

_LEAST_FOLLOWED = 0.02  # the chance of being uncensored, below which a time cannot be assessed
_CHUNK_PAIRS = 2_000_000


def uncensored(rows: Rows, times: Array) -> Array:
    """Return Kaplan and Meier's chance of not having been censored before each time."""
    steps, place = np.unique_inverse(rows.y["time"])
    lost = np.bincount(place, rows.weight * (rows.labels == 0))
    later = np.append(np.cumsum(np.bincount(place, rows.weight)[::-1])[::-1][1:], 0)
    stays = np.divide(later, later + lost, out=np.ones(len(steps)), where=lost > 0)
    return np.asarray(np.append(1, np.cumprod(stays))[np.searchsorted(steps, times)])


def followed_until(rows: Rows, horizon: float) -> float:
    """Return the horizon, or the last time before it to which enough subjects were followed."""
    times = np.union1d(rows.y["time"][rows.y["time"] < horizon], [horizon])
    return float(times[uncensored(rows, times) >= _LEAST_FOLLOWED][-1])


def status_at(rows: Rows, times: Array) -> tuple[Array, Array]:
    """Return whether the event had come, and the censoring weight, (rows, times) each."""
    events = (rows.labels > 0)[:, None] & (rows.y["time"][:, None] <= times)
    followed = (rows.y["time"][:, None] >= times) / np.maximum(
        uncensored(rows, times), _LEAST_FOLLOWED
    )
    own = 1 / np.maximum(uncensored(rows, rows.y["time"]), _LEAST_FOLLOWED)
    return events, np.where(events, own[:, None], followed)


def observed_risk(rows: Rows, times: Array) -> Array:
    """Return figures, (rows, times), whose mean is one less the Kaplan-Meier survival."""
    return np.asarray(np.multiply(*status_at(rows, times)))


def comparable(rows: Rows) -> Iterator[tuple[Array, Array]]:
    """Yield some subjects with an event, and for each, who is known to have outlived it."""
    events = np.flatnonzero(rows.labels > 0)
    for some in np.array_split(events, max(len(events) * len(rows) // _CHUNK_PAIRS, 1)):
        first = rows.y["time"][some, None]
        yield some, (first < rows.y["time"]) | ((first == rows.y["time"]) & (rows.labels == 0))


def concordance(rows: Rows, scores: Array) -> tuple[float, Array]:
    """Return Harrell's concordance, or NaN with no pair; and each row's part in its error."""
    right, pairs = np.zeros((2, len(rows)))
    for some, later in comparable(rows):
        weights = later * np.outer(rows.weight[some], rows.weight)
        ordered = weights * (1 + np.sign(scores[some, None] - scores)) / 2
        for total, each in ((right, ordered), (pairs, weights)):
            total += each.sum(axis=0)
            total[some] += each.sum(axis=1)
    if not pairs.any():
        return np.nan, pairs
    share = float(right.sum() / pairs.sum())
    return share, 2 * (right - share * pairs) / pairs.sum()
