"""Stata's dates: counts of the unit that a column's display format names, from 1960."""

import re

import numpy as np
from numpy.typing import NDArray

from lautum.files.cells.dates import UNIT, Moments

_FORMAT = re.compile(r"%-?(?:t([cCdwmqhy])|d)")
_EPOCH = np.datetime64("1960-01-01")
_MONTHS = {"m": 1, "q": 3, "h": 6, "y": 12}
_PER_YEAR = {"c": 3.16e10, "C": 3.16e10, "d": 365.25, "w": 52, "m": 12, "q": 4, "h": 2, "y": 1}
_MOST_YEARS = 10_000
# The months that began just after a leap second.
_LEAP_SECONDS = np.array(
    [
        *("1972-07", "1973-01", "1974-01", "1975-01", "1976-01", "1977-01", "1978-01", "1979-01"),
        *("1980-01", "1981-07", "1982-07", "1983-07", "1985-07", "1988-01", "1990-01", "1991-01"),
        *("1992-07", "1993-07", "1994-07", "1996-01", "1997-07", "1999-01", "2006-01", "2009-01"),
        *("2012-07", "2015-07", "2017-01"),
    ],
    "datetime64[ms]",
)


def date_unit(display_format: str) -> str | None:
    """Return the letter after the `%t` of a date format, or None for any other format."""
    match = _FORMAT.match(display_format)
    return None if match is None else match[1] or "d"


def stata_dates(stored: NDArray[np.float64], unit: str) -> Moments:
    """Return the start of each stored period, with NaT for a missing value."""
    missing = np.isnan(stored)
    since_epoch = stored - 1960 if unit == "y" else stored
    counts = np.floor(np.where(missing, 0, since_epoch))
    if (np.abs(counts) > _MOST_YEARS * _PER_YEAR[unit]).any():
        raise OverflowError("holds a number too large to be such a date")
    moments = _moments(counts.astype(np.int64), unit).astype(UNIT)
    moments[missing] = "NaT"
    return moments


def _moments(counts: NDArray[np.int64], unit: str) -> Moments:
    """Return the times that lie so many of the `unit` after the start of 1960."""
    if unit in _MONTHS:
        return _EPOCH.astype("datetime64[M]") + (_MONTHS[unit] * counts).astype("timedelta64[M]")
    if unit == "w":  # every year has 52 weeks, and the first starts on 1 January
        years = _EPOCH.astype("datetime64[Y]") + (counts // 52).astype("timedelta64[Y]")
        return years.astype("datetime64[D]") + (7 * (counts % 52)).astype("timedelta64[D]")
    if unit == "d":
        return _EPOCH + counts.astype("timedelta64[D]")
    moments = _EPOCH + counts.astype("timedelta64[ms]")
    if unit == "C":  # which counts leap seconds
        starts = _LEAP_SECONDS + np.arange(len(_LEAP_SECONDS)).astype("timedelta64[s]")
        moments = moments - np.searchsorted(starts, moments, side="right").astype("timedelta64[s]")
    return moments
