"""The `date` of a fit, read as one number for each row."""

from typing import Any

import numpy as np
import pandas as pd

from lautum.api.frame_cells import read_frame
from lautum.api.given import Given
from lautum.assessment.later.periods import Dates
from lautum.data.dataset import Dataset
from lautum.data.frames import as_series, column_named
from lautum.data.missing_codes import column_codes
from lautum.features.columns import (
    Column,
    RowNamer,
    as_numbers,
    code,
    kind_of,
    shown,
    typed_column,
)
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.names import counted

_FAR = 8  # widths of the central 80%, beyond which a date is a code or a slip


def read_dates(
    given: Given, frame: pd.DataFrame, domain_name: str | None, data: Dataset
) -> tuple[Dates | None, list[Finding]]:
    """Return the rows' dates, or None if none were given, and any warnings about them.

    `frame` holds the features, and `domain_name` names the column that was taken out of them.
    """
    if given.date is None:
        return None, []
    values, what = _values(given.date, given, frame, domain_name)
    dates, column, found = _read(values, what, given.name_row)
    codes = column_codes(dates[:, None], [column], given.name_row, ())[0]
    dates[np.isin(dates, codes.get(0, ()))] = np.nan
    target = data.rows.position[data.is_target]
    sources = data.rows.position[~data.is_target]
    used = np.full(len(dates), np.nan)
    for rows in (target, sources):
        used[rows] = _without_strays(dates[rows])
    needed, whose = (target, "labelled target") if len(target) else (sources, "source")
    if np.isnan(used[needed]).all():
        raise InputError(f"No {whose} row has a date in {what}. Give theirs, or leave date out.")
    if np.nanmin(used) == np.nanmax(used):
        raise InputError(
            f"Every labelled row has the same date in {what}, so nothing shows what time costs. "
            "Give finer dates, or leave date out."
        )
    if len(lacking := np.sort(data.rows.position[np.isnan(used[data.rows.position])])):
        said = (
            f"The date in {what} is missing, or far from all the others, for "
            f"{counted(len(lacking), 'labelled row')} (the first is "
            f"{given.name_row(int(lacking[0]))}). They were fitted to, but show nothing of what "
            "time costs."
        )
        found.append(Finding("undated rows", said))
    return Dates(used, in_days=column.kind == "date" or values.dtype.kind == "m"), found


def _read(values: pd.Series, what: str, name_row: RowNamer) -> tuple[Array, Column, list[Finding]]:
    """Return the dates as days or as the user's numbers, their column, and any warnings."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        are_words = kind_of(values.cat.categories.to_series()) == "category"
        values = values if are_words and values.cat.ordered else values.astype(object)
    name = values.name if isinstance(values.name, str) else "date"
    read = read_frame(values.to_frame(name), name_row)
    column = typed_column(name, read.frame[name])
    if not column.is_numeric:
        raise _unreadable(values, what, name_row)
    dates = code(read.frame, [column], name_row)[:, 0].copy()
    if column.kind == "number" and (days := _days_in_digits(dates)) is not None:
        return days, Column(name, "date"), list(read.warnings)
    return dates, column, list(read.warnings)


def _days_in_digits(numbers: Array) -> Array | None:
    """Return the days since 1970 if the numbers are written as 20240331 or 202403; else None.

    As plain numbers, they would leap at each new year. Any of another length, such as 0, is NaN.
    """
    for year, form in ((10_000, "%Y%m%d"), (100, "%Y%m")):
        digits = pd.Series(numbers)[(numbers >= 1800 * year) & (numbers < 2200 * year)]
        if 2 * len(digits) <= np.isfinite(numbers).sum() or (digits % 1).any():
            continue
        dates = pd.to_datetime(digits.astype(int).astype(str), format=form, errors="coerce")
        # Within one year, six digits may as well number weeks, and they do not leap.
        if dates.notna().all() and (form.endswith("d") or dates.dt.year.nunique() > 1):
            return np.array((dates - pd.Timestamp(0)).dt.days.reindex(range(len(numbers))), float)
    return None


def _values(
    date: Any, given: Given, frame: pd.DataFrame, domain_name: str | None
) -> tuple[pd.Series, str]:
    """Return the dates as they were given, and words for where."""
    if not isinstance(date, str):
        values = as_series(date, "date (--date)", len(frame))
        return values, f"column {values.name!r}" if isinstance(values.name, str) else "date="
    if date == domain_name:
        return as_series(given.sample_domain, "date", len(frame)), f"column {date!r}"
    name = column_named(frame, date, "date")
    return frame[name].reset_index(drop=True), f"column {name!r}"


def _unreadable(values: pd.Series, what: str, name_row: RowNamer) -> InputError:
    """Return the error for dates that are neither dates nor numbers, naming the first such."""
    dates = pd.to_datetime(values.astype(str), errors="coerce", utc=True, format="ISO8601")
    row = int(np.argmax(values.notna() & dates.isna() & np.isnan(as_numbers(values))))
    return InputError(
        f"The dates in {what} must be dates or numbers, but {name_row(row)} has "
        f"{shown(values.iloc[row])}. Write them as 2024-03-31, or as numbers such as years."
    )


def _without_strays(dates: Array) -> Array:
    """Return the dates with NaN for any far from the rest, as 9999-12-31 is."""
    if np.isnan(dates).all():
        return dates
    low, high = np.nanquantile(dates, [0.1, 0.9], method="nearest")
    margin = _FAR * (high - low) or np.inf
    return np.where((dates < low - margin) | (dates > high + margin), np.nan, dates)
