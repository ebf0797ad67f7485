"""Signs that follow-up does not start at time 0: an entry time, or one subject's episodes."""

import numpy as np

from lautum.support.arrays import Array

_PERIODS = 4
_FEWEST_ENDED = 3  # subjects of several rows, with the event in the last
_CHAINED = 0.9  # the share of starts that are another row's stop


def later_than_time(values: Array, times: Array) -> tuple[int, float]:
    """Return how many values exceed their row's time, and how many would if paired at random.

    An entry time never exceeds it, though many would at random. If none would at random either,
    nobody entered after another left, so there is no bias. A negative value gives (0, 0).
    """
    known = ~np.isnan(values + times)
    values = values[known]
    times = times[known]
    if not len(values) or values.min() < 0:
        return 0, 0.0
    by_chance = np.searchsorted(np.sort(times), values).sum() / len(times)
    return int(np.count_nonzero(values > times)), float(by_chance)


def starts_at_stops(values: Array, stops: Array, times: Array) -> bool:
    """Return whether rows start at 0 or at one of the `stops`, as a subject's episodes do."""
    later = values > 0
    if not (later.any() and (values == 0).any()) or (values == times).mean() > 1 - _CHAINED:
        return False
    starts, counts = np.unique_counts(values[later])
    stops = np.sort(stops)
    stopping = np.searchsorted(stops, starts, "right") - np.searchsorted(stops, starts)
    return bool(np.minimum(counts, stopping).sum() >= _CHAINED * later.sum())


def events_missing_before_last(subjects: Array, times: Array, events: Array) -> float:
    """Return the expected number of events in rows before a subject's last, or 0 if any has one.

    Start-stop episodes have no events there, whereas recurrent events and a family's members do. It
    is also 0 if too few subjects with several rows end in an event.
    """
    order = np.lexsort((times, subjects))
    earlier = order[:-1][np.diff(subjects[order]) == 0]
    later = order[1:][np.diff(subjects[order]) == 0]
    apart = times[earlier] < times[later]
    earlier = earlier[apart]
    if events[earlier].any() or np.count_nonzero(events[later[apart]]) < _FEWEST_ENDED:
        return 0.0
    # By period, since censoring may well come early and the events late.
    cuts = np.quantile(times[earlier], np.arange(1, _PERIODS + 1) / _PERIODS)
    period = np.searchsorted(cuts, times)
    shares = np.bincount(period, events) / np.maximum(np.bincount(period), 1)
    return float(shares[period[earlier]].sum())
