"""Dates in their usual spellings, parsed by pandas. A time with a zone is moved to UTC."""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from lautum.files.cells.numbers import distinct_cells, first_rows, plain_characters
from lautum.files.missing_values import MissingMarks
from lautum.files.source import Mask

Moments = NDArray[np.datetime64]
UNIT = "datetime64[us]"

# pandas would also find a date in `2025`, `1.2.10` or `Jan-25`, so it is given only these.
_MONTH = rf"(?:{'|'.join(calendar.month_name[1:] + calendar.month_abbr[1:]).lower()}|sept)\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR_FIRST = rf"\d{{4}}(?:(?P<a>[-/.])\d\d?(?P=a)\d\d?|年\d\d?月\d\d?日|[-/ ]{_MONTH}[-/ ]{_DAY})"
_DIGITS = r"(?!\d\.\d\d?\.\d\d\b|\d\d\.\d\.\d\d\b)\d\d?(?P<b>[-/.])\d\d?(?P=b)"
_WORDS = rf"{_WEEKDAY}(?:{_DAY}[-/ ]?{_MONTH}(?:[-/ ]|, )?|{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?))"
_NO_DAY = rf"(?:{_MONTH}[-/ ]|\d\d/)(?:19|20)\d\d|(?:19|20)\d\d-\d\d"
_DATE = re.compile(
    rf"(?P<day>{_YEAR_FIRST}|(?:{_DIGITS}|{_WORDS})(?:\d{{4}}|\d\d)|{_NO_DAY})"
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:(?P<utc>z|utc|gmt)|(?P<zone>[-+]\d\d(?::?\d\d)?))?)?",
    re.ASCII,
)
_PARTS = re.compile("|".join([r"\d+", *calendar.month_abbr[1:]]).lower())
_FULL_YEAR = re.compile(r"\d{4}")
_LAST_SHORT_YEAR = 39  # 39 is 2039 and 40 is 1940, until the column settles the century
_CYCLE = np.timedelta64(146_097, "D")  # the calendar repeats every 400 years


def is_date(cell: str) -> bool:
    return _match(cell) is not None and not np.isnat(_parse([_match(cell)])).all()


def _match(cell: str) -> re.Match[str] | None:
    """Return the parts of a cell that has the form of a date, or None."""
    return _DATE.fullmatch(plain_characters(cell).lower()) if 6 <= len(cell) <= 60 else None


def offset_minutes(zone: str) -> float:
    """Return the minutes in an offset from UTC, such as `-08`, `+0530` or `+05:30`."""
    hours = int(zone[1:3])
    minutes = int(zone[3:].lstrip(":") or 0)
    return float(f"{zone[0]}{60 * hours + minutes}")


def _offset(match: re.Match[str] | None) -> float:
    """Return a matched time's offset from UTC in minutes, or NaN if it has no zone."""
    if match and match["zone"]:
        return offset_minutes(match["zone"])
    return 0.0 if match and match["utc"] else np.nan


def _parse(cells: Sequence[re.Match[str] | None]) -> Moments:
    """Return (2, cells): the times read day first and month first, or NaT if invalid so."""
    found = {row: match for row, match in enumerate(cells) if match}
    days, index = np.unique([match["day"] for match in found.values()], return_inverse=True)
    moments = np.full((2, len(cells)), "NaT", UNIT)
    moments[:, list(found)] = _days(days.tolist())[:, index]
    timed = {row: _iso_time(match) for row, match in found.items() if match["hour"]}
    times = _by_pandas(list(timed.values()), "ISO8601") - np.datetime64(0, "us")
    moments[:, list(timed)] += times
    return moments


def _days(days: Sequence[str]) -> Moments:
    """Return (2, days): dates without times, read day first and month first, or NaT."""
    by_shape: dict[str, dict[int, str]] = defaultdict(dict)
    cycles = np.zeros(len(days), int)
    for row, day in enumerate(days):
        parts = _PARTS.findall(day)
        if len(parts) == 2:
            parts = [*sorted(parts, key=len, reverse=True), "1"]  # a month's first day
        place = 0 if len(parts[0]) == 4 else 2
        year = int(parts[place])
        if len(parts[place]) == 2:
            year += 2000 if year <= _LAST_SHORT_YEAR else 1900
        # pandas 2 knows only the years 1678 to 2261, and 9999 is a usual "never".
        cycles[row], rest = divmod(year - 1800, 400)
        parts[place] = str(1800 + rest)
        # The format is guessed from a model, since a guess from the cell itself bends to fit it.
        shape = ["Jan" if part.isalpha() else str(10 + i) for i, part in enumerate(parts)]
        shape[place] = "2001"
        if year >= 1000:
            by_shape["-".join(shape)][row] = "-".join(parts)
    moments = np.full((2, len(days)), "NaT", UNIT)
    for model, texts in by_shape.items():
        for order, day_first in enumerate((not model.startswith("2001"), False)):
            form = guess_datetime_format(model, dayfirst=day_first)
            moments[order, list(texts)] = _by_pandas(list(texts.values()), form)
    return moments + cycles * _CYCLE


def _iso_time(match: re.Match[str]) -> str:
    """Return a matched time of day in ISO 8601, on 1 January 1970."""
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour %= 12
        if match["half"] == "pm":
            hour += 12
    return f"1970-01-01T{hour:02}{match['rest'].replace(',', '.')}{match['zone'] or 'Z'}"


def _by_pandas(texts: list[str], form: str) -> Moments:
    """Return the texts parsed in this format and moved to UTC, or NaT where they do not fit."""
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return np.asarray(moments.tz_localize(None), UNIT)


@dataclass(frozen=True)
class Dates:
    """A column of text read as dates in both orders, with NaT where an order gives none."""

    day_first: Moments
    month_first: Moments
    words: Mask
    short_years: Mask  # of two digits
    offsets: NDArray[np.float64]  # from UTC, in minutes; NaN where a cell has no zone

    def in_order(self, order: str) -> Moments:
        """Return the dates as read in the order "dmy" or "mdy"."""
        return self.day_first if order == "dmy" else self.month_first

    def proofs(self) -> dict[str, int]:
        """Return, for each order, the first row that is a date in that order only, if any."""
        no_day_first = np.isnat(self.day_first)
        no_month_first = np.isnat(self.month_first)
        return first_rows(dmy=no_month_first & ~no_day_first, mdy=no_day_first & ~no_month_first)


def read_dates(cells: pa.Array, missing: MissingMarks) -> Dates:
    """Return a column of text read as dates, both day first and month first."""
    if not missing.extra:
        try:
            cells[:64].cast(pa.timestamp("us"))
            moments = cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
            none = np.zeros(len(cells), bool)
            return Dates(moments, moments, none, none, np.full(len(cells), np.nan))
        except pa.ArrowInvalid:
            pass  # not all in ISO form
    distinct, index = distinct_cells(cells)
    is_missing = np.array([missing.among_values(cell) for cell in distinct], bool)
    matches = list(map(_match, distinct))
    moments = _parse(matches)
    moments[:, is_missing] = "NaT"
    words = np.isnat(moments).all(axis=0) & ~is_missing
    short = np.array([bool(one and not _FULL_YEAR.search(one["day"])) for one in matches], bool)
    offsets = np.array(list(map(_offset, matches)), float)
    return Dates(moments[0, index], moments[1, index], words[index], short[index], offsets[index])
