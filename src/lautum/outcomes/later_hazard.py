"""A source's baseline hazard after its horizon, for a fit that has a later one."""

from dataclasses import replace

import numpy as np

from lautum.outcomes.baseline import FEWEST_BEHIND, Baseline, rounded_down
from lautum.outcomes.spells import at_risk, entries
from lautum.rows import Rows
from lautum.support.arrays import Array

_CUTS = 12  # by events, and as many by time
_FEW_EVENTS = 2.0  # stands for any count under five


def with_later_hazard(baseline: Baseline, rows: Rows, scores: Array) -> Baseline:
    """Return the baseline, continued for as long as five subjects are followed.

    `scores` are the logs of the subjects' cumulative hazards at the horizon.
    """
    last = np.sort(rows.y["time"])[-min(FEWEST_BEHIND, len(rows))]
    shared = np.count_nonzero(rows.y["time"] == last) >= FEWEST_BEHIND
    followed = float(last) if shared else rounded_down(last)
    baseline = replace(baseline, followed=followed)
    if followed <= baseline.horizon:
        return baseline
    risks = rows.weight * np.exp(scores)
    later = rows.y["event"] & (rows.y["time"] > baseline.horizon) & (rows.y["time"] <= followed)
    if np.count_nonzero(later) < FEWEST_BEHIND:
        ends = np.array([followed])
        spans = np.clip([entries(rows), rows.y["time"]], baseline.horizon, followed)
        lived = risks @ (spans[1] - spans[0]) / (followed - baseline.horizon) + 1e-300
        cumulative = np.minimum(1 + _FEW_EVENTS / lived, baseline.carried_on(ends))
    else:
        ends = _ends(np.sort(rows.y["time"][later]), baseline, followed)
        times, hazards = _hazards(rows, risks, later)
        cumulative = 1 + np.cumsum(hazards)[np.searchsorted(times, ends, "right") - 1]
    return replace(
        baseline, later_ends=tuple(ends.tolist()), later_cumulative=tuple(cumulative.tolist())
    )


def _ends(events: Array, baseline: Baseline, followed: float) -> Array:
    """Return times that are round or shared, with at least five of the events before each."""
    times, counts = np.unique_counts(events)
    cuts = times[counts >= FEWEST_BEHIND]
    if not baseline.steps:
        by_events = np.quantile(events, np.arange(1, _CUTS) / _CUTS)
        by_time = np.linspace(baseline.horizon, followed, _CUTS + 1)
        cuts = np.unique([rounded_down(time) for time in (*by_events, *by_time)])
    ends = []
    used = 0
    for cut, before in zip(cuts, np.searchsorted(events, cuts, "right"), strict=True):
        if used + FEWEST_BEHIND <= before <= len(events) - FEWEST_BEHIND:
            ends.append(cut)
            used = before
    return np.array([*ends, followed])


def _hazards(rows: Rows, risks: Array, events: Array) -> tuple[Array, Array]:
    """Return the events' times, and the baseline hazard at each: Breslow's, with Efron's ties."""
    times, place = np.unique_inverse(rows.y["time"])
    count = np.bincount(place, events)
    some = count > 0
    weight = np.bincount(place, rows.weight * events)[some]
    leaving = np.bincount(place, risks * events)[some]
    # The sum over the tied events, as an integral.
    share = leaving / (at_risk(rows, risks, times[some]) + leaving / (2 * count[some]))
    return times[some], -np.log1p(-share) * weight / leaving
