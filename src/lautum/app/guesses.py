"""What the forms start with, guessed from names. The user sees each guess before it is used."""

import math
import re
from collections.abc import Iterable, Sequence

from lautum.app.commands import applying, column_behind
from lautum.app.controls import CONTROLS, READ_AS, Settings, one
from lautum.app.records import Column, Survey, Table
from lautum.outcomes.tasks import task_taking
from lautum.support.names import fold, words_of

# Each is searched for in the words of a name.
_SITE = r"site|hospital|centre|center|clinic|domain|cohort"
_MAY_BE_SITE = r"^(study|source|school|store|country|region)( id| name| code)?$"
_MINE = rf"mine|my|ours?|own|local|target|new ({_SITE})"
_NOT_FOR_FITTING = rf"new(er)?(?! ({_SITE}))|to predict|to score|unlabell?ed|notes?|readme|codebook"
_IDENTIFIER = r"id|key|mrn|name|index|nr|(?<!yes )no$"
_LABELS = (
    r"^(label|outcome|target|response|class|y)$",
    r"label|outcome|target|died|death|dead|mortality|readmit\w*|readmission|disease|churn\w*",
    r"result|response|event|status|grade|severity|quality|cost|price|claims|count",
)
_COLUMNS = {
    "time": (r"time|futime|stop|tstop|follow ?up|duration", r"surv\w*|days|months|tenure"),
    "event": (r"event|status|cnsr|cens\w*|cause", r"died|death|dead|relapse\w*|fail\w*|outcome"),
    "entry": (r"entry|tstart|start",),
    "exposure": (r"exposure|person (years|days|time)|pyears|at risk",),
}
_GRADES = [
    *("none", "never", "very low", "very poor", "rarely", "low", "poor", "mild", "small"),
    *("sometimes", "fair", "mid", "medium", "moderate", "often", "good", "high", "large"),
    *("severe", "very good", "very high", "always", "excellent", "critical"),
]
_MOST_CAUSES = 10


def related(tables: Sequence[Table]) -> list[Table]:
    """Return the tables and summaries that seem to be sites' rows, and not notes or new rows."""
    # A file that may be in another encoding is as likely to be a picture.
    usable = [table for table in tables if "--encoding" not in (table.problem or "")]
    wanted = [t for t in usable if not _says(_NOT_FOR_FITTING, _own_name(t))] or usable
    largest = max(wanted, key=lambda table: (table.rows or 0) * len(table.columns), default=None)
    shared = set(map(fold, largest.columns if largest else ()))

    def is_alike(table: Table) -> bool:
        if not table.columns:  # a summary, or a table about which the reader has a question
            return table.alone or not shared
        common = len(shared.intersection(map(fold, table.columns)))
        return table is largest or common >= max(2, min(len(shared), len(table.columns)) / 2)

    return list(filter(is_alike, wanted))


def own_table(tables: Iterable[Table]) -> Table | None:
    """Return the table that is named as the user's own, or else the smallest that has a label."""
    of_rows = [table for table in tables if not table.saved]
    largest = max(of_rows, key=lambda table: table.rows or 0, default=None)
    last = set(map(fold, largest.columns[-1:] if largest else ()))  # where a label mostly stands

    def rank(table: Table) -> tuple[bool, bool, float]:
        is_named = _says(_MINE, _own_name(table))
        return not is_named, last.isdisjoint(map(fold, table.columns)), table.rows or math.inf

    return min(of_rows, key=rank, default=None)


def with_guesses(settings: Settings, survey: Survey, others: Sequence[Table]) -> Settings:
    """Return the settings without what the tables lack, and with a guess for what is not set."""
    found = dict(settings)
    columns = survey.columns
    for name in settings.keys() - READ_AS.keys():
        if CONTROLS[name].kind == "column" and not set(found[name]) <= columns.keys():
            del found[name]
    if "domain" not in found:
        found["domain"] = _names(_site(columns.values(), alone=not others))
    free = [column for name, column in columns.items() if name not in found["domain"]]
    guessed = {name: _named(_suited(name, free), patterns) for name, patterns in _COLUMNS.items()}
    if "label" not in found:
        found["label"] = _names(_label(free, [table.label for table in others]))
    if "task" not in found:
        found["task"] = _task(guessed, columns.get(one(found, "label") or ""))
    for name in applying("fit", found, survey):
        behind = columns.get(column_behind(name, found) or "")
        values = list(behind.values) if behind else []
        if name == "target-domain" and values and one(found, name) not in (None, *values):
            del found[name]
        if name in found:
            continue
        if name in guessed:
            found[name] = _names(guessed[name])
        elif name == "target-domain" and behind and values:
            ranked = sorted(values, key=lambda site: (not _says(_MINE, site), behind.values[site]))
            found[name] = ranked[:1]
        elif name == "order" and behind:
            found[name] = _order([*values, *behind.elsewhere])
    return found


def _says(pattern: str, name: str) -> bool:
    return bool(re.search(rf"\b({pattern})\b", words_of(name)))


def _own_name(table: Table) -> str:
    return table.file if table.alone else str(table.sheet)


def _names(column: Column | None) -> list[str]:
    return [] if column is None else [column.name]


def _named(columns: Sequence[Column], patterns: Iterable[str]) -> Column | None:
    """Return the last column whose name has the first pattern that any has."""
    each = (one for pattern in patterns for one in reversed(columns) if _says(pattern, one.name))
    return next(each, None)


def _suited(name: str, columns: Sequence[Column]) -> list[Column]:
    """Return the columns whose values could serve that control."""
    if name == "event":
        return [column for column in columns if 2 <= column.distinct <= _MOST_CAUSES]
    return [column for column in columns if column.kind == "number" and column.distinct > 2]


def _site(columns: Iterable[Column], *, alone: bool) -> Column | None:
    """Return a column that tells the user's rows from the others'."""

    def separates(column: Column) -> bool:
        if alone:
            return 2 <= len(column.values) <= sum(column.values.values()) / 3
        apart = column.elsewhere and column.values.keys().isdisjoint(column.elsewhere)
        return len(column.values) == 1 and bool(apart)

    return _named(list(filter(separates, columns))[::-1], [*_SITE.split("|"), _MAY_BE_SITE])


def _label(columns: Sequence[Column], of_summaries: Sequence[str | None]) -> Column | None:
    known = {fold(name) for name in of_summaries if name}
    for column in columns:
        if fold(column.name) in known:
            return column
    possible = [one for one in columns if one.task and not _says(_IDENTIFIER, one.name)]
    return _named(possible, _LABELS) or next(reversed(possible), None)


def _task(guessed: dict[str, Column | None], label: Column | None) -> list[str]:
    """Return the task that the columns' names imply; none leaves it to the fit."""
    time = guessed["time"]
    event = guessed["event"]
    if time and event and time is not event:
        plain = _says(_COLUMNS["time"][0], time.name) or _says(r"event|cnsr|cens\w*", event.name)
        if plain and (label in (time, event) or _says(r"event|cnsr|cens\w*", event.name)):
            return [task_taking("horizon").name]
    if guessed["exposure"] and label and label is not guessed["exposure"]:
        whole = label.values and all(map(str.isdecimal, label.values))
        return [task_taking("exposure").name] if whole and label.distinct > 2 else []
    return []


def _order(values: Sequence[str]) -> list[str]:
    """Return the grades in order if all are words of a usual scale; otherwise none."""
    if not values or not set(map(fold, values)) <= set(_GRADES):
        return []
    return [", ".join(sorted(set(values), key=lambda value: _GRADES.index(fold(value))))]
