"""Columns that tell whether a subject's event came, or when."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.detectors.entry import later_than_time
from lautum.data.detectors.leaks import leaking_columns
from lautum.features.columns import Column
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding

_BEYOND_CHANCE = 15.0  # rows in which an unrelated column would have exceeded the time
_EVENT_NAME = re.compile(
    r"(^|[\W_])(event|status|dead|death|died|(cens|recur|relaps|churn|fail)[a-z]*)($|[\W_])", re.I
)
_SPAN = r"(time|days|weeks|months|duration)"
_TIME_NAME = re.compile(
    rf"(fu|surv\w*|event|os|[dpr]fs?|[dr])?[\W_]?{_SPAN}([\W_](in[\W_])?({_SPAN}|years))?"
    rf"|{_SPAN}[\W_]to[\W_](event|death|recur|relaps|churn|fail).*|follow[\W_]?up.*|tenure.*",
    re.I,
)


def follow_up_leaks(
    rows: Rows, columns: Sequence[Column], sites: Sequence[Array], kept: Collection[str]
) -> list[Finding]:
    """Return a warning for each way in which columns give the follow-up away."""
    found = []
    named = set(kept)
    for way, places in leaks_by_way(rows, columns, sites).items():
        if names := {columns[i].name for i in places} - named:
            said = (
                f"{'Each of the columns' if len(names) > 1 else 'Column'} {listed(sorted(names))} "
                f"{way}. If it is made from the follow-up, or known only afterwards, the estimate "
                "is far too optimistic: leave it out of X (--drop)."
            )
            found.append(Finding("leak", said))
            named |= names
    return found


def leaks_by_way(
    rows: Rows, columns: Sequence[Column], sites: Sequence[Array]
) -> dict[str, Collection[int]]:
    """Return the positions of the leaking columns, by the words for how they leak."""
    if not columns:
        return {}
    is_text = np.array([column.kind == "category" for column in columns])
    # Only the events' times, since a censoring time may follow from the date of enrolment.
    with_event = [site[rows.y["event"][site]] for site in sites]
    return {
        "all but gives the event away": [
            i
            for events in (rows.y["event"], rows.labels > 0)  # at any time, and by the horizon
            for i in leaking_columns(rows.inputs, 1.0 * events, is_text, sites, classes=True)
        ],
        "all but gives the time away": leaking_columns(
            rows.inputs, rows.y["time"], is_text, with_event, classes=False
        ),
        "never exceeds the time, like an interim event or a late entry (--entry)": [
            i
            for i, column in enumerate(columns)
            if column.kind == "number"
            and "entry" not in rows.y.columns
            and _within_time(rows, i, sites)
        ],
    }


def time_among_features(data: Dataset, kept: Collection[str]) -> Dataset:
    """Return the data, with a warning if two classes are an event and a feature is its time."""
    names = [
        column.name
        for column in data.columns
        if column.kind == "number" and _TIME_NAME.fullmatch(column.name) and column.name not in kept
    ]
    if data.outcome.positive_class is None or not (names and _EVENT_NAME.search(data.label or "")):
        return data
    return data.warned(
        "leak",
        f"If {names[0]!r} is how long each subject was followed, it is known only afterwards, and "
        "the estimate is far too optimistic. Predict the time to the event instead, with "
        "TransferSurvival (--time and --event), or leave that column out (--drop). If it is known "
        "beforehand, name it in keep_columns (--use).",
    )


def _within_time(rows: Rows, column: int, sites: Sequence[Array]) -> bool:
    each = [later_than_time(rows.inputs[site, column], rows.y["time"][site]) for site in sites]
    found, by_chance = np.sum(each, axis=0)
    return bool(not found and by_chance >= _BEYOND_CHANCE)
