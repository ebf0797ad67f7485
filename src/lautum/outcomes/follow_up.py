"""Reading the events and times of a survival outcome."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_numbers, refuse_unless_from_zero
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import NameIndex, fold

NOT_MODELLED = (
    "Late entry (left truncation) and start-stop episodes are not modelled, and ignoring them "
    "biases every risk. Give one row a subject, with the time counted from its entry and the "
    "features as they were then."
)

ENTRY_NAME = re.compile(
    r"(t|time)?[\W_]?(entry|enter|start|begin)([\W_]?(t|time|days?|months?|years?))?|t(ime)?[\W_]?0",
    re.I,
)


def events_and_times(y: Any) -> tuple[Any, Any]:
    """Return the two columns of scikit-survival's structured array, or of a frame."""
    if y is None:
        return None, None
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    given = list(map(str, y.columns if isinstance(y, pd.DataFrame) else fields))
    index = NameIndex(given)
    event = index.get("event")
    time = index.get("time")
    if len(given) > 2:
        _refuse_more_columns([name for name in given if name not in (event, time)])
    if len(given) == 2 and time:
        (event,) = set(given) - {time}
    elif len(fields) == 2:
        event, time = sorted(fields, key=lambda name: (name != event, y.dtype[name].kind != "b"))
    if event is None or time is None:
        raise InputError(
            "y must be a frame with the columns 'time' and 'event', or a structured array with "
            "the event first and the time second, as scikit-survival's Surv.from_arrays makes."
        )
    # These names are used either way round, and scikit-survival's convention says which.
    conventional = fields and y.dtype[event].kind == "b" and fold(event) in ("cens", "censor")
    events = pd.Series(y[event], name="event" if conventional else event)
    return events, pd.Series(y[time], name=time)


def read_times(given: pd.Series, labelled: Array, name_row: RowNamer) -> Array:
    """Return the checked times, with 0 for a row that is not labelled."""
    if given.dtype.kind == "M":
        raise InputError(
            "The time holds dates. Give how long each subject was followed, as a number."
        )
    times = np.where(labelled, as_numbers(given), 0.0)
    refuse_unless_from_zero(times, given, "time", "empty its event too", name_row)
    return times


def _refuse_more_columns(names: list[str]) -> None:
    if entry := next(filter(ENTRY_NAME.fullmatch, names), None):
        raise InputError(f"y has the column {entry!r}. {NOT_MODELLED}")
    raise InputError(
        f"y must have only the columns 'time' and 'event', and has {listed(names)}. Late entry, "
        "start-stop episodes and competing risks are not modelled; leave out any other column."
    )
