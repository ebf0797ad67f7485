"""Reading the events and times of a survival outcome."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_numbers, refuse_unless_from_zero
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex, fold

GIVE_ENTRY = (
    "Ignoring a late entry biases every risk. Give each row's start as the column 'entry' of y "
    "(--entry), and for several rows of a subject, give groups (--group) too."
)

ENTRY_NAME = re.compile(
    r"(t|time)?[\W_]?(entry|enter|start|begin)([\W_]?(t|time|days?|months?|years?))?|t(ime)?[\W_]?0",
    re.I,
)


def follow_up_columns(y: Any) -> dict[str, Any]:
    """Return the event, the time and any entry, from a structured array or a frame."""
    if y is None:
        return {"event": None, "time": None}
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    given = list(map(str, y.columns if isinstance(y, pd.DataFrame) else fields))
    index = NameIndex(given)
    event, time, entry = map(index.get, ("event", "time", "entry"))
    given = [name for name in given if name != entry]
    if len(given) > 2:
        _refuse_more_columns([name for name in given if name not in (event, time)])
    if len(given) == 2 and time:
        (event,) = set(given) - {time}
    elif fields and len(given) == 2:
        event, time = sorted(given, key=lambda name: (name != event, y.dtype[name].kind != "b"))
    if event is None or time is None:
        raise InputError(
            "y must be a frame with the columns 'time' and 'event', or a structured array with "
            "the event first and the time second, as scikit-survival's Surv.from_arrays makes."
        )
    # These names are used either way round, and scikit-survival's convention says which.
    conventional = fields and y.dtype[event].kind == "b" and fold(event) in ("cens", "censor")
    found = {
        "event": pd.Series(y[event], name="event" if conventional else event),
        "time": pd.Series(y[time], name=time),
    }
    return found if entry is None else found | {"entry": pd.Series(y[entry], name=entry)}


def read_times(given: pd.Series, labelled: Array, name_row: RowNamer) -> Array:
    """Return the checked times, with 0 for a row that is not labelled."""
    if given.dtype.kind == "M":
        raise InputError(
            "The time holds dates. Give how long each subject was followed, as a number."
        )
    times = np.where(labelled, as_numbers(given), 0.0)
    refuse_unless_from_zero(times, given, "time", "empty its event too", name_row)
    return times


def read_entries(given: pd.Series, times: Array, labelled: Array, name_row: RowNamer) -> Array:
    """Return the checked times of entry, with 0 for a row that is not labelled."""
    if given.dtype.kind == "M":
        raise InputError("The entry holds dates. Give it as a number, on the scale of the time.")
    entries = np.where(labelled, as_numbers(given), 0.0)
    refuse_unless_from_zero(
        entries, given, "entry", "write 0 if it was followed throughout", name_row
    )
    for row in np.flatnonzero(entries > times)[:1]:
        raise InputError(
            f"The entry of {name_row(int(row))} is {entries[row]:g}, after its time, "
            f"{times[row]:g}. Both count from the same origin, so the time is that of the exit, "
            "and not how long the row was followed."
        )
    # One who left on the day of entry was at risk for that moment.
    return np.asarray(np.minimum(entries, np.nextafter(times, 0)))


def _refuse_more_columns(names: list[str]) -> None:
    if entry := next(filter(ENTRY_NAME.fullmatch, names), None):
        raise InputError(f"y has the column {entry!r}. If it is the entry, name it 'entry'.")
    raise InputError(
        f"y must have only the columns 'time', 'event' and perhaps 'entry', and has "
        f"{listed(names)}. Leave that out. Competing causes are values of 'event'."
    )
