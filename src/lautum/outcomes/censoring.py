"""What can be counted from follow-up that is cut short.

An event comes before a censoring at the same time, so a subject censored at t survived t. With
late entry, a row's weight at a time is the inverse of the chance to be observed then, which is the
number at risk over the number that the left-truncated Kaplan-Meier curve leaves alive.
"""

from collections.abc import Iterator

import numpy as np

from lautum.outcomes.spells import at_risk, entries
from lautum.rows import Rows
from lautum.support.arrays import Array

_LEAST_FOLLOWED = 0.02  # the chance of being uncensored, below which a time cannot be assessed
_FEWEST_AT_RISK = 5  # while more are to enter, or one early event could end the curve
_CHUNK_PAIRS = 2_000_000


def uncensored(rows: Rows, times: Array) -> Array:
    """Return Kaplan and Meier's chance of not having been censored before each time."""
    steps, place = np.unique_inverse(rows.y["time"])
    lost = np.bincount(place, rows.weight * (rows.labels == 0))
    later = np.append(np.cumsum(np.bincount(place, rows.weight)[::-1])[::-1][1:], 0)
    stays = np.divide(later, later + lost, out=np.ones(len(steps)), where=lost > 0)
    return np.asarray(np.append(1, np.cumprod(stays))[np.searchsorted(steps, times)])


def _truncated(rows: Rows, times: Array) -> tuple[Array, Array]:
    """Return the share that is alive just before each time, and the weight of the rows at risk."""

    def enough(times: Array) -> Array:
        now = at_risk(rows, rows.weight, times)
        to_come = at_risk(rows, rows.weight, times, entered=False)
        return np.asarray(
            np.maximum(now, np.minimum(to_come, _FEWEST_AT_RISK * rows.weight.mean()))
        )

    events = rows.labels > 0
    steps, place = np.unique_inverse(rows.y["time"][events])
    stays = 1 - np.bincount(place, rows.weight[events], len(steps)) / enough(steps)
    alive = np.append(1, np.cumprod(stays.clip(0)))[np.searchsorted(steps, times)]
    return alive, enough(times)


def _weights(rows: Rows, times: Array) -> Array:
    """Return the weight of a row that is observed at each time."""
    if not entries(rows).any():
        return np.asarray(1 / np.maximum(uncensored(rows, times), _LEAST_FOLLOWED))
    alive, observed = _truncated(rows, times)
    return np.asarray(rows.weight.sum() * alive / np.where(observed > 0, observed, np.inf))


def followed_until(rows: Rows, horizon: float) -> float:
    """Return the horizon, or the last time before it to which enough subjects were followed."""
    times = np.union1d(rows.y["time"][rows.y["time"] < horizon], [horizon])
    if not entries(rows).any():
        return float(times[uncensored(rows, times) >= _LEAST_FOLLOWED][-1])
    alive, _ = _truncated(rows, times)
    observed = at_risk(rows, rows.weight, times)
    followed = observed >= _LEAST_FOLLOWED * observed.max() * np.where(alive > 1e-9, alive, 0)
    return float(times[followed][-1])


def status_at(rows: Rows, times: Array) -> tuple[Array, Array]:
    """Return whether an event had come, and the row's weight, (rows, times) each."""
    exits = rows.y["time"]
    events = (rows.labels > 0)[:, None] & (exits[:, None] <= times)
    followed = (exits[:, None] >= times) & (entries(rows)[:, None] < times)
    return events, np.where(
        events, _weights(rows, exits)[:, None], followed * _weights(rows, times)
    )


def comparable(rows: Rows) -> Iterator[tuple[Array, Array]]:
    """Yield some subjects with an event, and for each, who is known to have outlived it."""
    events = np.flatnonzero(rows.labels > 0)
    entered = entries(rows)
    for some in np.array_split(events, max(len(events) * len(rows) // _CHUNK_PAIRS, 1)):
        first = rows.y["time"][some, None]
        later = (first < rows.y["time"]) | ((first == rows.y["time"]) & (rows.labels == 0))
        yield some, later & ((entered < first) | (entered == 0))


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
