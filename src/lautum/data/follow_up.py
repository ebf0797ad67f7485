"""Reading times to an event, choosing a horizon, and warning of follow-up that falls short."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.data.frames import as_series
from lautum.features.columns import RowNamer, as_numbers, shown
from lautum.outcomes.baseline import Baseline, even_baseline
from lautum.outcomes.censoring import followed_until
from lautum.support.arrays import Array
from lautum.support.errors import InputError, checked_horizon, listed
from lautum.support.findings import Finding
from lautum.support.names import NameIndex, counted, roughly

_OTHER_UNITS = 6.0  # under the seven days of a week
_REMAINING = 0.1  # of the subjects, at a horizon that is chosen for the user
_EVENT_NAME = re.compile(
    r"(^|[\W_])(event|status|dead|death|died|(cens|recur|relaps|churn|fail)[a-z]*)($|[\W_])", re.I
)
_SPAN = r"(time|days|weeks|months|duration)"
_TIME_NAME = re.compile(
    rf"(fu|surv\w*|event|os|[dpr]fs?|[dr])?[\W_]?{_SPAN}([\W_](in[\W_])?({_SPAN}|years))?"
    rf"|{_SPAN}[\W_]to[\W_](event|death|recur|relaps|churn|fail).*|follow[\W_]?up.*|tenure.*",
    re.I,
)


def events_and_times(y: Any) -> tuple[Any, Any]:
    """From scikit-survival's structured array, or a frame with the columns time and event."""
    if y is None:
        return None, None
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    index = NameIndex(map(str, y.columns if isinstance(y, pd.DataFrame) else fields))
    names = [index.get("event"), index.get("time")]
    if None in names and len(fields) == 2:
        names = sorted(fields, key=lambda name: y.dtype[name].kind != "b")
    if None in names:
        raise InputError(
            "y must be a frame with the columns 'time' and 'event', or a structured array with "
            "the event first and the time second, as scikit-survival's Surv.from_arrays makes."
        )
    events, times = (pd.Series(y[name], name=name) for name in names)
    return events, times


def read_times(given: Any, labelled: Array, name_row: RowNamer) -> Array:
    if given is None:
        return np.zeros(len(labelled))
    given = as_series(given, "the time", len(labelled))
    if given.dtype.kind == "M":
        raise InputError(
            "The time holds dates. Give how long each subject was followed, as a number."
        )
    times = np.where(labelled, as_numbers(given), 0.0)
    for row in np.flatnonzero(~(np.isfinite(times) & (times >= 0)))[:1].tolist():
        has = "none" if pd.isna(given.iloc[row]) else shown(given.iloc[row])
        raise InputError(
            f"A time must be a number from 0 up, but {name_row(row)} has {has}. Correct it, or "
            "empty its event too."
        )
    return times


def supported_horizon(times: Array) -> tuple[float, Finding]:
    remaining = min(max(_REMAINING * len(times), 5), len(times) / 2)
    last = float(np.sort(times)[-math.ceil(remaining)]) or float(times.max())
    if not last:
        raise InputError("Every time is 0. Give how long each subject was followed.")
    step = 10.0 ** (math.floor(math.log10(last)) - 1)
    horizon = float(f"{math.floor(last / step + 1e-9) * step:.2g}")
    return horizon, _chosen(horizon, "when a tenth of the subjects are still followed")


def with_follow_up(
    data: Dataset, times: Array, horizon: Any, lent: Sequence[tuple[str, Baseline]]
) -> Dataset:
    """`times` are by position in X, and `lent` has the summaries' names and baselines."""
    data = replace(data, rows=replace(data.rows, time=times[data.rows.position]))
    target, sources = (data.rows.take(own) for own in (data.is_target, ~data.is_target))
    if (horizon := checked_horizon(horizon)) is None:
        theirs = max((one.horizon for _, one in lent), default=math.inf)
        judged = target if len(target) >= FEWEST_FOR_VERDICT else data.rows
        if not (lent or len(judged)):
            raise InputError("No row has a time to choose a horizon by. Give horizon (--horizon).")
        horizon, said = theirs, _chosen(theirs, "as in the source")
        if len(judged) >= FEWEST_FOR_VERDICT or not lent:
            own = supported_horizon(judged.time)
            horizon, said = (horizon, said) if theirs <= own[0] < _OTHER_UNITS * theirs else own
        data = data.with_warnings([said])
    data = data.on(even_baseline(sources if len(sources) else target, horizon))
    return data.with_warnings(_shortfalls(data, horizon, lent))


def time_among_features(data: Dataset) -> Dataset:
    """Whether an event came is a label of two classes, but how long it took is no predictor."""
    names = [c.name for c in data.columns if c.kind == "number" and _TIME_NAME.fullmatch(c.name)]
    classes = data.outcome.classes
    if classes is None or len(classes) != 2 or not (names and _EVENT_NAME.search(data.label or "")):
        return data
    return data.warned(
        "follow-up",
        f"If {names[0]!r} is how long each subject was followed, it is known only afterwards, and "
        "the estimate is far too hopeful. Predict the time to the event instead, with "
        "TransferSurvival (--time and --event), or leave that column out (--drop).",
    )


def _chosen(horizon: float, why: str) -> Finding:
    said = f"No horizon was given, so risks are by the time {horizon:g}, {why}."
    return Finding("horizon", f"{said} Choose your own with horizon (--horizon).")


def _shortfalls(
    data: Dataset, horizon: float, lent: Sequence[tuple[str, Baseline]]
) -> Iterator[Finding]:
    target, *sources = (data.rows.take(rows) for rows in data.domain_rows)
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
    each = zip(data.source_names, sources, strict=True)
    longest = {name: rows.time.max() for name, rows in each if len(rows) >= FEWEST_FOR_VERDICT}
    known = len(target) >= FEWEST_FOR_VERDICT
    if known or longest:
        ours = target.time.max() if known else np.median(list(longest.values()))
        # A summary's horizon may be far short of its follow-up, but never far beyond it.
        longest |= {name: max(one.horizon, ours) for name, one in lent}
        odd = [
            name
            for name, theirs in longest.items()
            if max(theirs, ours) > _OTHER_UNITS * min(theirs, ours)
        ]
        if odd:
            others = f" Those of {listed(odd[1:])} are far off too." if odd[1:] else ""
            yield Finding(
                "time units",
                f"The times of {odd[0]!r} run to about {roughly(longest[odd[0]])}, and "
                f"{'those of the target' if known else 'most others'} to {roughly(ours)}. If they "
                "are in other units, convert them: as they are, the baseline cannot be borrowed."
                + others,
            )
    for name, one in lent:
        if one.horizon < horizon:
            yield Finding(
                "short source",
                f"Source {name!r} ends at the time {one.horizon:g}, before the horizon, "
                f"{horizon:g}, so its hazard was carried on. Check that its units are yours.",
            )
