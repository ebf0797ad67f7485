"""How a hazard is spread over the time up to the horizon.

A raw prediction is the log of a subject's cumulative hazard at the horizon, so that
survival(t) = exp(-exp(raw) x baseline.at(t)). Given a baseline, a subject is one row, with an
offset and a label for the `Hazard` loss. After a late entry, only the hazard from then on counts.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from lautum import tuning
from lautum.outcomes.spells import entries
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError

FEWEST_BEHIND = 5  # subjects or events, behind each figure that a source keeps
_MOST_STEPS = 50
_EVENTS_A_STEP = 3
_EVENTS_AN_INTERVAL = 5
_FEWEST_INTERVALS = 3
_LEAST_SHARE = 1e-9  # for a subject who was censored at once
_EXACT = 0.002  # as a label, it makes the `Hazard` loss that of an event at an exact time
_LATE_START = 0.1  # of the horizon: up to there, the hazard is carried back to time 0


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
    start: float = 0.0  # of the first interval: nobody had entered before, so there is no hazard
    # Each competing cause's own, on the same intervals, by the cause's name.
    causes: "dict[str, Baseline]" = field(default_factory=dict)

    @property
    def shares(self) -> Array:
        """Return each interval's share of the hazard."""
        return np.diff(self.cumulative, prepend=0)

    def at(self, times: Array) -> Array:
        """Return the share of the horizon's cumulative hazard that has come by each time."""
        return np.asarray(self.shares_passed(times) @ self.shares)

    def shares_passed(self, times: Array) -> Array:
        """Return the share of each interval that has passed by each time, (times, intervals)."""
        if self.steps:
            return 1.0 * (times[:, None] >= self.ends)
        widths = np.diff(self.ends, prepend=self.start)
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
        ends = np.hstack([self.start, self.ends[after_zero], self.later_ends])
        known = np.hstack([self.at_zero, self.cumulative[after_zero], self.later_cumulative])
        half = (ends[-1] - self.start) / 2
        rate = (known[-1] - np.interp(ends[-1] - half, ends, known)) / half
        return np.asarray(np.interp(times, ends, known) + rate * np.maximum(times - ends[-1], 0))

    def by(self, horizon: float) -> float:
        """Return the cumulative hazard at another horizon, as a multiple of that at this one."""
        times = np.array([horizon])
        return float((self.at(times) if self._has_step_by(horizon) else self.carried_on(times))[0])

    def shaped_like(self, other: "Baseline") -> "Baseline":
        """Return it with the other's shape, and its own share at time 0 if the other has none."""
        earlier = np.clip(self.ends, self.start, max(other.start, self.start)) - self.start
        first_rate = other.cumulative[0] / (other.ends[0] - other.start or 1)
        cumulative = other.carried_on(self.ends) + first_rate * earlier
        own = 0.0 if other.at_zero else self.at_zero
        return replace(self, cumulative=_with_share_at_zero(cumulative, own))

    def until(self, horizon: float) -> "Baseline":
        """Return it for another horizon, without what a source keeps of later times."""
        if horizon == self.horizon:
            causes = {name: one.until(horizon) for name, one in self.causes.items()}
            return replace(self, followed=None, later_ends=(), later_cumulative=(), causes=causes)
        ends = np.append(self.ends, self.later_ends)
        steps = self._has_step_by(horizon)
        ends = ends[ends <= horizon] if steps else np.append(ends[ends < horizon], horizon)
        shaped = _even(horizon, ends, self.start, steps=steps).shaped_like(self)
        causes = {name: shaped.shaped_like(one) for name, one in self.causes.items()}
        return replace(shaped, causes=causes)

    def lived(self, rows: Rows) -> tuple[Array, Array]:
        """Return the share of each interval that a row was at risk, and its `Hazard` label there.

        Both are (rows, intervals). An event is known to its interval, and a competing one comes
        half way through. After a late entry the time is exact, since a spell may be much shorter.
        """
        times = rows.y["time"]
        entered = entries(rows)
        last = self.interval_of(times)[:, None] == np.arange(len(self.ends))
        last &= (times <= self.horizon)[:, None]
        events = last & rows.y["event"][:, None]
        exact = ((entered > 0) & (not self.steps))[:, None]
        lived = np.where(events & ~exact, 1.0, self.shares_passed(times))
        if (competing := rows.y.columns.get("competing")) is not None:
            lived[last & competing[:, None] & ~exact] = 0.5
        if entered.any():
            lived = np.maximum(lived - (entered > 0)[:, None] * self.shares_passed(entered), 0)
            lived[events] = np.maximum(lived[events], _LEAST_SHARE)
        return lived, events * np.where(exact, _EXACT, 1.0)

    def placed(self, rows: Rows) -> Rows:
        """Return the rows with labels and offsets on this baseline. A later event is survival."""
        lived, events = self.lived(rows)
        last = (lived * events) @ self.shares
        total = np.where(last > 0, 0, _LEAST_SHARE) + lived @ self.shares
        return replace(rows.with_labels(np.minimum(last / total, 1)), offset=np.log(total))

    def _has_step_by(self, horizon: float) -> bool:
        """Return whether it is a step function with a step by that time, within its horizon."""
        return bool(self.steps and self.ends[self.ends > 0][0] <= horizon <= self.horizon)


def rounded_down(time: float) -> float:
    """Return the time to two figures, so that it is no subject's own."""
    if time <= 0:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(time)) - 1)
    return float(f"{math.floor(time / step + 1e-9) * step:.2g}")


def first_followed(rows: Rows, horizon: float) -> float:
    """Return a round time just before the first entry, or 0 unless that is late."""
    first = float(entries(rows).min(initial=horizon))
    if not _LATE_START * horizon < first < horizon:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(horizon - first)) - 1)
    return float(f"{math.floor(first / step) * step:.12g}")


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
    start = min(first_followed(rows, horizon), like.start if like else horizon)
    if like and like.steps and np.isin(values, like.ends).all():
        return _even(horizon, like.ends[like.ends > 0], start, steps=True)
    if 0 < len(values) <= min(_MOST_STEPS, len(times) / _EVENTS_A_STEP):
        every = np.unique(rows.y["time"][(rows.y["time"] > 0) & (rows.y["time"] <= horizon)])
        ends = every if len(every) <= 2 * len(values) else values
        return _even(horizon, ends, start, steps=True)
    count = int(np.clip(len(times) // _EVENTS_AN_INTERVAL, _FEWEST_INTERVALS, tuning.INTERVALS))
    if like and not like.steps and len(like.ends) >= count:
        return _even(horizon, like.ends[like.ends > 0], start)
    # At equal steps of half the events and half plain time, rounded so as to be no subject's own.
    span = horizon - start
    grid = np.union1d(values - start, [0, span])
    reached = np.searchsorted(np.sort(times - start), grid, "right") / max(len(times), 1)
    reached = reached + grid / span
    ends = np.interp(np.arange(1, count) / count * reached[-1], reached, grid)
    ends = np.array([float(f"{end:.2g}") for end in ends])
    inner = start + ends[(ends > 0) & (ends < 0.99 * span)]
    return _even(horizon, np.union1d(inner, [horizon]), start)


def _even(horizon: float, ends: Array, start: float, *, steps: bool = False) -> Baseline:
    """Return a constant hazard on those intervals."""
    return Baseline(horizon, ends, (ends - start) / (ends[-1] - start), steps, start=start)
