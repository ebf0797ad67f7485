"""Choosing a horizon, and checking that the follow-up reaches it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.outcomes.baseline import (
    FEWEST_BEHIND,
    Baseline,
    even_baseline,
    first_followed,
    rounded_down,
)
from lautum.outcomes.censoring import followed_until
from lautum.outcomes.spells import entries, exits
from lautum.rows import TARGET, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, checked_horizon, listed
from lautum.support.findings import Finding
from lautum.support.names import counted, roughly

_OTHER_UNITS = 6.0  # under the seven days of a week
_OTHER_RATE = 3.0
_REMAINING = 0.1  # of the subjects, at a horizon that is chosen for the user
_NEAR = 1.1  # a hazard is safely carried this far, which also covers a time rounded down
_FAR = 2.0
_LATER = "Give a later horizon (--horizon): it counts from the same origin as the entry."


class SourceBaseline(NamedTuple):
    """The baseline of a source that came without its rows."""

    name: str
    baseline: Baseline
    hazard: float | None  # a typical subject's, by its horizon; None for a published model
    event: str | None  # the value that marked its event, if its owner named one

    @property
    def until(self) -> float:
        """Return the last time at which its hazard is known."""
        return self.baseline.followed or self.baseline.horizon


def supported_horizon(times: Array) -> tuple[float, Finding]:
    """Return a round time at which a tenth of the subjects remain, and a warning that says so."""
    remaining = min(max(_REMAINING * len(times), 5), len(times) / 2)
    last = float(np.sort(times)[-math.ceil(remaining)]) or float(times.max())
    if not last:
        raise InputError("Every time is 0. Give how long each subject was followed.")
    horizon = rounded_down(last)
    return horizon, _chosen(horizon, "when a tenth of the subjects are still followed")


def with_follow_up(data: Dataset, horizon: Any, baselines: Sequence[SourceBaseline]) -> Dataset:
    """Return the data on a first baseline, with any warnings."""
    target = data.rows.take(data.is_target)
    sources = data.rows.take(~data.is_target)
    if (horizon := checked_horizon(horizon)) is None:
        horizon, said = _default(
            target if len(target) >= FEWEST_FOR_VERDICT else data.rows, baselines
        )
        data = data.with_warnings([said])
    for rows in (target, sources):
        refuse_late_start(rows, horizon)
    for one in (one for one in baselines if one.baseline.start >= horizon):
        raise InputError(f"Source {one.name!r} starts after the horizon, {horizon:g}. {_LATER}")
    if len(sources):
        data = data.on(even_baseline(sources, horizon, fewest_at_zero=FEWEST_BEHIND))
    else:
        data = data.on(even_baseline(target, horizon))
    found = [*_past_the_sources(data, horizon, baselines), *_short_target(data, horizon)]
    found += _late_start(data, horizon, baselines)
    return data.with_warnings([*found, *_other_units(data, baselines)])


def refuse_late_start(rows: Rows, horizon: float) -> None:
    """Raise if there are rows, and none of them entered before the horizon."""
    if len(rows) and entries(rows).min() >= horizon:
        whose = "target" if rows.domain[0] == TARGET else "source"
        raise InputError(f"No {whose} row entered before the horizon, {horizon:g}. {_LATER}")


def _late_start(
    data: Dataset, horizon: float, baselines: Sequence[SourceBaseline]
) -> Iterator[Finding]:
    starts = [one.baseline.start for one in baselines]
    starts += [first_followed(data.rows, horizon)] if len(data.rows) else []
    if start := min(starts, default=0):
        said = f"Nobody entered before the time {start:g}, so risks are of those who reach it."
        yield Finding("late start", said)


def _default(judged: Rows, baselines: Sequence[SourceBaseline]) -> tuple[float, Finding]:
    if not (baselines or len(judged)):
        raise InputError("No row has a time to choose a horizon by. Give horizon (--horizon).")
    if not baselines:
        return supported_horizon(exits(judged))
    cut = [one.until for one in baselines if one.baseline.followed is None]
    theirs = min([max(one.baseline.horizon for one in baselines), *cut])
    if len(judged) >= FEWEST_FOR_VERDICT:
        own, said = supported_horizon(exits(judged))
        if own < theirs or (own >= _OTHER_UNITS * theirs and not cut):
            return own, said
    return theirs, _chosen(theirs, "as in the source")


def _chosen(horizon: float, why: str) -> Finding:
    said = f"No horizon was given, so risks are by the time {horizon:g}, {why}."
    return Finding("horizon", f"{said} Choose your own with horizon (--horizon).")


def _past_the_sources(
    data: Dataset, horizon: float, baselines: Sequence[SourceBaseline]
) -> Iterator[Finding]:
    """Yield warnings where the hazard at the horizon is nearly a guess; raise where it is one."""
    of_rows = float(data.rows.y["time"].max(initial=0))
    short = [one for one in baselines if _NEAR * one.until < horizon]
    for one in short:
        ends = (
            f"Source {one.name!r} ends at the time {one.until:g}, before the horizon, {horizon:g}"
        )
        if one.baseline.followed is None and one.hazard is not None:
            raise InputError(
                f"{ends}, and its file holds nothing of the later hazard. Make it again from its "
                f"rows, or give a horizon (--horizon) of at most {one.until:g}."
            )
        if one.hazard is None and _NEAR * of_rows < horizon:
            raise InputError(
                f"{ends}, and no labelled row is followed that long. Give its baseline survival "
                f"at a later time, or a horizon (--horizon) of at most {one.until:g}."
            )
        yield Finding("short source", f"{ends}, so its hazard was carried on.")
    longest = max([of_rows, *(one.until for one in baselines)])
    if not 0 < _NEAR * longest < horizon:
        return
    said = (
        f"The horizon is {horizon:g}, and all follow-up ends by about {roughly(longest)}, so the "
        "later risks would be a guess. Give an earlier horizon (--horizon), in the times' units."
    )
    if _FAR * longest < horizon:
        raise InputError(said)
    yield Finding("doubt", said)


def _short_target(data: Dataset, horizon: float) -> Iterator[Finding]:
    target = data.rows.take(data.is_target)
    if len(target) and (until := followed_until(target, horizon)) < horizon:
        yield Finding(
            "short follow-up",
            f"The target's follow-up ends at about {roughly(until)}, before the horizon, "
            f"{horizon:g}. So every figure here is only up to that time, and nothing checks the "
            "later risks. Choose an earlier horizon (--horizon).",
        )
    if 0 < (events := int(np.count_nonzero(target.labels))) < FEWEST_FOR_VERDICT:
        said = f"The target has only {counted(events, 'event')} by the horizon"
        yield Finding("few events", f"{said}, so the estimate is rough.")


def _other_units(data: Dataset, baselines: Sequence[SourceBaseline]) -> Iterator[Finding]:
    target, *sources = (data.rows.take(rows) for rows in data.domain_rows)
    each = zip(data.source_names, sources, strict=True)
    sites = {name: rows for name, rows in each if len(rows) >= FEWEST_FOR_VERDICT}
    known = len(target) >= FEWEST_FOR_VERDICT
    if not (known or sites):
        return
    by_length = sorted(sites.values(), key=lambda rows: rows.y["time"].max())
    usual = target if known else by_length[len(sites) // 2]
    ours = usual.y["time"].max()
    odd = {name: rows.y["time"].max() for name, rows in sites.items() if _rescaled(rows, usual)}
    odd |= {one.name: one.until for one in baselines if _rescaled_summary(one, usual)}
    if odd:
        first, *others = odd
        yield Finding(
            "doubt",
            f"The times of {first!r} run to about {roughly(odd[first])}, and "
            f"{'those of the target' if known else 'most others'} to {roughly(ours)}. If they are "
            "in other units, convert them: as they are, the baseline cannot be borrowed."
            + (f" Those of {listed(others)} are far off too." if others else ""),
        )


def _far_apart(one: float, other: float) -> bool:
    return max(one, other) > _OTHER_UNITS * min(one, other)


def _rescaled(one: Rows, other: Rows) -> bool:
    """Return whether one site's times are far shorter, and not just because it stopped early."""
    short, long = sorted((one, other), key=lambda rows: rows.y["time"].max())
    end = short.y["time"].max()
    if not _far_apart(end, long.y["time"].max()):
        return False
    rate = (np.count_nonzero(long.y["event"][long.y["time"] <= end]) + 0.5) / np.minimum(
        long.y["time"], end
    ).sum()
    return bool(np.count_nonzero(short.y["event"]) > _OTHER_RATE * rate * short.y["time"].sum() + 1)


def _rescaled_summary(one: SourceBaseline, rows: Rows) -> bool:
    """Return the same for a source without rows, from the events that it expects of ours."""
    longer = one.until > rows.y["time"].max()
    if not _far_apart(one.until, rows.y["time"].max()):
        return False
    if one.hazard is None:
        return bool(longer)  # a publication may stop far short of its follow-up
    before, after = one.baseline.carried_on(np.minimum([entries(rows), rows.y["time"]], one.until))
    expected = one.hazard * (after - before * (entries(rows) > 0)).sum()
    found = np.count_nonzero(rows.y["event"][rows.y["time"] <= one.until])
    more, fewer = (found, expected) if longer else (expected, found)
    return bool(more > _OTHER_RATE * fewer + 1)
