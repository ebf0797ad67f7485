"""How a hazard is spread over the time up to the horizon.

A raw prediction is the log of a subject's cumulative hazard at the horizon, so that
survival(t) = exp(-exp(raw) x baseline.at(t)). Given a baseline, a subject is one row, with an
offset and a label for the `Hazard` loss.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError

FEWEST_BEHIND = 5  # subjects or events, behind each figure that a source keeps
_MOST_STEPS = 50
_EVENTS_A_STEP = 3
_EVENTS_AN_INTERVAL = 5
_FEWEST_INTERVALS = 3
_LEAST_SHARE = 1e-9  # for a subject who was censored at once


@dataclass(frozen=True)
class Baseline:
    """A baseline cumulative hazard on intervals, scaled to be 1 at the horizon."""

    horizon: float
    ends: Array  # of its intervals; a first end of 0 holds the events at time 0
    cumulative: Array  # the share of the hazard that has come by each end; the last is 1
    steps: bool = False  # for coarse times: it comes at the ends, and not evenly between them
    # A source also keeps how long it was followed, and its hazard from the horizon until then.
    followed: float | None = None
    later_ends: tuple[float, ...] = ()
    later_cumulative: tuple[float, ...] = ()  # above 1

    def at(self, times: Array) -> Array:
        """Return the share of the horizon's cumulative hazard that has come by each time."""
        return np.asarray(self.shares_passed(times) @ np.diff(self.cumulative, prepend=0))

    def shares_passed(self, times: Array) -> Array:
        """Return the share of each interval that has passed by each time, (times, intervals)."""
        if self.steps:
            return 1.0 * (times[:, None] >= self.ends)
        widths = np.diff(self.ends, prepend=0)
        widths = np.where(widths > 0, widths, 1)  # time 0 has always passed
        return np.asarray(np.clip((times[:, None] - self.ends) / widths + 1, 0, 1))

    @property
    def at_zero(self) -> float:
        """Return the share of the hazard that comes at time 0."""
        return float(self.cumulative[0]) if self.ends[0] == 0 else 0.0

    def interval_of(self, times: Array) -> Array:
        """Return the position of each time's interval; the last, for later times."""
        return np.minimum(np.searchsorted(self.ends, times), len(self.ends) - 1)

    def carried_on(self, times: Array) -> Array:
        """Return `at`, made smooth, and continued past the last end at the later half's hazard."""
        after_zero = self.ends > 0
        ends = np.hstack([0, self.ends[after_zero], self.later_ends])
        known = np.hstack([self.at_zero, self.cumulative[after_zero], self.later_cumulative])
        rate = (known[-1] - np.interp(ends[-1] / 2, ends, known)) / (ends[-1] / 2)
        return np.asarray(np.interp(times, ends, known) + rate * np.maximum(times - ends[-1], 0))

    def by(self, horizon: float) -> float:
        """Return the cumulative hazard at another horizon, as a multiple of that at this one."""
        times = np.array([horizon])
        return float((self.at(times) if self._has_step_by(horizon) else self.carried_on(times))[0])

    def shaped_like(self, other: "Baseline") -> "Baseline":
        """Return it with the other's shape, and its own share at time 0 if the other has none."""
        cumulative = other.carried_on(self.ends)
        own = 0.0 if other.at_zero else self.at_zero
        return replace(self, cumulative=_with_share_at_zero(cumulative, own))

    def until(self, horizon: float) -> "Baseline":
        """Return it for another horizon, without what a source keeps of later times."""
        if horizon == self.horizon:
            return Baseline(horizon, self.ends, self.cumulative, self.steps)
        ends = np.append(self.ends, self.later_ends)
        steps = self._has_step_by(horizon)
        ends = ends[ends <= horizon] if steps else np.append(ends[ends < horizon], horizon)
        return _even(horizon, ends, steps=steps).shaped_like(self)

    def placed(self, rows: Rows) -> Rows:
        """Return the rows with labels and offsets on this baseline. A later event is survival."""
        events = rows.y["event"] & (rows.y["time"] <= self.horizon)
        interval = self.interval_of(rows.y["time"])
        total = np.where(events, self.cumulative[interval], self.at(rows.y["time"]) + _LEAST_SHARE)
        last = np.diff(self.cumulative, prepend=0)[interval]
        return replace(rows.with_labels(events * last / total), offset=np.log(total))

    def _has_step_by(self, horizon: float) -> bool:
        """Return whether it is a step function with a step by that time, within its horizon."""
        return bool(self.steps and self.ends[self.ends > 0][0] <= horizon <= self.horizon)


def rounded_down(time: float) -> float:
    """Return the time to two figures, so that it is no subject's own."""
    if time <= 0:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(time)) - 1)
    return float(f"{math.floor(time / step + 1e-9) * step:.2g}")


def from_survival(survival: Mapping[Any, Any]) -> tuple[Baseline, float]:
    """Return the baseline of a map from times to survival, and its last log cumulative hazard."""
    figures = pd.DataFrame(survival.items()).apply(pd.to_numeric, errors="coerce").sort_values(0)
    times, chances = figures[~((figures[0] == 0) & (figures[1] == 1))].to_numpy(float).T
    falling = (np.diff(chances, prepend=1) < 0).all() and (chances > 0).all()
    rising = len(times) and times[0] >= 0 and (np.diff(times) > 0).all()
    if not (rising and falling and 0 < times[-1] < np.inf):
        raise InputError(
            "The baseline survival must go from times above 0 to chances between 0 and 1 that fall "
            f"with time, as {{365: 0.9, 1825: 0.7}} does, and is {survival}."
        )
    hazards = -np.log(chances)
    return Baseline(float(times[-1]), times, hazards / hazards[-1]), float(np.log(hazards[-1]))


def survival_rows(baseline: Baseline, raw: float) -> pd.DataFrame:
    """Return the survival at each interval's end, as rows for a table of coefficients."""
    names = pd.Index([f"baseline_survival({end:.12g})" for end in baseline.ends], name="term")
    between = "it holds until the next" if baseline.steps else "its log is linear between times"
    survival = {
        "estimate": np.exp(-np.exp(raw) * baseline.cumulative),
        "rule": [f"not a term of the sum; {between}", *[""] * (len(names) - 1)],
    }
    return pd.DataFrame(survival, index=names)


def even_baseline(
    rows: Rows, horizon: float, like: Baseline | None = None, *, fewest_at_zero: int = 1
) -> Baseline:
    """Return a constant hazard on intervals that suit the rows: those of `like`, if they do.

    Time 0 is an interval of its own if it has so many events, or if it is one in `like`.
    """
    events = (rows.labels > 0) & (rows.y["time"] <= horizon)
    at_zero = events & (rows.y["time"] == 0)
    even = _after_zero(rows, rows.y["time"][events & ~at_zero], horizon, like)
    share = like.at_zero if like else 0.0
    if np.count_nonzero(at_zero) >= fewest_at_zero:
        first = -np.log1p(-rows.weight[at_zero].sum() / (rows.weight.sum() + 0.5))
        lived = rows.weight @ np.minimum(rows.y["time"] / horizon, 1)
        rest = (rows.weight[events & ~at_zero].sum() + 0.5) / (lived + 0.5)
        share = first / (first + rest)
    if not share:
        return even
    cumulative = _with_share_at_zero(np.append(0, even.cumulative), share)
    return replace(even, ends=np.append(0, even.ends), cumulative=cumulative)


def _with_share_at_zero(cumulative: Array, share: float) -> Array:
    """Return the cumulative hazard with that share added at time 0, rescaled to end at 1."""
    raised = cumulative + cumulative[-1] * share / (1 - share)
    return np.asarray(raised / raised[-1])


def _after_zero(rows: Rows, times: Array, horizon: float, like: Baseline | None) -> Baseline:
    """Return a constant hazard, given the `times` of events from after 0 to the horizon."""
    values = np.unique(times)
    if like and like.steps and np.isin(values, like.ends).all():
        return _even(horizon, like.ends[like.ends > 0], steps=True)
    if 0 < len(values) <= min(_MOST_STEPS, len(times) / _EVENTS_A_STEP):
        every = np.unique(rows.y["time"][(rows.y["time"] > 0) & (rows.y["time"] <= horizon)])
        return _even(horizon, every if len(every) <= 2 * len(values) else values, steps=True)
    count = int(np.clip(len(times) // _EVENTS_AN_INTERVAL, _FEWEST_INTERVALS, tuning.INTERVALS))
    if like and not like.steps and len(like.ends) >= count:
        return _even(horizon, like.ends[like.ends > 0])
    # At equal steps of half the events and half plain time, rounded so as to be no subject's own.
    grid = np.union1d(values, [0, horizon])
    reached = np.searchsorted(np.sort(times), grid, "right") / max(len(times), 1) + grid / horizon
    ends = np.interp(np.arange(1, count) / count * reached[-1], reached, grid)
    ends = np.array([float(f"{end:.2g}") for end in ends])
    return _even(horizon, np.union1d(ends[(ends > 0) & (ends < 0.99 * horizon)], [horizon]))


def _even(horizon: float, ends: Array, *, steps: bool = False) -> Baseline:
    """Return a constant hazard on those intervals."""
    return Baseline(horizon, ends, ends / ends[-1], steps)
