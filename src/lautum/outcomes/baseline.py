"""How a hazard is spread over the time up to the horizon.

A raw prediction is the log of a subject's cumulative hazard at the horizon, so that
survival(t) = exp(-exp(raw) x baseline.at(t)). Given a baseline, a subject is one row, with an
offset and a label for the `Hazard` loss.
"""

from dataclasses import dataclass, replace

import numpy as np

from lautum import tuning
from lautum.rows import Rows
from lautum.support.arrays import Array

_MOST_STEPS, _EVENTS_A_STEP = 50, 3
_EVENTS_AN_INTERVAL, _FEWEST_INTERVALS = 5, 3
_LEAST_SHARE = 1e-9  # for a subject who was censored at once


@dataclass(frozen=True)
class Baseline:
    horizon: float
    ends: Array  # of its intervals
    cumulative: Array  # the share of the hazard that has come by each end; the last is 1
    steps: bool = False  # for coarse times: it comes at the ends, and not evenly between them

    def at(self, times: Array) -> Array:
        return np.asarray(self.shares_passed(times) @ np.diff(self.cumulative, prepend=0))

    def shares_passed(self, times: Array) -> Array:
        """(times, intervals)."""
        if self.steps:
            return 1.0 * (times[:, None] >= self.ends)
        widths = np.diff(self.ends, prepend=0)
        return np.asarray(np.clip((times[:, None] - self.ends) / widths + 1, 0, 1))

    def interval_of(self, times: Array) -> Array:
        return np.minimum(np.searchsorted(self.ends, times), len(self.ends) - 1)

    def carried_on(self, times: Array) -> Array:
        """Smoothly, and past the last end at the hazard of the later half."""
        known, last = (np.append(0, self.ends), np.append(0, self.cumulative)), self.ends[-1]
        rate = (1 - np.interp(last / 2, *known)) / (last / 2)
        return np.asarray(np.interp(times, *known) + rate * np.maximum(times - last, 0))

    def shaped_like(self, other: "Baseline") -> "Baseline":
        cumulative = other.carried_on(self.ends)
        return replace(self, cumulative=cumulative / cumulative[-1])

    def until(self, horizon: float) -> "Baseline":
        if horizon == self.horizon:
            return self
        if self.steps and self.ends[0] <= horizon < self.horizon:
            return _even(horizon, self.ends[self.ends <= horizon], steps=True).shaped_like(self)
        return _even(horizon, np.append(self.ends[self.ends < horizon], horizon)).shaped_like(self)

    def placed(self, rows: Rows) -> Rows:
        """With their labels and offsets on this baseline. A later event counts as survival."""
        events = (rows.labels > 0) & (rows.time <= self.horizon)
        interval = self.interval_of(rows.time)
        total = np.where(events, self.cumulative[interval], self.at(rows.time) + _LEAST_SHARE)
        last = np.diff(self.cumulative, prepend=0)[interval]
        return replace(rows, labels=events * last / total, offset=np.log(total))


def even_baseline(rows: Rows, horizon: float, like: Baseline | None = None) -> Baseline:
    """A constant hazard, on intervals that suit the rows: those of `like`, if they do."""
    times = rows.time[(rows.labels > 0) & (rows.time <= horizon)]
    values = np.unique(times[times > 0])
    if like and like.steps and np.isin(values, like.ends).all():
        return _even(horizon, like.ends, steps=True)
    if 0 < len(values) <= min(_MOST_STEPS, len(times) / _EVENTS_A_STEP):
        every = np.unique(rows.time[(rows.time > 0) & (rows.time <= horizon)])
        return _even(horizon, every if len(every) <= 2 * len(values) else values, steps=True)
    count = int(np.clip(len(times) // _EVENTS_AN_INTERVAL, _FEWEST_INTERVALS, tuning.INTERVALS))
    if like and not like.steps and len(like.ends) >= count:
        return _even(horizon, like.ends)
    # At equal steps of half the events and half plain time, rounded so as to be no subject's own.
    grid = np.union1d(values, [0, horizon])
    reached = np.searchsorted(np.sort(times), grid, "right") / max(len(times), 1) + grid / horizon
    ends = np.interp(np.arange(1, count) / count * reached[-1], reached, grid)
    ends = np.array([float(f"{end:.2g}") for end in ends])
    return _even(horizon, np.union1d(ends[(ends > 0) & (ends < 0.99 * horizon)], [horizon]))


def _even(horizon: float, ends: Array, *, steps: bool = False) -> Baseline:
    return Baseline(horizon, ends, ends / ends[-1], steps)
