"""Late entry and start-stop rows that were not declared, and so would be misread."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.data.detectors.entry import (
    events_missing_before_last,
    later_than_time,
    starts_at_stops,
)
from lautum.features.columns import as_numbers
from lautum.outcomes.follow_up import ENTRY_NAME, GIVE_ENTRY
from lautum.rows import TARGET, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding

_ENTRY_WORD = re.compile(r"entr|enter|start|begin|enrol|trunc|from|left|(?<![a-z])age", re.I)
# Finding none is significant when chance predicts at least this many rows.
_BEYOND_CHANCE = 8.0
_BEYOND_CHANCE_IN_GROUPS = 5.0
_ERROR_SHARE = 0.05  # the share of the predicted rows that a real entry column may have in error
_MOST_ROWS = 20_000  # the first rows, since a sample would split a subject's episodes


def refuse_late_entry(frame: pd.DataFrame, rows: Rows, kept: Collection[str] = ()) -> None:
    """Raise if a column is an entry time, or rows are episodes. `rows.position` is in `frame`."""
    for own in (rows.domain == TARGET, rows.domain != TARGET):
        some = rows.take(np.flatnonzero(own)[:_MOST_ROWS])
        if len(some):
            table = frame.iloc[some.position].drop(columns=list(kept))
            refuse_entry_column(table, some.y["time"])
            _refuse_episodes(table, some)


def ungrouped_spells(data: Dataset) -> list[Finding]:
    """Return a list with a warning if the target's rows are spells, of nobody knows whom."""
    if data.grouped or not _are_spells(data.rows.take(data.is_target)):
        return []
    said = (
        "Rows start where others stop, as a subject's spells do. If they are, give each one's "
        "subject as groups (--group): without that, the figures are too good and too sure."
    )
    return [Finding("doubt", said)]


def shared_spells(rows: Rows) -> list[Finding]:
    """Return a list with a warning for the owner of a source, if its rows are spells."""
    said = (
        "These rows are subjects' spells, and the limit of five behind each statistic counts rows. "
        "A category or flag that only one subject has, in five spells, shows that subject's "
        "other columns. Merge or leave out (--drop) any such before you send the file."
    )
    return [Finding("disclosure", said)] if _are_spells(rows) else []


def _are_spells(rows: Rows) -> bool:
    if "entry" not in rows.y.columns:
        return False
    starts, stops = rows.y["entry"], rows.y["time"]
    # Late entrants' entries match the times of events as often as any others.
    return starts_at_stops(starts, stops[~rows.y["event"]], stops)


def refuse_entry_column(table: pd.DataFrame, times: Array) -> None:
    """Raise if a column is an entry time, by its name or by starting where other rows stop."""
    for name, column in table.items():
        named = _ENTRY_WORD.search(name) or ENTRY_NAME.fullmatch(name)
        if column.dtype.kind not in ("fiumO" if named else "fium"):
            continue
        values = as_numbers(column)
        found, by_chance = later_than_time(values, times)
        least = 1.0 if ENTRY_NAME.fullmatch(name) else _BEYOND_CHANCE
        bounded = by_chance >= least and found <= _ERROR_SHARE * by_chance
        if bounded and (named or (not found and starts_at_stops(values, times, times))):
            raise InputError(
                f"Column {name!r} looks like the time of entry, or the start of an episode: it "
                f"does not exceed the row's time. {GIVE_ENTRY} If it is an ordinary feature, "
                "name it in a fit's keep_columns (--use), or leave it out of a source (--drop)."
            )


def _refuse_episodes(table: pd.DataFrame, rows: Rows) -> None:
    """Raise if rows that share a group, a value or all their features look like episodes."""

    def refuse(subjects: Array, shared: str, least: float) -> None:
        within_site = subjects * (rows.domain.max() + 2) + rows.domain
        if events_missing_before_last(within_site, rows.y["time"], rows.y["event"]) >= least:
            raise InputError(
                f"Rows that share {shared} look like one subject's episodes: only the last ever "
                f"has the event. {GIVE_ENTRY}"
            )

    refuse(rows.group, "a group", _BEYOND_CHANCE_IN_GROUPS)
    least = _BEYOND_CHANCE + math.log(1 + table.shape[1])
    alike = np.zeros(len(rows), dtype=np.intp)
    for name, column in table.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        refuse(codes, f"a value of {name!r}", least)
        alike = pd.factorize(alike * len(rows) + codes)[0]
    refuse(alike, "all their features", least)
